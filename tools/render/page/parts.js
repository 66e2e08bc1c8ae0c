// Helpers for all parts of the page. Names from files reach the page only as text nodes.
const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child !== null && child !== undefined));
  return made;
}

function sizeText(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  let unit = 0;
  for (; bytes >= 999.95 && unit < units.length - 1; unit++) bytes /= 1000;
  return `${unit ? bytes.toFixed(1) : bytes} ${units[unit]}`;
}

const countText = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const numberCell = (value) => element("td", "number", value === null ? "-" : String(value));

// A long name is folded to its start.
function nameCell(name) {
  const longest = 140;
  if (!name || name.length <= longest) return element("td", "name", name);
  const start = element("summary", "", `${name.slice(0, longest)}...`);
  return element("td", "name", element("details", "", start, name));
}

// A table that shows its rows a few at a time, so that any number opens at once.
function pagedTable(headings, items, cellsOf, step) {
  const titles = headings.map((text) => Object.assign(element("th", "", text), { scope: "col" }));
  const body = element("tbody", "");
  const more = element("button", "");
  function showMore(count) {
    const shown = body.rows.length;
    body.append(...items.slice(shown, shown + count).map((item) => element("tr", "", ...cellsOf(item))));
    more.textContent = `Show more (${(items.length - body.rows.length).toLocaleString("en")} left)`;
    more.hidden = body.rows.length === items.length;
  }
  more.addEventListener("click", () => showMore(Math.max(step, body.rows.length)));
  showMore(step);
  const table = element("table", "", element("thead", "", element("tr", "", ...titles)), body);
  return element("div", "", element("div", "scroller", table), element("p", "", more));
}
