// Making elements and showing numbers. Strings become text nodes, never markup.

/**
 * @typedef {{cost: number, text: number, hunks: number[][]}} Side
 * @typedef {{file: string, name: string, before: ?Side, after: Array<?Side>, texts: string[]}} Program
 * @typedef {object} Row A program under one value of the sweep. What a side lacks is null.
 * @property {Program} program
 * @property {?Side} side The new side.
 * @property {string} label
 * @property {"helped"|"hurt"|"unchanged"|"lost"|"gained"|"failed"} kind
 * @property {?number} before
 * @property {?number} after
 * @property {?number} change
 * @property {?number} percent Infinite if the program cost nothing before.
 */

/** @type {(id: string) => HTMLElement} */
const byId = (id) => document.getElementById(id);

/** @type {(namespace: string) => (tag: string, attributes?: object, ...children: Array<Node|string>) => Element} */
const maker = (namespace) => (tag, attributes = {}, ...children) => {
  const element = document.createElementNS(namespace, tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
};
const html = maker(document.body.namespaceURI);
const svg = maker(byId("scatter").namespaceURI);

/** @type {(parent: Element, children: Iterable<Node>) => void} Unlike spread arguments, this has no limit. */
const fill = (parent, children) => {
  const fragment = new DocumentFragment();
  for (const child of children) fragment.append(child);
  parent.replaceChildren(fragment);
};

const PLAIN = new Intl.NumberFormat("en");
const SIGNED = new Intl.NumberFormat("en", { signDisplay: "exceptZero", maximumFractionDigits: 2 });
const FIXED = new Intl.NumberFormat("en", { signDisplay: "exceptZero", minimumFractionDigits: 2, maximumFractionDigits: 2 });
const TINY = new Intl.NumberFormat("en", { signDisplay: "exceptZero", maximumSignificantDigits: 1 });

/** @type {(value: ?number) => string} */
const count = (value) => (value === null ? "–" : PLAIN.format(value));

/** @type {(value: ?number) => string} */
const signed = (value) => (value === null ? "–" : SIGNED.format(value));

/** @type {(value: ?number) => string} */
const percent = (value) => {
  if (value === null) return "–";
  if (value === Infinity) return "from 0";
  return `${(value !== 0 && Math.abs(value) < 0.01 ? TINY : FIXED).format(value)}%`;
};

/** @type {(change: {before: number, after: number}) => number} */
const percentOf = ({ before, after }) => (before === after ? 0 : (100 * (after - before)) / before);

/** @type {(change: number) => "helped"|"hurt"|"unchanged"} */
const kindOf = (change) => (change < 0 ? "helped" : change > 0 ? "hurt" : "unchanged");

/** @type {(change: {before: ?number, after: ?number}) => string} */
const arrow = ({ before, after }) => `${count(before)} → ${count(after)}`;

