// Where the ranks of a traced job waited for each other.

const waitGroups = rowsOf(data.waits?.groups ?? {}); // The longest first.
const allWaiting = sum(waitGroups, (group) => group.time);

function waitTable() {
  const time = (group) => group.time;
  return new Table(
    [
      {
        title: "Share",
        help: "Of all waiting",
        key: time,
        cell: (group) => shareBar(group.time, allWaiting, waitGroups[0].time, MEASURED, "waiting"),
      },
      numberColumn("Wait", time, formatTime),
      numberColumn("Calls", (group) => group.calls, formatCount),
      { title: "Kind", text: true, key: (group) => group.kind, cell: (group) => group.kind },
      {
        title: "Who waits, and where",
        text: true,
        key: pathKey,
        cell: (group) => el("span.wraps", `${group.ranks} in `, callPath(group.path)),
      },
      {
        title: "Mostly for",
        text: true,
        key: (group) => group.causeRank,
        cell: (group) =>
          el(
            "span.wraps",
            `rank ${group.causeRank} to reach `,
            callPath(group.causePath),
            ` (${formatShare(group.causeTime, group.time)})`,
          ),
      },
    ],
    waitGroups,
    { sortBy: 1 },
  ).element;
}

function waitChart(title, color, values) {
  const labels = data.waits.ranks.rank.map(String);
  return block(
    title,
    chartBox(title, () =>
      barChart({ labels, series: [{ label: "Wait", color, values }], xTitle: "Rank", format: formatTime }),
    ),
  );
}

function waitsSection() {
  const { problem, matched, analyzed, notes, ranks: byRank } = data.waits;
  if (problem) return el("p.alert", problem);
  const outcome =
    allWaiting > 0
      ? `Waiting is ${formatShare(allWaiting, analyzed)} of the time in the traced calls that can wait. All of it is measured.`
      : matched > 0 && "None of them waited.";
  return [
    el("p", `The trace holds both sides of ${counted(matched, "operation")}. `, outcome),
    allWaiting > 0 && [
      waitTable(),
      el(
        "div.columns",
        waitChart("How long each rank waited", "purple", byRank.waited),
        waitChart("How long each kept others waiting", "program", byRank.caused),
      ),
    ],
    notes.map((note) => el("p.note", note)),
  ];
}
