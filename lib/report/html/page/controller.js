// What the controller did over time, and what FLIP cost.

const historyChart = (title, options, note) =>
  block(
    title,
    chartBox(`${title} over time`, () => timeChart(options)),
    note && el("p.note", note),
  );

function overheadChart(intervals) {
  // A figure holds for the whole of its interval.
  const steps = (key) =>
    intervals.flatMap((interval) => [interval.begin, interval.end].map((x) => ({ x, y: interval[key] })));
  const [peak, target] = ["overhead", "target"].map((key) =>
    Math.max(...intervals.map((interval) => interval[key] ?? 0)),
  );
  const series = [{ label: "Overhead", color: "program", points: steps("overhead") }];
  if (target > 0) series.push({ label: "Target", color: "muted", dashed: true, points: steps("target") });
  // A short burst would otherwise flatten everything near the target.
  const canCut = target > 0 && intervals.every((interval) => interval.target !== null);
  const max = canCut && peak > 5 * target ? 5 * target : undefined;
  return historyChart(
    "Estimated overhead",
    { series, format: formatPercent, max },
    max && `Peaks are cut off. The highest is ${formatPercent(peak)}.`,
  );
}

function tierCharts(intervals) {
  const atEnds = (key) => intervals.map((interval) => ({ x: interval.end, y: interval[key] }));
  const runningSum = (key) => {
    let y = 0;
    return [{ x: 0, y }, ...intervals.map((interval) => ({ x: interval.end, y: (y += interval[key]) }))];
  };
  const tiers = [
    { label: "Timed", color: "green", points: atEnds("timed") },
    { label: "Counted", color: "purple", points: atEnds("counted") },
  ];
  const changes = [
    { label: "To timed", color: "green", points: runningSum("promotions") },
    { label: "To counted", color: "purple", points: runningSum("demotions") },
  ];
  return [
    historyChart("Functions that have run, by tier", { series: tiers, format: formatCount }),
    historyChart("Changes of tier so far, among all functions", { series: changes, format: formatCount }),
  ];
}

function historyCharts(history) {
  const intervals = rowsOf(history.intervals);
  return [overheadChart(intervals), tierCharts(intervals)];
}

function historyChoice({ rank, pid, host, overhead }) {
  const name = `${rank === null ? "" : `Rank ${rank}, `}pid ${pid} on ${host}`;
  return overhead === null ? name : `${name}: ${formatShare(overhead)}`;
}

function costList() {
  const { program, base, counting, calls, sampling, control, writing, startup } = data.run.overhead;
  const cost = (ns) => el("span.estimated", formatTime(ns), base > 0 && ` (${formatShare(ns, base)})`);
  return factList([
    ["Counting calls", counting === null ? "not recorded" : cost(counting)],
    ["Timing calls", cost(calls)],
    ["Sampling", cost(sampling)],
    ["Choosing tiers", cost(control)],
    ["Writing snapshots", cost(writing)],
    ["Starting, which the target leaves out", cost(startup)],
    ["The program's own CPU time", program > 0 ? formatTime(program) : "not recorded"],
  ]);
}

function controllerSection() {
  const histories = rowsOf(data.histories);
  const costs = block("FLIP's estimated costs, over the whole run", costList());
  const charts = el("div.columns");
  const show = (history) => {
    for (const canvas of charts.querySelectorAll("canvas")) Chart.getChart(canvas).destroy();
    fill(
      charts,
      history ? historyCharts(history) : el("p.muted", "This profile has no history of the controller."),
      costs,
    );
  };
  show(histories[0]);
  return [
    el(
      "p",
      "FLIP times as many functions as the target pays for. It only counts the others, and takes their time from samples.",
    ),
    histories.length > 1 &&
      el(
        "div.toolbar",
        choiceBox(
          "Process",
          histories.map((history) => [historyChoice(history), history]),
          show,
        ),
        histories.length < data.run.processes &&
          el("span.muted", "The first processes, and those with the highest overhead"),
      ),
    charts,
  ];
}
