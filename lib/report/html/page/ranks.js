// How the ranks of a job differ.

const ranks = rowsOf(data.job?.ranks ?? {});

// The figure of a row of the heat map that its cells show.
function heatRow(row, figure) {
  const f = functions[row.function];
  const values = row[figure];
  const mean = sum(values, (value) => value) / values.length;
  const max = greatest(values, (value) => value);
  return { f, values, mean, max, basis: figure === "self" ? f.selfBasis : f.basis };
}

function heatModel(rows, againstMean) {
  const difference = (row, column) => rows[row].values[column] - rows[row].mean;
  const valueAt = againstMean ? difference : (row, column) => rows[row].values[column];
  let extent = 0;
  rows.forEach(({ values }, row) =>
    values.forEach((_, column) => (extent = Math.max(extent, Math.abs(valueAt(row, column))))),
  );
  const format = againstMean ? (value) => signed(value, formatTime) : formatTime;
  return {
    rows: rows.length,
    columns: ranks.length,
    rowHeight: 22,
    legend: heatLegend(format(againstMean ? -extent : 0), format(extent), againstMean),
    columnName: (column) => ranks[column].rank,
    // The root keeps light functions visible beside the heaviest.
    level: (row, column) =>
      Math.sign(valueAt(row, column)) * Math.sqrt(Math.abs(valueAt(row, column)) / (extent || 1)),
    text: (row, column) =>
      againstMean || rows[row].values[column] > 0
        ? format(valueAt(row, column)) + BASES[rows[row].basis].mark
        : "none seen",
    describe: (row, column) => {
      const { f, values, mean, basis } = rows[row];
      return [
        el("span.name", f.name),
        el(
          "span",
          `Rank ${ranks[column].rank} on ${ranks[column].host}: `,
          values[column] > 0 ? timeFigure(values[column], basis) : "none seen",
          `, ${signed(values[column] / mean - 1, formatShare)} against the mean`,
        ),
      ];
    },
  };
}

function heatMap() {
  const settings = { figure: "self", againstMean: false, text: "", most: 15 };
  const grid = new HeatGrid("Heat map of functions by rank");
  const [names, legend] = [el("div"), el("div.legend")];
  const update = (change) => {
    const { figure, againstMean, text, most } = Object.assign(settings, change);
    const candidates = rowsOf(data.job.heat).map((row) => heatRow(row, figure));
    const matching = candidates.filter(({ f, max }) => max > 0 && f.name.toLowerCase().includes(text));
    const rows = falling(matching, ({ max, mean }) => (againstMean ? max - mean : max)).slice(0, most);
    const model = heatModel(rows, againstMean);
    const line = (height, ...content) => el("div.heat-row", { style: { height: `${height}px` } }, content);
    fill(
      names,
      line(AXIS_HEIGHT, el("span.muted", "Function"), el("span.muted", "Mean")),
      rows.map(({ f, mean, basis }) =>
        line(model.rowHeight, briefLink(f), timeFigure(mean, basis)),
      ),
    );
    fill(
      legend,
      rows.length > 0 && model.legend,
      `${rows.length} of the ${candidates.length} heaviest and least balanced functions. Each column is a rank.`,
    );
    grid.show(model);
  };
  update();
  return el(
    "div",
    { id: "heat-map" },
    el(
      "div.toolbar",
      searchBox("Filter the heat map", (text) => update({ text })),
      choiceBox(
        "Time",
        [
          ["Self", "self"],
          ["Total", "total"],
        ],
        (figure) => update({ figure }),
      ),
      choiceBox(
        "Colour by",
        [
          ["Time", false],
          ["Difference from the mean", true],
        ],
        (againstMean) => update({ againstMean }),
      ),
      choiceBox(
        "Rows",
        [
          ["15", 15],
          ["40", 40],
          ["All", Infinity],
        ],
        (most) => update({ most }),
      ),
    ),
    el("div.heat", names, grid.element),
    legend,
    grid.readout,
  );
}

function rankChart() {
  const knowsMpi = ranks[0].mpi !== null;
  const series = [
    {
      label: knowsMpi ? "Outside MPI" : "Wall time",
      color: "program",
      values: ranks.map((rank) => rank.busy),
    },
  ];
  if (knowsMpi) series.push({ label: "In MPI", color: "mpi", values: ranks.map((rank) => rank.mpi) });
  const labels = ranks.map((rank) => String(rank.rank));
  return chartBox("The wall time of each rank", () =>
    barChart({ labels, series, xTitle: "Rank", format: formatTime }),
  );
}

function rankTable() {
  const knowsMpi = ranks[0].mpi !== null;
  const time = (ns) => marked(formatTime(ns), data.job.mpiBasis);
  return new Table(
    [
      numberColumn("Rank", (rank) => rank.rank, String),
      numberColumn(knowsMpi ? "Outside MPI" : "Wall", (rank) => rank.busy, knowsMpi ? time : formatTime),
      knowsMpi && numberColumn("In MPI", (rank) => rank.mpi, time),
      numberColumn("Memory", (rank) => rank.memory, formatBytes),
      knowsMpi && numberColumn("Sent", (rank) => rank.sent, formatBytes),
      {
        title: "Host",
        text: true,
        key: (rank) => rank.host,
        cell: (rank) => [rank.host, rank.ending !== null && el("span.tag", rank.ending)],
      },
    ],
    ranks,
    { sortBy: 1, pageSize: 7 },
  ).element;
}

function ranksSection() {
  const slowest = ranks.find((rank) => rank.rank === data.job.slowest);
  const mean = sum(ranks, (rank) => rank.busy) / ranks.length;
  return [
    Boolean(data.job.mismatch) && el("p.alert", data.job.mismatch),
    slowest &&
      el(
        "p",
        `The slowest is rank ${slowest.rank}, with ${formatTime(slowest.busy)} ${slowest.mpi === null ? "of wall time" : "outside MPI"} against a mean of ${formatTime(mean)}.`,
      ),
    heatMap(),
    el("div.columns", block("Wall time by rank", rankChart()), block("Each rank", rankTable())),
  ];
}
