// The heading, and what went wrong in the run.

function pageHeading() {
  const { command, start, wall, host, hosts, processes, threads, idleHelpers, samples } = data.run;
  const { onlyRank, onlyThread, incomplete, unrecorded, states } = data.run;
  const facts = [
    `${formatTime(wall)} wall time`,
    ranks.length > 0 && counted(ranks.length, "rank"),
    processes > Math.max(ranks.length, 1) && counted(processes, "process", "processes"),
    counted(threads, "thread") + (idleHelpers > 0 ? ` (${counted(idleHelpers, "idle helper")})` : ""),
    counted(samples, "sample"),
    hosts > 1 ? counted(hosts, "host") : host,
    `${new Date(start / 1e6).toISOString().slice(0, 16).replace("T", " ")} UTC`,
  ];
  const thread = onlyThread === null ? "" : `thread ${onlyThread} of `;
  const scope =
    (onlyRank !== null || onlyThread !== null) &&
    `Only ${thread}${onlyRank === null ? "each process" : `rank ${onlyRank}`} is shown.`;
  return el(
    "header",
    el("h1", command),
    el("p.muted", facts.filter(Boolean).join(" · ")),
    states !== "" && el("p.muted", states),
    [scope, incomplete, unrecorded].map((text) => Boolean(text) && el("p.alert", text)),
  );
}

function runWarnings() {
  const { warnings, notes, lostEvents } = data.run;
  return [
    ...rowsOf(warnings).map(
      ({ message, occurrences }) => message + (occurrences > 1 ? ` (${formatCount(occurrences)} times)` : ""),
    ),
    ...(lostEvents > 0 ? [`${counted(lostEvents, "call")} could be counted, but not timed.`] : []),
    ...notes,
  ];
}

// Threads with equal stacks share an entry, so that the odd one stands out.
function stackList() {
  const groups = new Map();
  for (const stack of rowsOf(data.run.stacks)) {
    const key = stack.frames.join();
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(stack);
  }
  const title = (stacks) => {
    const shown = stacks.slice(0, 4).map(({ tid, rank }) => (rank === null ? tid : `${tid} (rank ${rank})`));
    return `${stacks.length > 1 ? "Threads" : "Thread"} ${shown.join(", ")}${stacks.length > 4 ? ` and ${formatCount(stacks.length - 4)} more` : ""}`;
  };
  return [...groups.values()].map((stacks, i) => {
    const { frames } = stacks[0];
    const list = el("ol");
    // A job has thousands of stacks, so a list is made when it is opened.
    const ontoggle = () =>
      fill(
        list,
        frames.map((frame) => el("li", functionLink(functions[frame]))),
      );
    return el(
      "details",
      { open: i === 0 && "", ontoggle },
      el(
        "summary",
        title(stacks),
        frames.length > 0
          ? [" in ", el("span.name", functions[frames.at(-1)].label)]
          : ": the stack is not known",
      ),
      list,
    );
  });
}

function notesSection() {
  const [warnings, stacks] = [runWarnings(), stackList()];
  return (
    warnings.length + stacks.length > 0 && [
      warnings.length > 0 &&
        el(
          "ul",
          warnings.map((text) => el("li", text)),
        ),
      stacks.length > 0 && block("Where the unfinished threads were, outermost first", stacks),
    ]
  );
}
