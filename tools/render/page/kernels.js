// Builds the tree of files, sources and kernels, and shows the kernel search.
function commonStart(names) {
  let common = names[0] || "";
  for (const name of names) while (!name.startsWith(common)) common = common.slice(0, -1);
  return common;
}

function folderLength(paths) {
  const common = commonStart(paths);
  return Math.max(common.lastIndexOf("/"), common.lastIndexOf("!")) + 1;
}

// Each kernel is [the length that its name shares with the one before, the rest of its name, stored
// bytes, targets or null for those of the one before, registers, stack, shared memory].
function readFiles(files) {
  const root = { name: "All GPU code", size: 0, children: [] };
  const kernels = [];
  const skipped = folderLength(files.map((file) => file.path));
  let name = "";
  let targets = "";
  for (const { path, fatbins } of files) {
    const file = { name: path.slice(skipped), isFile: true, size: 0, children: [] };
    const sources = new Map();
    for (const fatbin of fatbins) {
      if (!sources.has(fatbin.source))
        sources.set(fatbin.source, { name: fatbin.source || "(source not known)", size: 0, children: [] });
      const source = sources.get(fatbin.source);
      for (const [kept, rest, size, ownTargets, registers, stack, shared] of fatbin.kernels) {
        name = name.slice(0, kept) + rest;
        targets = ownTargets === null ? targets : ownTargets;
        const kernel = { name, size, targets, registers, stack, shared, source: fatbin.source, file: file.name };
        source.children.push(kernel);
        kernels.push(kernel);
      }
      source.size += fatbin.stored;
      file.size += fatbin.stored;
    }
    for (const source of sources.values()) {
      const rest = source.children.reduce((left, kernel) => left - kernel.size, source.size);
      if (rest > 0) source.children.push({ name: "(data, tables and device functions)", size: rest });
    }
    file.children = sources.size === 1 && sources.has(null) ? sources.get(null).children : [...sources.values()];
    root.children.push(file);
    root.size += file.size;
  }
  return { root, kernels: kernels.sort((a, b) => b.size - a.size) };
}

// Returns a function that looks one kernel up.
function showSearch(kernels) {
  const input = byId("search");
  const headings = ["Kernel", "Source or file", "Targets", "Stored", "Registers", "Stack", "Shared"];
  const cellsOf = (kernel) => [
    nameCell(kernel.name), Object.assign(nameCell(kernel.source || kernel.file), { title: kernel.file }),
    element("td", "", kernel.targets), numberCell(sizeText(kernel.size)),
    numberCell(kernel.registers), numberCell(kernel.stack), numberCell(kernel.shared)];
  function show(found) {
    byId("found").textContent = `${countText(found.length, "kernel")}${found.length > 1 ? ", the largest first" : ""}`;
    byId("kernels").replaceChildren(found.length ? pagedTable(headings, found, cellsOf, 20) : "");
  }
  function matches(kernel, words) {
    kernel.text ??= `${kernel.name} ${kernel.source || ""} ${kernel.file} ${kernel.targets}`.toLowerCase();
    return words.every((word) => kernel.text.includes(word));
  }
  input.addEventListener("input", () => {
    const words = input.value.toLowerCase().split(" ").filter(Boolean);
    show(words.length ? kernels.filter((kernel) => matches(kernel, words)) : kernels);
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === input) return;
    event.preventDefault();
    input.focus();
  });
  show(kernels);
  return (kernel) => {
    input.value = kernel.name;
    show([kernel]);
    input.focus();
  };
}
