// Numbers for people, each with the mark that says how it was found. The marks are those of the text report.

// In the order of analysis::Basis and of analysis::Calls::Kind.
// The last basis is the page's own.
const [MEASURED, SAMPLED, MIXED, UNAVAILABLE, INCOMPLETE] = [0, 1, 2, 3, 4];
const BASES = [
  { name: "measured", mark: "", meaning: "measured" },
  { name: "sampled", mark: "~", meaning: "sampled" },
  { name: "mixed", mark: "+", meaning: "part measured, part sampled" },
  { name: "sampled", mark: "", meaning: "not available" },
  { name: "mixed", mark: "", meaning: "at least: callees may stand beside it, as after a tail call" },
];
const [CALLS_UNKNOWN, CALLS_EXACT] = [0, 3];
const CALL_KINDS = [
  { mark: "", meaning: "not known" },
  { mark: "≥", meaning: "at least" },
  { mark: "≤", meaning: "all its calls, unless an unseen caller made some" },
  { mark: "", meaning: "exact" },
];

const wholeNumber = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const threeDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

const formatCount = (count) => wholeNumber.format(count);
const formatReal = (value) => (Math.abs(value) >= 100 ? wholeNumber : threeDigits).format(value);
const counted = (count, one, many = `${one}s`) => `${formatCount(count)} ${count === 1 ? one : many}`;
const signed = (value, format) => (value < 0 ? "−" : "+") + format(Math.abs(value));

function formatScaled(value, step, units) {
  let unit = 0;
  for (; value >= step - 0.5 && unit + 1 < units.length; ++unit) value /= step;
  return `${formatReal(value)}\u00a0${units[unit]}`.trim();
}

const formatTime = (ns) => (ns === 0 ? "0" : formatScaled(ns, 1000, ["ns", "µs", "ms", "s"]));
const formatBytes = (bytes) => formatScaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]);
const formatPercent = (fraction) => `${formatReal(100 * fraction)}%`;

function formatShare(part, whole = 1) {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

function marked(text, basis) {
  const { name, mark, meaning } = BASES[basis];
  return el(`span.${name}`, { title: meaning }, basis === INCOMPLETE && "≥", text, el("span.mark", mark));
}

// No time at all is below the resolution of the method, and not zero.
function timeFigure(ns, basis) {
  if (basis === UNAVAILABLE) return el("span.muted", { title: BASES[basis].meaning }, "n/a");
  if (ns > 0 || basis === INCOMPLETE) return marked(formatTime(ns), basis);
  if (basis === MEASURED) return el("span.muted", { title: "below the resolution of timing" }, "≈0");
  return el("span.sampled", { title: "below the resolution of sampling" }, "unseen");
}

// A measured time has none.
const errorFigure = (ns) =>
  ns > 0 && el("span.muted", { title: "the error of sampling, 19 times in 20" }, `±${formatTime(ns)}`);

function callsFigure(count, kind) {
  const { mark, meaning } = CALL_KINDS[kind];
  return el("span", { title: meaning }, kind === CALLS_UNKNOWN ? "–" : mark + formatCount(count));
}

// A percentage, and a bar that is full at `longest`.
function shareBar(part, whole, longest, basis, kind = "program") {
  const width = longest > 0 ? `${Math.min(100, (100 * part) / longest)}%` : "0";
  return el(
    "span.share",
    el("span", part > 0 && formatShare(part, whole)),
    el(`span.fill.${BASES[basis].name}.${kind}`, { style: { width } }),
  );
}

const swatch = (background, text) => el("span", el("span.fill", { style: { background } }), text);

function basisSwatches() {
  return BASES.slice(0, UNAVAILABLE).map(({ name, mark, meaning }) =>
    el("span", el(`span.fill.none.${name}`), `${mark} ${meaning}`),
  );
}
