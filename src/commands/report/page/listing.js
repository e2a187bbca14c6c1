// One program, before and after, side by side.

/** Equal lines that stay in view around a change, and the most rows that are made at one go. */
const CONTEXT = 4;
const LISTING_ROWS = 2000;

/** @typedef {{before?: string, after?: string, differs: boolean}} Pair */

/** @type {(row: Row) => Pair[]} */
function pairLines({ program, side }) {
  const lines = (side) => (side ? program.texts[side.text].split("\n").slice(0, -1) : []);
  const [before, after] = [lines(program.before), lines(side)];
  const pairs = [];
  let [left, right] = [0, 0];
  const advance = (leftEnd, rightEnd, differs) => {
    while (left < leftEnd || right < rightEnd) {
      pairs.push({
        before: left < leftEnd ? before[left++] : undefined,
        after: right < rightEnd ? after[right++] : undefined,
        differs,
      });
    }
  };
  for (const [leftStart, leftEnd, rightStart, rightEnd] of side?.hunks ?? []) {
    advance(leftStart, rightStart, false);
    advance(leftEnd, rightEnd, true);
  }
  advance(before.length, after.length, false);
  return pairs;
}

/** @type {(pair: Pair) => Element} */
function pairRow({ before, after, differs }) {
  const cell = (line, mark, style) =>
    differs && line !== undefined ? html("td", { class: style }, mark + line) : html("td", {}, ` ${line ?? ""}`);
  return html("tr", {}, cell(before, "-", "removed"), cell(after, "+", "added"));
}

/** @type {(text: string, unfold: () => Element[]) => Element} */
function foldedRow(text, unfold) {
  const click = () => row.replaceWith(...unfold());
  const row = html("tr", {}, html("td", { class: "folded", colspan: 2 }, html("button", { click }, text)));
  return row;
}

/** @type {(pairs: Pair[], folds: boolean) => Element[]} With `folds`, long runs of equal lines wait for a click. */
function listingRows(pairs, folds) {
  const rows = [];
  let next = 0;
  while (next < pairs.length && rows.length < LISTING_ROWS) {
    let end = next;
    while (folds && end < pairs.length && !pairs[end].differs) end++;
    if (end - next > 3 * CONTEXT) {
      const hidden = pairs.slice(next + CONTEXT, end - CONTEXT);
      rows.push(...pairs.slice(next, next + CONTEXT).map(pairRow));
      rows.push(foldedRow(`Show ${count(hidden.length)} equal lines`, () => listingRows(hidden, false)));
      next = end - CONTEXT;
    } else {
      rows.push(pairRow(pairs[next++]));
    }
  }
  if (next < pairs.length) {
    rows.push(foldedRow(`Show more of ${count(pairs.length - next)} lines`, () => listingRows(pairs.slice(next), folds)));
  }
  return rows;
}

/** @type {(row: Row) => void} */
function showListing(row) {
  const title = (name, cost) => html("th", {}, cost === null ? `${name}: absent` : `${name}: cost ${count(cost)}`);
  const pairs = pairLines(row);
  byId("listing-name").textContent = `@${row.program.name}`;
  byId("listing-file").textContent = row.program.file;
  fill(byId("lines").tHead, [html("tr", {}, title("Base", row.before), title("New", row.after))]);
  fill(byId("lines").tBodies[0], listingRows(pairs, pairs.some((pair) => pair.differs)));
  byId("listing").showModal();
  byId("listing-body").scrollTop = 0;
}

byId("listing").addEventListener("click", (event) => event.target === event.currentTarget && event.target.close());

