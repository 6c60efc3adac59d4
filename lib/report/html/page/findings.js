// What the profile says, in plain words.

function finding(figure, ...sentence) {
  return el("div.finding", el("strong", figure), el("p", sentence));
}

// A headline, with a word on how it was found.
function headline(text, basis) {
  return [
    el(`span.${BASES[basis].name}`, text),
    el("small", basis === MIXED ? "partly sampled" : BASES[basis].name),
  ];
}

const functionsOfKind = (kind) => functionsThatRan.filter((f) => f.kind === kind && f.self > 0);
const basisOfKind = (kind) => jointBasis(functionsOfKind(kind).map((f) => f.selfBasis));

function heaviestFunctions() {
  const heaviest = functionsThatRan.slice(0, 6).filter((f) => f.self > 0);
  if (heaviest.length === 0) return el("p", "No time was recorded in any function.");
  const [first] = heaviest;
  const together = formatShare(
    sum(heaviest, (f) => f.self),
    data.run.total,
  );
  return el(
    "div",
    finding(
      headline(formatShare(first.self, data.run.total), first.selfBasis),
      "of the time is spent in ",
      functionLink(first, briefLabel(first)),
      " itself, the heaviest function.",
      heaviest.length > 1 && ` The ${heaviest.length} heaviest take ${together} together.`,
    ),
    new Table([...selfColumns, functionColumn(undefined, briefLabel)], heaviest).element,
    el("div.legend", basisSwatches()),
  );
}

function imbalanceFinding() {
  if (data.job?.worstImbalance == null) return null;
  const f = functions[data.job.worstImbalance];
  const { mean, max, maxRank } = data.job.spreads;
  const [average, most] = [mean[f.index], max[f.index]];
  const time = (ns) => timeFigure(ns, f.selfBasis);
  return finding(
    headline(`+${formatCount((100 * (most - average)) / Math.max(average, 1))}%`, f.selfBasis),
    "The worst imbalance is in ",
    functionLink(f, briefLabel(f)),
    `: rank ${maxRank[f.index]} spends `,
    time(most),
    " there, against a mean of ",
    time(average),
    ". Evening it out would save at most ",
    time(most - average),
    ".",
  );
}

function mpiFinding() {
  if (data.mpi?.share == null) return null;
  const longest = greatest(rowsOf(data.mpi.calls), (call) => call.time);
  return finding(
    headline(formatShare(data.mpi.share), basisOfKind("mpi")),
    "of the wall time is spent in MPI",
    longest.time > 0 && [", the largest part in ", el("code", longest.name)],
    ".",
    data.mpi.efficiency && ` The parallel efficiency is ${formatShare(data.mpi.efficiency.parallel)}.`,
  );
}

function openMpFinding() {
  const waiting = sum(functionsOfKind("waiting"), (f) => f.self);
  return (
    waiting > data.run.total / 200 &&
    finding(
      headline(formatShare(waiting, data.run.total), basisOfKind("waiting")),
      "of the threads' time is spent waiting at OpenMP barriers or for work.",
    )
  );
}

// A little of it is the loader and libc starting up, in every run.
function unattributedFinding() {
  const { unattributed, total } = data.run;
  return (
    unattributed > total / 100 &&
    finding(formatShare(unattributed, total), "of the time is spent waiting or outside any function.")
  );
}

function overheadFinding() {
  const { estimate, target, startup, program } = data.run.overhead;
  if (estimate === null)
    return finding("n/a", "FLIP's overhead is not known, as no CPU time of the program was recorded.");
  const isOver = target !== null && estimate > target;
  const verdict =
    target === null
      ? "No target was set."
      : `That is ${isOver ? "above" : "within"} the target of ${formatPercent(target)}.`;
  return finding(
    [
      el(`span.estimated${target === null ? "" : isOver ? ".bad" : ".good"}`, formatShare(estimate)),
      el("small", "estimated"),
    ],
    `is FLIP's overhead in CPU time. ${verdict}`,
    startup > program / 100 && ` Starting took another ${formatTime(startup)}.`,
  );
}

function callsFinding() {
  const called = functionsThatRan.filter((f) => f.calls > 0);
  if (called.length === 0) return null;
  const [most, all] = [greatest(called, (f) => f.calls), sum(called, (f) => f.calls)];
  const isExact = called.every((f) => f.callsKind === CALLS_EXACT);
  return finding(
    [formatScaled(all, 1000, ["", "k", "M", "G", "T"]), el("small", isExact ? "counted" : "at least")],
    `calls were made to ${counted(called.length, "function")}. `,
    functionLink(most, briefLabel(most)),
    " has the most, ",
    callsFigure(most.calls, most.callsKind),
    ".",
  );
}

function evidenceFinding() {
  const timed = functionsThatRan.filter((f) => f.self > 0);
  if (timed.length === 0) return null;
  const shareOf = (basis) =>
    sum(timed, (f) => (f.selfBasis === basis ? f.self : 0)) / sum(timed, (f) => f.self);
  if (shareOf(MEASURED) === 1)
    return finding("100%", "of the functions' time is measured; none rests on samples.");
  const enoughSamples = 900; // To know a share of a tenth with a standard error of one percentage point.
  return finding(
    formatShare(1 - shareOf(MEASURED)),
    `of the functions' time rests wholly or partly on samples, of which there ${data.run.samples === 1 ? "is" : "are"} ${formatCount(data.run.samples)}.`,
    data.run.samples < enoughSamples && " A longer run would sharpen these figures.",
  );
}

function findingsSection() {
  return el(
    "div.columns",
    heaviestFunctions(),
    el(
      "div",
      imbalanceFinding(),
      mpiFinding(),
      waitFinding(),
      openMpFinding(),
      unattributedFinding(),
      overheadFinding(),
      ranks.length < 2 && callsFinding(),
      evidenceFinding(),
    ),
  );
}
