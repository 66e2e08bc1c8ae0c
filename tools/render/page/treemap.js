// Draws the treemap of bytes. Each child of a node is a button, with its own children inside.

const sumOf = (nodes) => nodes.reduce((sum, node) => sum + node.size, 0);

// Too many to show are put in groups, by the first folder or word in which their names differ.
function grouped(nodes) {
  const most = 100;
  if (nodes.length <= most) return nodes;
  const shared = commonStart(nodes.map((node) => node.name)).length;
  const groups = new Map();
  for (const node of nodes) {
    const rest = node.name.slice(shared);
    const scope = node.targets ? Math.max(ownNameAt(node.name) - shared, 0) : 0;
    const word = (node.isFile && /^[^/]*\//.exec(rest)) || /^.?[^_<,(]*.?/s.exec(rest.slice(scope));
    const start = node.name.slice(0, shared + scope) + word[0];
    if (!groups.has(start)) groups.set(start, []);
    groups.get(start).push(node);
  }
  if (groups.size === 1) return nodes;
  return [...groups.values()].map((children) => (children.length === 1 ? children[0]
    : { name: `${commonStart(children.map((node) => node.name))}*`, size: sumOf(children), children,
      isKernels: Boolean(children[0].targets) }));
}

// The largest, and one node for all the rest, which opens like any other.
function largestChildren(node, most) {
  node.tiles ??= grouped(node.children.filter((child) => child.size > 0)).sort((a, b) => b.size - a.size);
  const all = [...node.tiles];
  if (all.length <= most) return all;
  const children = all.splice(most - 1);
  return [...all, { name: `${children.length.toLocaleString("en")} smaller ones`, size: sumOf(children), children, tiles: children }];
}

// Lays the nodes out in strips along the shorter side, each as long as that makes its tiles squarer.
function layOut(nodes, { x, y, width, height }) {
  const placed = [];
  let left = sumOf(nodes);
  for (let start = 0; start < nodes.length;) {
    const side = Math.min(width, height);
    const scale = (width * height) / left;
    let sum = 0;
    let end = start;
    for (let best = Infinity; end < nodes.length; sum += nodes[end++].size) {
      const depth = ((sum + nodes[end].size) * scale) / side;
      const shapes = [nodes[start], nodes[end]].map((node) => (node.size * scale) / (depth * depth));
      const worst = Math.max(...shapes.map((shape) => Math.max(shape, 1 / shape)));
      if (worst > best) break;
      best = worst;
    }
    const depth = (sum * scale) / side;
    const isColumn = width >= height;
    for (let along = 0; start < end; start++) {
      const length = (side * nodes[start].size) / sum;
      placed.push([nodes[start], isColumn ? { x, y: y + along, width: depth, height: length }
        : { x: x + along, y, width: length, height: depth }]);
      along += length;
    }
    [x, y, width, height] = isColumn ? [x + depth, y, width - depth, height] : [x, y + depth, width, height - depth];
    left -= sum;
  }
  return placed;
}

function placeAt(tile, { x, y, width, height }) {
  Object.assign(tile.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
  return tile;
}

// Where a kernel's own name starts: after its return type and its namespaces.
const ownNameAt = (name) => /^(?:(?:\(anonymous namespace\)|[^<(])*(?:::| ))?/.exec(name)[0].length;

// Without what the group around it has said, and without the folders or namespaces.
function tileText(node, box, parent) {
  const said = parent.name.endsWith("*") && node.name.startsWith(parent.name.slice(0, -1))
    ? parent.name.search(/[^_<,(/]*$/) : 0;
  const own = node.targets || node.isKernels ? ownNameAt(node.name) : node.name.slice(0, -2).lastIndexOf("/") + 1;
  const name = node.name.slice(Math.max(said, own));
  return box.width > 40 && box.height > 18 ? name.slice(0, 200) : "";
}

function makeTile(node, box, index, parent) {
  const text = tileText(node, box, parent);
  const tile = placeAt(element("button", "tile", element("span", "caption", text && `${sizeText(node.size)} ${text}`)), box);
  tile.title = `${node.name.slice(0, 500)}: ${sizeText(node.size)}, ${((100 * node.size) / parent.size).toFixed(1)}%`;
  tile.setAttribute("aria-label", tile.title);
  tile.style.setProperty("--hue", (210 + index * 47) % 360);
  tile.tabIndex = index ? -1 : 0;
  const room = { x: 2, y: 20, width: box.width - 6, height: box.height - 24 };
  const most = Math.min(150, Math.floor((room.width * room.height) / 600));
  if (node.children && room.height > 20 && most > 1)
    for (const [child, part] of layOut(largestChildren(node, most), room))
      tile.append(placeAt(element("span", "inner", tileText(child, part, node)), part));
  return tile;
}

function showTreemap(root, lookUp) {
  const map = byId("treemap");
  let trail = root.children.length === 1 ? [root.children[0]] : [root];
  function focusTile(index) {
    const tiles = [...map.children];
    const chosen = tiles[Math.max(0, Math.min(index, tiles.length - 1))];
    for (const tile of tiles) tile.tabIndex = tile === chosen ? 0 : -1;
    chosen?.focus();
  }
  function go(nodes) {
    trail = nodes;
    draw();
    focusTile(0);
  }
  function drawTrail() {
    byId("trail").replaceChildren(...trail.flatMap((node, depth) => {
      if (depth === trail.length - 1) return [element("b", "", node.name), ` (${sizeText(node.size)})`];
      const link = element("button", "", node.name);
      link.addEventListener("click", () => go(trail.slice(0, depth + 1)));
      return [link, " / "];
    }));
  }
  function draw() {
    const here = trail[trail.length - 1];
    const whole = { x: 0, y: 0, width: Math.max(map.clientWidth, 1), height: map.clientHeight };
    map.replaceChildren(...layOut(largestChildren(here, 200), whole).map(([node, box], index) => {
      const tile = makeTile(node, box, index, here);
      tile.addEventListener("click", () => {
        if (node.children) go([...trail, node]);
        else if (node.targets !== undefined) lookUp(node);
      });
      return tile;
    }));
    drawTrail();
  }
  map.addEventListener("keydown", (event) => {
    const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1, Home: -Infinity, End: Infinity }[event.key];
    if (step) focusTile([...map.children].indexOf(event.target) + step);
    else if (event.key === "Escape" && trail.length > 1) go(trail.slice(0, -1));
    else return;
    event.preventDefault();
  });
  window.addEventListener("resize", draw);
  draw();
}
