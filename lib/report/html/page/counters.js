// Resource usage, and the events that the run counted.

// In the order of analysis::CountBasis. Of two, the later one holds.
const COUNT_BASES = [
  { name: "measured", mark: "", meaning: "measured" },
  { name: "estimated", mark: "~", meaning: "estimated: multiplexed, and scaled up" },
  { name: "partial", mark: "*", meaning: "partial: counted for only a part of its calls, time or threads" },
];
const COUNT_UNAVAILABLE = 3;

function formatAmount(value, unit) {
  if (unit === "s" || unit === "ns") return formatTime(unit === "s" ? value * 1e9 : value);
  if (unit === "uJ") return `${formatReal(value / 1e6)} J`;
  if (unit === "bytes") return formatBytes(value);
  return unit === "%" ? formatPercent(value / 100) : `${formatReal(value)} ${unit}`.trim();
}

function countFigure(value, unit, basis) {
  if (basis === COUNT_UNAVAILABLE || value === null) return el("span.muted", "unavailable");
  const { name, mark, meaning } = COUNT_BASES[basis];
  return el(`span.${name}`, { title: meaning }, formatAmount(value, unit), el("span.mark", mark));
}

const derivedFacts = (derived) =>
  rowsOf(derived).map(({ label, value, unit, basis }) => [label, countFigure(value, unit, basis)]);

// A choice, and below it what `show` makes of the chosen value.
function chosenView(label, choices, show) {
  const view = el("div", show(choices[0][1]));
  const onChange = (value) => fill(view, show(value));
  return [el("div.toolbar", choiceBox(label, choices, onChange)), view];
}

function countsByFunction(metrics, counts) {
  const functionOf = (row) => functions[row.function];
  const timedCalls = numberColumn("Timed calls", (row) => functionOf(row).timedCalls, formatCount);
  const show = (metric) => {
    const column = (title, figure) => ({
      title,
      key: (row) => row[figure][metric.index],
      cell: (row) => countFigure(row[figure][metric.index], metric.unit, Math.max(row.basis, metric.basis)),
    });
    const figures = [column("Self", "self"), column("Total", "total"), timedCalls];
    return new Table([...figures, functionColumn(functionOf)], counts).element;
  };
  const choices = metrics.map((metric) => [metric.name, metric]);
  const legend = COUNT_BASES.slice(1).map(({ mark, meaning }) => el("span", `${mark} ${meaning}`));
  return block(
    "By function",
    chosenView("Event", choices, show),
    el("div.legend", legend),
    el("p.note", "What is not timed counts for the timed function above it."),
  );
}

function countsOfRegions(metrics, regions) {
  const show = (region) =>
    factList([
      ...metrics.map(({ name, unit, basis, index }) => [
        name,
        countFigure(region.total[index], unit, Math.max(region.basis, basis)),
      ]),
      ...derivedFacts(region.derived),
    ]);
  const choices = regions.map((region) => [functions[region.function].label, region]);
  return block("By region", chosenView("Region", choices, show));
}

function countsOfRun(metrics) {
  return [
    factList([
      ...metrics.map(({ name, run, unit, runBasis }) => [name, countFigure(run, unit, runBasis)]),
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
  const regions = counts.filter((row) => row.derived !== null);
  return [
    el("div.columns", usage, block("Events of the whole run", countsOfRun(metrics))),
    available.length > 0 &&
      el(
        "div.columns",
        countsByFunction(available, counts),
        regions.length > 0 && countsOfRegions(metrics, regions),
      ),
  ];
}
