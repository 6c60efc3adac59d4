// What the job spent on MPI, and what it sent.

function efficiencyFindings({ balance, communication, threads, parallel }) {
  const { name } = BASES[data.job.mpiBasis];
  const how = data.job.mpiBasis === MIXED ? "partly sampled" : name;
  const figure = (share) => [el(`span.${name}`, formatShare(share)), el("small", how)];
  return el(
    "div",
    finding(
      figure(balance),
      el("b", "Load balance"),
      ": the mean time outside MPI over the longest. If it is low, ranks wait for the slowest.",
    ),
    finding(
      figure(communication),
      el("b", "Communication efficiency"),
      ": the longest time outside MPI over the run time, without starting and ending MPI.",
    ),
    threads !== null &&
      finding(figure(threads), el("b", "Thread efficiency"), ": what idle threads leave of the time outside MPI."),
    finding(figure(parallel), el("b", "Parallel efficiency"), ": the useful part of all threads' time."),
  );
}

function mpiCallTable() {
  const calls = rowsOf(data.mpi.calls);
  const [total, longest] = [sum(calls, (call) => call.time), greatest(calls, (call) => call.time).time];
  const bytes = (count) => count > 0 && formatBytes(count);
  return new Table(
    [
      {
        title: "Share",
        help: "Of the time in MPI",
        key: (call) => call.time,
        cell: (call) => shareBar(call.time, total, longest, call.basis, "mpi"),
      },
      timeColumn("Time", "time", "basis", "Summed over ranks"),
      callsColumn,
      ranks.length > 1 &&
        numberColumn(
          "Imbalance",
          (call) => call.imbalance,
          (share) => `+${formatCount(100 * share)}%`,
        ),
      numberColumn("Sent", (call) => call.sent, bytes),
      numberColumn("Received", (call) => call.received, bytes),
      {
        title: "Function",
        text: true,
        wide: true,
        key: (call) => call.name,
        cell: (call) => el("span.name", call.name),
      },
    ],
    calls,
    { sortBy: 1, pageSize: 8 },
  ).element;
}

function matrixModel(figure) {
  const { side, group, ranks: size, messages, bytes } = data.mpi.matrix;
  const values = data.mpi.matrix[figure];
  const format = figure === "bytes" ? formatBytes : formatCount;
  const most = greatest(values, (value) => value);
  const name = (i) =>
    group === 1 ? `rank ${i}` : `ranks ${i * group} to ${Math.min((i + 1) * group, size) - 1}`;
  const recorded = new Set(ranks.map(({ rank }) => Math.floor(rank / group)));
  const at = (row, column) => row * side + column;
  return {
    rows: side,
    columns: side,
    rowHeight: clamp(Math.floor(400 / side), 2, 96),
    legend: heatLegend("none", format(most)),
    rowName: (row) => row * group,
    columnName: (column) => column * group,
    // Even the lightest pair stands out from those that never talk.
    level: (row, column) =>
      messages[at(row, column)] > 0 ? 0.12 + (0.88 * values[at(row, column)]) / (most || 1) : 0,
    text: (row, column) =>
      !recorded.has(row) ? "n/a" : messages[at(row, column)] > 0 ? format(values[at(row, column)]) : "",
    describe: (row, column) =>
      el(
        "span",
        `From ${name(row)} to ${name(column)}: `,
        recorded.has(row)
          ? `${counted(messages[at(row, column)], "message")}, ${formatBytes(bytes[at(row, column)])}`
          : "the sender is not in this profile",
      ),
  };
}

function communicationMatrix() {
  if (!data.mpi.matrix.messages.some((count) => count > 0))
    return el("p.muted", "No point-to-point message was recorded.");
  const grid = new HeatGrid("Communication matrix");
  const legend = el("div.legend");
  const update = (figure) => {
    const model = matrixModel(figure);
    fill(legend, model.legend, "Rows send and columns receive. Collectives are left out.");
    grid.show(model);
  };
  update("bytes");
  grid.element.style.maxWidth = `${AXIS_WIDTH + grid.model.rows * grid.model.rowHeight}px`;
  return el(
    "div",
    { id: "matrix" },
    el(
      "div.toolbar",
      choiceBox(
        "Colour by",
        [
          ["Bytes", "bytes"],
          ["Messages", "messages"],
        ],
        update,
      ),
    ),
    grid.element,
    legend,
    grid.readout,
  );
}

function sizeChart() {
  const { least, transfers } = data.mpi.sizes;
  const series = [{ label: "Transfers", color: "mpi", values: transfers }];
  return chartBox("A histogram of message sizes", () =>
    barChart({
      labels: least.map(formatBytes),
      series,
      xTitle: "From this size to below twice that",
      format: formatCount,
    }),
  );
}

function mpiSection() {
  const { library, efficiency, matrix, sizes } = data.mpi;
  return [
    library !== "" && el("p.muted", library),
    el("div.columns.lopsided", mpiCallTable(), efficiency && efficiencyFindings(efficiency)),
    el(
      "div.columns",
      matrix && block("Who sends to whom", communicationMatrix()),
      sizes.least && block("Message sizes", sizeChart()),
    ),
  ];
}
