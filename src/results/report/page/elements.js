// Everything is built from nodes, and a string only ever becomes a text node or an attribute.

const isPresent = (part) => part !== null && part !== undefined && part !== false;

function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (isPresent(value)) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity).filter(isPresent)) node.append(child);
  return node;
}

const link = (href, ...children) => element("a", { href }, children);
const faint = (...children) => element("span", { class: "faint" }, children);
const lead = (...children) => element("p", { class: "faint" }, children);
const words = (name) => (name ?? "").replaceAll("_", " ");
const badge = (tone, text = tone) => element("span", { class: `badge ${tone}` }, words(text));
const percent = (share) => `${number(share * 100)}%`;
const runLink = (run, step) => `#run/${encodeURIComponent(run.id)}${step ? `/${step}` : ""}`;

// Halves are rounded as in the tables and figures.
const numberFormats = [0, 1, 2, 3, 4].map(
  (digits) => new Intl.NumberFormat("en", { minimumFractionDigits: digits, maximumFractionDigits: digits, roundingMode: "halfEven" }),
);
const number = (value, digits = 0) => (isPresent(value) ? numberFormats[digits].format(value) : "–");
const seconds = (value) => (isPresent(value) ? `${number(value, 1)} s` : "–");
const dollars = (value) => (isPresent(value) ? `$${number(value, value > 0 && value < 0.1 ? 4 : 2)}` : "–");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

function tableRow(cells, numeric, tag = "td") {
  const scope = tag === "th" && "col";
  return element("tr", {}, cells.map((cell, at) => element(tag, { class: numeric[at] && "number", scope }, cell)));
}

function table(header, numeric, rows, kind) {
  const head = element("thead", {}, tableRow(header, numeric, "th"));
  const body = element("tbody", {}, rows.map((row) => (row instanceof Node ? row : tableRow(row, numeric))));
  return element("div", { class: "card scroll" }, element("table", { class: kind }, head, body));
}
