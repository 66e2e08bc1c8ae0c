// Shows the heading, the table of packages against GPUs, the findings and the changed kernels.
function showHeading(data) {
  document.title = `fatinspect ${data.command} ${data.inputs[0]}`;
  byId("title").textContent = `fatinspect ${data.command}`;
  if ("passed" in data)
    byId("title").append(element("span", data.passed ? "good" : "bad", data.passed ? "passed" : "failed"));
  const rest = data.inputs.length > 5 ? ` and ${data.inputs.length - 5} more` : "";
  byId("inputs").textContent = data.inputs.slice(0, 5).join(data.command === "diff" ? " to " : ", ") + rest;
  byId("footer").textContent = `Made by fatinspect ${data.version}.`;
}

function showMatrix(data) {
  const moods = ["good", "neutral", "caution", "bad"];
  for (const [mood, answer, gpus] of data.headlines)
    byId("answer").append(element("p", "", `On ${gpus}: `, element("b", moods[mood], answer)));
  const worst = (row) => Math.max(...row.cells.map(([mood]) => mood));
  const rows = [...data.rows].sort((a, b) => worst(b) - worst(a));
  const cellsOf = (row) => [
    Object.assign(element("th", "name", row.name), { scope: "row" }),
    ...row.cells.map(([mood, text]) => element("td", moods[mood], text)),
  ];
  const headings = ["Package or file", ...data.columns.map((machines) => machines.join(", "))];
  byId("matrix").append(rows.length ? pagedTable(headings, rows, cellsOf, 20) : "No input holds GPU code.");
}

// What stands between backticks is shown as code.
const withCode = (text) => text.split("`").map((part, i) => (i % 2 ? element("code", "", part) : part));

function findingTable(findings) {
  const given = new Set();
  const cellsOf = (finding) => {
    const isNew = finding.remedy && !["accepted", "intended"].includes(finding.level) && !given.has(finding.remedy);
    given.add(finding.remedy);
    return [
      element("td", "", element("b", "", finding.code), element("div", "", finding.subject)),
      element("td", "name", element("b", "", finding.sources), element("div", "", finding.path)),
      element("td", "", element("div", "name", finding.kernels), finding.message,
        isNew ? element("p", "", element("b", "", "Do: "), ...withCode(finding.remedy)) : null),
    ];
  };
  return pagedTable(["Code", "Source and file", "Finding"], findings, cellsOf, 20);
}

function showFindings(data) {
  const unread = data.files.filter((file) => file.error).map((file) => (
    { level: "unread", code: "not read", path: file.path, message: file.error }));
  const nouns = { error: "error", unread: "unread file", warning: "warning", note: "note",
    accepted: "accepted finding", intended: "intended gap" };
  for (const [level, noun] of Object.entries(nouns)) {
    const findings = [...(data.findings || []), ...unread].filter((finding) => finding.level === level);
    if (!findings.length) continue;
    const part = element("details", "", element("summary", "", countText(findings.length, noun)), findingTable(findings));
    part.open = level === "error" || level === "unread";
    byId("findings").append(part);
    byId("findings").hidden = false;
  }
}

function showChanges(data) {
  const cellsOf = ([name, source, targets, change]) => [
    nameCell(name), nameCell(source), element("td", "", targets), element("td", "", change)];
  byId("changes").hidden = false;
  byId("changes").append(
    element("p", "", `${data.total}. The machine code of ${countText(data.changes.length, "kernel")} changed.`));
  if (data.changes.length)
    byId("changes").append(pagedTable(["Kernel", "Source", "Target", "Change"], data.changes, cellsOf, 10));
}

function showReport(data) {
  showHeading(data);
  showMatrix(data);
  showFindings(data);
  if (data.total) showChanges(data);
}
