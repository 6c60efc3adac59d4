// What the run has asked of GPUs. Its data is that of the JSON report, so times are in seconds.

const secondsFigure = (seconds) => formatTime(Math.round(seconds * 1e9));

function deviceFigure(text, basis) {
  if (basis === "measured") return marked(text, MEASURED);
  return el("span.sampled", { title: "estimated from the part that was timed" }, text, el("span.mark", "~"));
}

const deviceTimeColumn = (title, time, basis) => ({
  title,
  key: (row) => row[time],
  cell: (row) => (row[time] == null ? el("span.muted", "n/a") : deviceFigure(secondsFigure(row[time]), row[basis])),
});

const deviceErrorColumn = (error) => ({
  title: "Error",
  help: "Two standard deviations",
  key: (row) => row[error],
  cell: (row) => row[error] > 0 && el("span.muted", `±${secondsFigure(row[error])}`),
});

function deviceShareColumn(rows, time, basisOf) {
  const whole = sum(rows, (row) => row[time] ?? 0);
  const longest = rows.reduce((most, row) => Math.max(most, row[time] ?? 0), 0);
  return { title: "Share", key: (row) => row[time], cell: (row) => shareBar(row[time], whole, longest, basisOf(row)) };
}

const textColumn = (title, textOf, wide = false) => ({
  title,
  text: true,
  wide,
  key: textOf,
  cell: (row) => el("span.name", { title: textOf(row) }, textOf(row)),
});

const workCountColumn = (title) => ({
  title,
  key: (row) => row.count,
  cell: (row) => [
    row.count_exact ? formatCount(row.count) : deviceFigure(formatCount(row.count)),
    row.failed > 0 && el("span.tag", `${formatCount(row.failed)} failed`),
  ],
});

function devicesSection() {
  const { devices, kernels, copies, waits, while_idle: idle, dropped_records: dropped } = data.gpu;
  const byName = new Map(functions.map((f) => [f.name, f]));
  const linkTo = (name) => (byName.has(name) ? briefLink(byName.get(name)) : name);
  const linkColumn = (title, member) => ({ title, text: true, key: (row) => row[member], cell: (row) => linkTo(row[member]) });
  const basisOf = (row) => (row.device_time === "measured" ? MEASURED : SAMPLED);
  const table = (title, rows, columns) =>
    rows.length > 0 &&
    el("div", { style: { marginBottom: "20px" } }, block(title, new Table(columns, rows).element));
  const launches = kernels.flatMap((kernel) => kernel.callers);
  const kernelColumns = (rows) => [
    deviceShareColumn(rows, "device_s", basisOf),
    deviceTimeColumn("Time", "device_s", "device_time"),
    deviceErrorColumn("device_error_s"),
    workCountColumn("Launches"),
    numberColumn("Each", (row) => (row.device_s == null ? null : row.device_s / row.count), secondsFigure),
  ];
  const idleTitle = devices.some((row) => row.shared)
    ? "What each process ran while it had no work on the device"
    : "What the host ran while the device was idle";
  const launchedBy = ({ callers }) => [linkTo(callers[0].caller), callers.length > 1 && ` and ${callers.length - 1} more`];

  return [
    dropped > 0 && el("p.muted", `${counted(dropped, "record")} of the device did not arrive. That work is counted, and its time is estimated.`),
    table("Devices, from their first work to their last", devices, [
      { title: "Busy", key: (row) => row.busy_share, cell: (row) => shareBar(row.busy_share, 1, 1, row.busy_time === "measured" ? MEASURED : SAMPLED) },
      deviceTimeColumn("Time", "busy_s", "busy_time"),
      deviceErrorColumn("busy_error_s"),
      numberColumn("Of", (row) => row.active_s, secondsFigure),
      textColumn("Host", (row) => row.host),
      textColumn("Used by", (row) => row.used_by + (row.shared ? ", who share it" : "")),
      textColumn("Device", (row) => `${row.model} (device ${row.number})`, true),
    ]),
    table("Kernels, by their time on the device", kernels, [
      ...kernelColumns(kernels),
      { title: "Launched by", text: true, key: (row) => row.callers[0].caller, cell: launchedBy },
      textColumn("Kernel", (row) => row.name, true),
    ]),
    launches.length > kernels.length &&
      table("Kernels, by who launched them", launches, [
        ...kernelColumns(launches),
        linkColumn("Launched by", "caller"),
        textColumn("Kernel", (row) => row.name, true),
      ]),
    table("Copies, by their time on the device", copies, [
      deviceTimeColumn("Time", "device_s", "device_time"),
      deviceErrorColumn("device_error_s"),
      workCountColumn("Count"),
      numberColumn("Bytes", (row) => row.bytes, formatBytes),
      textColumn("Kind", (row) => row.kind),
      { ...linkColumn("Asked for by", "caller"), wide: true },
    ]),
    table("The host's measured waits for the device", waits, [
      deviceShareColumn(waits, "waiting_s", () => MEASURED),
      numberColumn("Waited", (row) => row.waiting_s, secondsFigure),
      numberColumn("Calls", (row) => row.blocking, formatCount),
      numberColumn("After one launch", (row) => row.after_one_launch, formatCount, "Calls that followed just one kernel"),
      linkColumn("Function", "caller"),
      textColumn("In", (row) => row.name, true),
    ]),
    table(idleTitle, idle, [
      deviceShareColumn(idle, "sampled_s", () => SAMPLED),
      numberColumn("Time", (row) => row.sampled_s, (seconds) => marked(secondsFigure(seconds), SAMPLED)),
      linkColumn("Function", "function"),
      { ...linkColumn("Under", "caller"), wide: true, cell: (row) => row.caller !== row.function && linkTo(row.caller) },
    ]),
  ];
}
