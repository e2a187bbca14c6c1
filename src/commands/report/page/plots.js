// The two plots of the affected programs.

const FRAME = { left: 56, right: 548, top: 16, bottom: 218 };

/** @type {(from: number, to: number, start: number, end: number) => (value: number) => number} */
const scale = (from, to, start, end) => (value) => start + ((value - from) / (to - from)) * (end - start);

/** @type {(x: number, y: number, text: string, anchor?: string) => Element} */
const label = (x, y, text, anchor = "middle") => svg("text", { x, y, "text-anchor": anchor }, text);

/** @type {(text: string) => Element} */
const axisTitle = (text) => label((FRAME.left + FRAME.right) / 2, FRAME.bottom + 36, text);

/**
 * Grid lines at round values, no less than 1 apart, from `low` to `high` or beyond.
 * @type {(low: number, high: number, show: (value: number) => string) => {y: (value: number) => number, marks: Element[]}}
 */
function verticalAxis(low, high, show) {
  const rough = Math.max((high - low) / 6, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= rough);
  const [first, last] = [Math.floor(low / step), Math.ceil(high / step)];
  const y = scale(first * step, last * step, FRAME.bottom, FRAME.top);
  const marks = [];
  for (let value = first * step; value <= last * step; value += step) {
    const line = { x1: FRAME.left, x2: FRAME.right, y1: y(value), y2: y(value), class: value === 0 ? "zero" : "" };
    marks.push(svg("line", line), label(FRAME.left - 8, y(value) + 4, show(value), "end"));
  }
  return { y, marks };
}

/** @type {(affected: Row[]) => Element[]} */
function scatter(affected) {
  // Programs with the same costs share a point.
  const points = new Map();
  let [low, high, largest] = [0, 0, 10];
  for (const row of affected) {
    const key = arrow(row);
    points.set(key, { row: points.get(key)?.row ?? row, programs: (points.get(key)?.programs ?? 0) + 1 });
    low = Math.min(low, row.percent);
    high = Math.max(high, row.before === 0 ? 100 : row.percent);
    largest = Math.max(largest, row.before);
  }
  const { y, marks } = verticalAxis(low, high, (value) => `${signed(value)}%`);
  const logX = scale(0, Math.log10(largest), FRAME.left + 10, FRAME.right - 10);
  const x = (cost) => logX(Math.log10(Math.max(cost, 1)));
  for (let power = 1; power <= largest; power *= 10) {
    for (const cost of [power, 3 * power].filter((cost) => cost <= largest)) {
      marks.push(label(x(cost), FRAME.bottom + 18, count(cost)));
    }
  }
  for (const { row, programs } of points.values()) {
    const others = programs > 1 ? ` and ${count(programs - 1)} more` : "";
    const circle = {
      cx: x(row.before),
      cy: row.before === 0 ? FRAME.top : y(row.percent),
      r: Math.min(3 + Math.log2(programs) / 2, 7),
      class: `${row.kind} ${row.before === 0 ? "unbounded" : ""}`,
      click: () => showListing(row),
    };
    marks.push(svg("circle", circle, svg("title", {}, `${row.label}${others}: ${arrow(row)} (${percent(row.percent)})`)));
  }
  return [...marks, axisTitle("instructions in the base")];
}

/** A bar holds the changes over one bound and up to the next, so those past 10 are "by more than 10%". */
const BOUNDS = [1, 2, 5, 10, 20, 50];

/** @type {(affected: Row[]) => Element[]} */
function histogram(affected) {
  const half = BOUNDS.length + 1;
  const bars = new Array(2 * half).fill(0);
  for (const row of affected) {
    const steps = BOUNDS.filter((bound) => Math.abs(row.percent) > bound).length;
    bars[row.change < 0 ? half - 1 - steps : half + steps] += 1;
  }
  const { y, marks } = verticalAxis(0, Math.max(...bars), count);
  const x = scale(0, bars.length, FRAME.left, FRAME.right);
  const edges = [...BOUNDS.map((bound) => -bound).reverse(), 0, ...BOUNDS];
  marks.push(...edges.map((edge, index) => label(x(index + 1), FRAME.bottom + 18, signed(edge))));
  bars.forEach((programs, index) => {
    if (programs === 0) return;
    const box = { x: x(index) + 2, y: y(programs), width: x(1) - x(0) - 4, height: y(0) - y(programs) };
    marks.push(svg("rect", { ...box, class: kindOf(index + 0.5 - half) }));
    marks.push(label(x(index + 0.5), y(programs) - 4, count(programs)));
  });
  return [...marks, axisTitle("change in percent")];
}

/** @type {(rows: Row[]) => void} */
function showPlots(rows) {
  const affected = rows.filter((row) => row.change);
  for (const [id, plot] of Object.entries({ scatter, histogram })) {
    const nothing = label(280, 130, "No program's count changed");
    fill(byId(id), affected.length > 0 ? plot(affected) : [nothing]);
  }
}

