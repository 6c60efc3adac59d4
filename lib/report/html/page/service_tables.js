// The tables that services have written. Each describes itself, and gets a section.

function serviceTable({ byRank, byFunction, byPath, columns, rows }) {
  const formats = [formatCount, formatBytes, formatTime]; // In the order of format::Unit.
  const figures = rowsOf(columns).map(({ name, unit, label, index }) =>
    numberColumn(
      name.replace(/_s$/, "") + (label === "measured" ? "" : ` (${label})`),
      (row) => row.values[index],
      (value) => el(`span.${label}`, formats[unit](value)),
    ),
  );
  return new Table(
    [
      byRank && numberColumn("Rank", (row) => row.rank, String),
      ...figures,
      byPath && { title: "Path", text: true, key: pathKey, cell: (row) => callPath(row.path) },
      byFunction && functionColumn((row) => functions[row.function]),
    ],
    rowsOf(rows),
    { sortBy: byRank ? 1 : 0 },
  ).element;
}

const serviceSections = () =>
  rowsOf(data.tables).map((table) => [`table-${table.name}`, table.title, serviceTable(table)]);
