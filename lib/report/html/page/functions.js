// The table of functions, and the callers and callees of the chosen one.

const KIND_TAGS = { mpi: "MPI", region: "region", phase: "phase", waiting: "waiting" };

// By row, which is how all other data refers to them.
const functions = rowsOf(data.functions);
for (const f of functions) {
  f.name = data.tree.names[f.index];
  f.label = data.tree.labels[f.index];
  f.kind = data.tree.kinds[f.index];
}
const functionsThatRan = functions.filter((f) => f.ran).sort((a, b) => b.self - a.self || b.total - a.total);

const showFunction = (f) => dispatchEvent(new CustomEvent("showfunction", { detail: f }));
const functionLink = (f, text = f.label) =>
  el("button.plain.name", { title: f.name, onclick: () => showFunction(f) }, text);

// For narrow places: without parameters and outer scopes.
function briefLabel({ label, kind }) {
  const isCode = kind === "program" || kind === "library";
  return isCode ? withoutParameters(label).replace(/^(\w+::)+(?=\w+::)/, "") : label;
}

const briefLink = (f) => functionLink(f, briefLabel(f));

// The innermost calls, which tell the most.
function callPath(path) {
  const shown = path.slice(-3).map((row) => briefLink(functions[row]));
  const title = path.map((row) => functions[row].label).join(" › ");
  return el(
    "span.path",
    { title },
    path.length > shown.length && "… › ",
    shown.map((link, i) => [i > 0 && " › ", link]),
  );
}

const pathKey = ({ path }) => path.map((row) => functions[row].name).join();

function functionColumn(functionOf = (row) => row, labelOf = (f) => f.label) {
  const cell = (f) => [functionLink(f, labelOf(f)), f.kind in KIND_TAGS && el("span.tag", KIND_TAGS[f.kind])];
  return {
    title: "Function",
    text: true,
    wide: true,
    key: (row) => functionOf(row).name.toLowerCase(),
    cell: (row) => cell(functionOf(row)),
  };
}

const selfColumns = [
  {
    title: "Share",
    help: "Its self time, as a share of all time",
    key: (f) => f.self,
    cell: (f) => shareBar(f.self, data.run.total, functionsThatRan[0].self, f.selfBasis, f.kind),
  },
  timeColumn("Self", "self", "selfBasis", "Time in the function itself"),
];

// The error and the parts of the self time. A column that would be empty is left out.
function selfDetailColumns() {
  const column = (title, help, field, cell) =>
    functionsThatRan.some((f) => f[field] > 0) && { title, help, key: (f) => f[field], cell };
  const part = (ns) => ns > 0 && formatTime(ns);
  return [
    column("Error", "Two standard deviations of its self time", "selfError", (f) => errorFigure(f.selfError)),
    column("Ready", "The part of its self time that it waited for a core, sampled", "ready", (f) => part(f.ready)),
    column("Blocked", "The part of its self time that it slept in the kernel, sampled", "blocked", (f) => [
      part(f.blocked),
      f.blocked > 0 && el("span.tag", f.blockedOn),
    ]),
  ];
}

function describeStates({ self, running, ready, blocked, blockedOn }) {
  if (running === null || self === 0) return false;
  const cause = blocked > 0 ? ` (${blockedOn})` : "";
  return ` Of its self time ${formatTime(running)} was running, ${formatTime(ready)} ready and ${formatTime(blocked)} blocked${cause}.`;
}

function sourceOf(f, path = f.file?.slice(f.file.lastIndexOf("/") + 1)) {
  return f.file === null ? f.module : path + (f.line > 0 ? `:${f.line}` : "");
}

function imbalanceColumn() {
  const { mean, max, maxRank, isClear } = data.job.spreads;
  return {
    title: "Imbalance",
    help: "How far the rank with the most self time lies above the mean, if that exceeds its error. It sorts by that time.",
    key: (f) => max[f.index] - mean[f.index],
    cell: ({ index }) =>
      isClear[index] === 1 && [
        `+${formatCount(100 * (max[index] / mean[index] - 1))}% `,
        el("span.muted", `rank ${maxRank[index]}`),
      ],
  };
}

// `own` and `other` name the ends of an edge.
function edgeTable(f, own, other, empty) {
  const { basis, calls, callsKind, recursive } = data.edges;
  const total = own === "callee" ? data.edges.ofCallee : data.edges.ofCaller;
  const edges = [];
  data.edges[own]?.forEach((end, i) => {
    if (end !== f.index) return;
    edges.push({
      f: functions[data.edges[other][i]],
      total: total[i],
      isRecursive: own === "callee" && recursive[i] === 1,
      basis: basis[i],
      calls: calls[i],
      callsKind: callsKind[i],
    });
  });
  const column = timeColumn("Total", "total", "basis");
  const time = { ...column, cell: (edge) => (edge.isRecursive ? "recursive" : column.cell(edge)) };
  const share = numberColumn(
    "Share",
    (edge) => (f.total > 0 && !edge.isRecursive ? edge.total / f.total : null),
    formatShare,
    "Of the chosen function's total",
  );
  return new Table([time, share, callsColumn, functionColumn((edge) => edge.f)], edges, {
    pageSize: 8,
    empty,
  }).element;
}

function describeObservation(f) {
  const samples = `${counted(f.samples, "sample")} hit it.`;
  if (f.tier === null) return `It has no sleds, so its calls are not known. ${samples}`;
  const moves =
    f.tierChanges > 0 ? ` It changed tier ${counted(f.tierChanges, "time")}, and ended as ${f.tier}.` : "";
  return `${formatCount(f.timedCalls)} of ${counted(f.calls, "call")} ${f.timedCalls === 1 ? "was" : "were"} timed, and ${samples}${moves}`;
}

function describeIterations({ count, min, total, max, areAll }) {
  if (!areAll)
    return `${counted(count, "timed iteration")} took ${formatTime(total / count)} on average. Of all iterations, the longest took at least ${formatTime(max)}.`;
  return `${counted(count, "timed iteration")} took from ${formatTime(min)} to ${formatTime(max)}, and ${formatTime(total / count)} on average.`;
}

function functionDetail(f, findInFlameGraph) {
  return [
    el(
      "div.toolbar",
      el("h3", el("span.name", f.name)),
      el("button.end", { onclick: () => findInFlameGraph(f.index) }, "Find in the flame graph"),
    ),
    el(
      "p",
      "Self ",
      timeFigure(f.self, f.selfBasis),
      errorFigure(f.selfError),
      ", total ",
      timeFigure(f.total, f.basis),
      errorFigure(f.totalError),
      ". ",
      describeObservation(f),
      describeStates(f),
      f.iterations && ` ${describeIterations(f.iterations)}`,
    ),
    f.module !== null &&
      el(
        "p.muted",
        f.file === null ? `In ${f.module}` : `${sourceOf(f, f.file)}, in ${f.module}`,
        f.aliases.length > 0 && [". The same code is also called ", el("code", f.aliases.join(", "))],
      ),
    el(
      "div.columns",
      block("Callers", edgeTable(f, "callee", "caller", "None was seen.")),
      block("Callees", edgeTable(f, "caller", "callee", "None was seen.")),
    ),
  ];
}

function functionsSection(findInFlameGraph) {
  const table = new Table(
    [
      ...selfColumns,
      ...selfDetailColumns(),
      timeColumn("Total", "total", "basis", "With its callees"),
      callsColumn,
      data.job?.ranks.rank.length > 1 && imbalanceColumn(),
      functionColumn(),
      {
        title: "Source",
        text: true,
        wide: true,
        key: (f) => sourceOf(f),
        cell: (f) => el("span.muted", { title: sourceOf(f) }, sourceOf(f)),
      },
    ],
    functionsThatRan,
    { sortBy: 1, pageSize: 15, empty: "No function matches." },
  );
  const filter = (text) =>
    table.setRows(
      functionsThatRan.filter((f) => `${f.name}\n${sourceOf(f) ?? ""}`.toLowerCase().includes(text)),
    );

  const detail = el("div.detail", { id: "detail", tabindex: -1 });
  const show = (f) => {
    table.select(f);
    fill(detail, functionDetail(f, findInFlameGraph));
  };
  addEventListener("showfunction", (event) => {
    show(event.detail);
    detail.focus({ preventScroll: true });
    detail.scrollIntoView({ block: "nearest" });
  });
  show(functionsThatRan[0]);
  return [
    el(
      "div.toolbar",
      searchBox("Filter by name or file", filter),
      el("span.muted", "Choose a function to see its callers and callees."),
    ),
    table.element,
    el(
      "div.legend",
      basisSwatches(),
      el("span", "≥ at least"),
      el("span", "≤ at most"),
      el("span", "– not known"),
    ),
    detail,
  ];
}
