// The summary, the sweep and the table of programs.

const data = JSON.parse(byId("data").textContent);
const { heading, summaries } = data.report;
/** @type {Program[]} */
const programs = data.programs.slice(1);

const TABLE_ROWS = 200;
const COLUMNS = { label: "Program", before: "Before", after: "After", change: "Change", percent: "%" };
const KINDS = {
  all: "All", helped: "Helped", hurt: "HURT", unchanged: "Unchanged", lost: "LOST", gained: "GAINED", failed: "Failed",
};
const NAME_ORDER = new Intl.Collator("en", { numeric: true });

/** @type {{rows: Row[], column: string, direction: number, kind: string, limit: number}} */
const view = { rows: [], column: "change", direction: 1, kind: "all", limit: TABLE_ROWS };

/** @type {(program: Program, value: number) => Row} */
function rowOf(program, value) {
  const side = program.after[value];
  const [before, after] = [program.before?.cost ?? null, side?.cost ?? null];
  const row = { program, side, label: `${program.file} @${program.name}`, before, after };
  if (program.before && side) {
    return { ...row, kind: kindOf(after - before), change: after - before, percent: percentOf(row) };
  }
  return { ...row, kind: side ? "gained" : program.before ? "lost" : "failed", change: null, percent: null };
}

/** @type {(a: Row, b: Row) => number} Rows with no value come last, in either direction. */
function compareRows(a, b) {
  const [first, second] = [a[view.column], b[view.column]];
  if (first === null || second === null) return (first === null) - (second === null);
  return view.direction * (view.column === "label" ? NAME_ORDER.compare(first, second) : (first > second) - (first < second));
}

/** @type {(row: Row) => Element} */
function tableRow(row) {
  const name = [html("button", {}, `@${row.program.name}`), html("span", { class: "quiet" }, row.program.file)];
  return html(
    "tr",
    { click: () => showListing(row) },
    html("td", {}, ...name),
    html("td", {}, count(row.before)),
    html("td", {}, count(row.after)),
    html("td", { class: row.kind }, row.change === null ? KINDS[row.kind] : signed(row.change)),
    html("td", { class: row.kind }, percent(row.percent)),
  );
}

/** @type {(change?: object) => void} */
function showTable(change = {}) {
  Object.assign(view, { limit: TABLE_ROWS }, change);
  const wanted = byId("search").value.toLowerCase();
  const isShown = (row) => ["all", row.kind].includes(view.kind) && row.label.toLowerCase().includes(wanted);
  const rows = view.rows.filter(isShown).sort(compareRows);
  fill(byId("programs").tBodies[0], rows.slice(0, view.limit).map(tableRow));
  byId("shown").textContent = `${count(Math.min(view.limit, rows.length))} of ${count(rows.length)} shown`;
  byId("more").hidden = rows.length <= view.limit;
  for (const cell of byId("programs").tHead.rows[0].cells) {
    cell.ariaSort = cell.dataset.column !== view.column ? "none" : view.direction > 0 ? "ascending" : "descending";
  }
  for (const button of byId("kinds").children) button.ariaPressed = String(button.dataset.kind === view.kind);
}

/** @type {() => void} */
function showKinds() {
  const buttons = Object.entries(KINDS).flatMap(([kind, title]) => {
    const rows = view.rows.filter((row) => ["all", row.kind].includes(kind)).length;
    const attributes = { "data-kind": kind, click: () => showTable({ kind }) };
    return rows > 0 || kind === view.kind ? [html("button", attributes, `${title} ${count(rows)}`)] : [];
  });
  fill(byId("kinds"), buttons);
}

/** @type {(summary: object) => void} */
function showSummary(summary) {
  const { affected, helped, hurt, lost, gained } = summary;
  const card = (title, figure, sign, detail) =>
    html("div", { class: "panel" }, title, html("strong", { class: kindOf(sign) }, figure), html("span", { class: "quiet" }, detail));
  const total = (title, change) => card(title, percent(percentOf(change)), change.after - change.before, arrow(change));
  const group = (title, { programs, over_10_percent }, sign) =>
    card(title, count(programs), sign * programs, `${count(over_10_percent)} by over 10%`);
  const centre = (title, key) => {
    const [change, share] = [affected.change?.[key] ?? null, affected.percent?.[key] ?? null];
    return card(title, signed(change), change, share === null ? "" : `${percent(share)}, of affected`);
  };
  fill(byId("cards"), [
    total("Total instructions", summary),
    total("In affected programs", affected),
    group("Helped", helped, -1),
    group("HURT", hurt, 1),
    centre("Mean change", "mean"),
    centre("Median change", "median"),
  ]);
  const gaps = [
    ["programs only in the base (LOST)", lost.programs],
    ["programs only on the new side (GAINED)", gained.programs],
    ["files that could not be read", summary.unread_files],
  ].flatMap(([what, number]) => (number > 0 ? [`${what}: ${count(number)}`] : []));
  byId("notice").textContent = `Not in the totals: ${gaps.join("; ")}.`;
  byId("notice").hidden = gaps.length === 0;
}

/** @type {(value: number) => void} Shows the comparison for one value of the sweep. */
function choose(value) {
  const setting = heading.sweep ? ` (${heading.sweep.option}=${heading.sweep.values[value]})` : "";
  byId("new").textContent = heading.new + setting;
  byId("sweep").querySelectorAll("tbody tr").forEach((row, index) => row.classList.toggle("chosen", index === value));
  view.rows = programs.map((program) => rowOf(program, value));
  showSummary(summaries[value]);
  showPlots(view.rows);
  showKinds();
  showTable();
}

/** @type {(sweep: {option: string, values: string[]}) => void} */
function showSweep({ option, values }) {
  const titles = [option, "Before", "After", "Change", "Helped", "by >10%", "HURT", "by >10%"];
  const rows = summaries.map((summary, index) => {
    const groups = [summary.helped, summary.hurt].flatMap((group) => [group.programs, group.over_10_percent]);
    const totals = [count(summary.before), count(summary.after), percent(percentOf(summary))];
    const cells = [html("button", {}, values[index]), ...totals, ...groups.map(count)];
    return html("tr", { click: () => choose(index) }, ...cells.map((cell) => html("td", {}, cell)));
  });
  const head = html("thead", {}, html("tr", {}, ...titles.map((title) => html("th", {}, title))));
  byId("sweep").append(html("table", {}, head, html("tbody", {}, ...rows)));
  byId("sweep").hidden = false;
}

for (const [column, title] of Object.entries(COLUMNS)) {
  const click = () => showTable({ column, direction: column === view.column ? -view.direction : 1 });
  byId("programs").tHead.rows[0].append(html("th", { "data-column": column, click }, html("button", {}, title)));
}
byId("search").addEventListener("input", () => showTable());
byId("more").addEventListener("click", () => showTable({ limit: 2 * view.limit }));
byId("base").textContent = heading.base;
byId("measure").textContent = data.report.measure;
byId("text").textContent = data.report.text;
if (heading.sweep) showSweep(heading.sweep);
choose(0);
