// Resource usage, and the events that the run counted.

// In the order of analysis::MetricBasis. Of two, the later one holds.
const COUNT_BASES = [
  { name: "measured", mark: "", meaning: "measured" },
  { name: "estimated", mark: "~", meaning: "estimated from samples or turns, ± two standard deviations" },
  { name: "partial", mark: "*", meaning: "partial: counted for only a part of its calls, time or threads" },
];
const COUNT_UNAVAILABLE = 3;

function formatAmount(value, unit) {
  if (unit === "s" || unit === "ns") return formatTime(unit === "s" ? value * 1e9 : value);
  if (unit === "uJ") return `${formatReal(value / 1e6)} J`;
  if (unit === "bytes") return formatBytes(value);
  return unit === "%" ? formatPercent(value / 100) : `${formatReal(value)} ${unit}`.trim();
}

function countFigure(value, unit, basis, error) {
  if (basis === COUNT_UNAVAILABLE || value === null) return el("span.muted", "unavailable");
  const { name, mark, meaning } = COUNT_BASES[basis];
  const spread = error > 0 && el("span.muted", ` ±${formatAmount(error, unit)}`);
  return el(`span.${name}`, { title: meaning }, formatAmount(value, unit), el("span.mark", mark), spread);
}

const derivedFigure = ({ value, unit, basis, error }) => countFigure(value, unit, basis, error);

const derivedFacts = (derived) =>
  rowsOf(derived).map((metric) => [metric.label, derivedFigure(metric)]);

// A choice, and below it what `show` makes of the chosen value.
function chosenView(label, choices, show) {
  const view = el("div", show(choices[0][1]));
  const onChange = (value) => fill(view, show(value));
  return [el("div.toolbar", choiceBox(label, choices, onChange)), view];
}

// `part` is "self" or "total".
function countOf(row, part, { index, unit, basis }) {
  const error = row[`${part}Error`][index];
  return countFigure(row[part][index], unit, Math.max(row[`${part}Basis`], basis), error);
}

const countColumns = (metric) =>
  Object.entries({ Self: "self", Total: "total" }).map(([title, part]) => ({
    title,
    key: (row) => row[part][metric.index],
    cell: (row) => countOf(row, part, metric),
  }));

// A function's rate or ratio, with its callees.
function derivedColumn(label) {
  const find = (row) => rowsOf(row.derived).find((derived) => derived.label === label);
  const cell = (row) => (find(row) ? derivedFigure(find(row)) : "");
  return { title: "Total", key: (row) => find(row)?.value ?? -1, cell };
}

function countsByFunction(metrics, counts) {
  const functionOf = (row) => functions[row.function];
  const timedCalls = numberColumn("Timed calls", (row) => functionOf(row).timedCalls, formatCount);
  const show = (columns) => new Table([...columns, timedCalls, functionColumn(functionOf)], counts).element;
  const choices = [
    ...metrics.map((metric) => [metric.name, countColumns(metric)]),
    ...rowsOf(data.counters.derived).map(({ label }) => [label, [derivedColumn(label)]]),
  ];
  const legend = COUNT_BASES.slice(1).map(({ mark, meaning }) => el("span", `${mark} ${meaning}`));
  return block(
    "By function",
    chosenView("Event", choices, show),
    el("div.legend", legend),
    !data.counters.sharedOut && el("p.note", "What was not timed counts for the timed function above it."),
  );
}

function countsByPath(metrics, paths) {
  const text = (row) => {
    const labels = [];
    for (let node = row.node; node !== 0; node = data.tree.parent[node]) {
      labels.unshift(data.tree.labels[data.tree.name[node]]);
    }
    return labels.join(" › ");
  };
  const path = { title: "Call path", text: true, wide: true, key: text, cell: text };
  const show = (metric) => new Table([...countColumns(metric), path], paths).element;
  const choices = metrics.map((metric) => [metric.name, metric]);
  return block("By call path", chosenView("Event", choices, show));
}

function countsOfRegions(metrics, regions) {
  const show = (region) =>
    factList([
      ...metrics.map((metric) => [metric.name, countOf(region, "total", metric)]),
      ...derivedFacts(region.derived),
    ]);
  const choices = regions.map((region) => [functions[region.function].label, region]);
  return block("By region", chosenView("Region", choices, show));
}

function countsOfRun(metrics) {
  return [
    factList([
      ...metrics.map((metric) => [
        metric.name,
        countFigure(metric.run, metric.unit, metric.runBasis, metric.runError),
      ]),
      ...derivedFacts(data.counters.derived),
    ]),
    metrics.map(({ name, reason }) => reason !== "" && el("p.note", `${name}: ${reason}`)),
    metrics.some((metric) => metric.wholeSocket) &&
      el("p.note", "Energy is that of whole sockets, whatever else ran on them."),
  ];
}

function countersSection() {
  const [metrics, counts] = [data.counters.metrics, data.counters.functions].map(rowsOf);
  const facts = rowsOf(data.counters.usage).map(({ label, value, unit }) => [
    label,
    formatAmount(value, unit),
  ]);
  const usage = block(
    "Resource usage, with FLIP's own",
    facts.length > 0 ? factList(facts) : el("p.muted", "Unavailable."),
  );
  if (metrics.length === 0) {
    return [
      usage,
      el("p.note", "The run counted no events. ", el("code", "flip run --metrics NAMES"), " does."),
    ];
  }
  const available = metrics.filter((metric) => metric.basis !== COUNT_UNAVAILABLE);
  const isRegion = (row) => ["region", "phase"].includes(functions[row.function].kind);
  const regions = counts.filter(isRegion);
  const paths = rowsOf(data.counters.paths);
  return [
    el("div.columns", usage, block("Events of the whole run", countsOfRun(metrics))),
    available.length > 0 &&
      el(
        "div.columns",
        countsByFunction(available, counts),
        regions.length > 0 && countsOfRegions(metrics, regions),
      ),
    available.length > 0 && paths.length > 0 && countsByPath(available, paths),
  ];
}
