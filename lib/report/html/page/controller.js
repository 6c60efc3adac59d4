// What the controller did over time, and what FLIP cost.

function historyCharts(history) {
  const intervals = rowsOf(history.intervals);
  // A figure holds for the whole of its interval.
  const steps = (valueOf) => intervals.flatMap((interval) => [interval.begin, interval.end].map((x) => ({ x, y: valueOf(interval) })));
  const runningSum = (key) => {
    let y = 0;
    return [{ x: 0, y }, ...intervals.map((interval) => ({ x: interval.end, y: (y += interval[key]) }))];
  };
  const chart = (title, format, ...series) => block(title, chartBox(`${title} over time`, () => timeChart({ series: series.filter(Boolean), format })));
  return [
    chart("Estimated overhead", formatPercent,
      { label: "Overhead", color: "program", points: steps((interval) => interval.overhead) },
      intervals.some((interval) => interval.target !== null) &&
        { label: "Target", color: "muted", dashed: true, points: steps((interval) => interval.target) }),
    chart("Functions that have run, by tier", formatCount,
      { label: "Timed", color: "green", points: steps((interval) => interval.timed) },
      { label: "Counted", color: "purple", points: steps((interval) => interval.counted) }),
    chart("Changes of tier so far", formatCount,
      { label: "To timed", color: "green", points: runningSum("promotions") },
      { label: "To counted", color: "purple", points: runningSum("demotions") }),
  ];
}

function historyChoice({ rank, pid, host, overhead }) {
  const name = `${rank === null ? "" : `Rank ${rank}, `}pid ${pid} on ${host}`;
  return overhead === null ? name : `${name}: ${formatShare(overhead)}`;
}

function costList() {
  const { program, calls, sampling, control, writing, startup } = data.run.overhead;
  const cost = (ns) => el("span.estimated", formatTime(ns), program > 0 && ` (${formatShare(ns, program)})`);
  return factList([
    ["Counting and timing calls", cost(calls)],
    ["Sampling", cost(sampling)],
    ["Choosing tiers", cost(control)],
    ["Writing snapshots", cost(writing)],
    ["Starting, which the target leaves out", cost(startup)],
    ["The program's own CPU time", formatTime(program)],
  ]);
}

function controllerSection() {
  const histories = rowsOf(data.histories);
  const costs = block("FLIP's estimated costs, over the whole run", costList());
  const charts = el("div.columns");
  const show = (history) => {
    for (const canvas of charts.querySelectorAll("canvas")) Chart.getChart(canvas).destroy();
    fill(charts, history ? historyCharts(history) : el("p.muted", "This profile has no history of the controller."), costs);
  };
  show(histories[0]);
  return [
    el("p", "FLIP times as many functions as the target pays for. It only counts the others, and takes their time from samples."),
    histories.length > 1 && el("div.toolbar",
      choiceBox("Process", histories.map((history) => [historyChoice(history), history]), show),
      histories.length < data.run.processes && el("span.muted", "The first processes, and those with the highest overhead")),
    charts,
  ];
}
