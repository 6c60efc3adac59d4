// A table that sorts, and shows a page of its rows at a time.
"use strict";

// A column has a `title`, a `cell` for each row and a `key` to sort by. A column of `text` sorts from A to Z, and
// the others from the greatest down. The `wide` one takes the room that is left.
class Table {
  constructor(columns, rows, { sortBy = 0, pageSize = 10, empty = "None." } = {}) {
    Object.assign(this, { pageSize, empty, selected: null });
    this.columns = columns.filter(Boolean);
    this.headings = this.columns.map((column) =>
      el(
        column.text ? "th" : "th.number",
        { scope: "col", title: column.help },
        el("button.plain", { onclick: () => this.sortBy(column) }, column.title),
      ),
    );
    this.body = el("tbody");
    this.range = el("span");
    this.back = el("button", { onclick: () => this.showPage(this.page - 1) }, "Previous");
    this.forward = el("button", { onclick: () => this.showPage(this.page + 1) }, "Next");
    this.pager = el("div.pager", this.range, this.back, this.forward);
    this.element = el(
      "div",
      el("div.scroll", el("table", el("thead", el("tr", this.headings)), this.body)),
      this.pager,
    );
    this.rows = rows;
    this.sortBy(this.columns[sortBy]);
  }

  sortBy(column) {
    this.rising = column === this.sorted ? !this.rising : Boolean(column.text);
    this.sorted = column;
    for (const heading of this.headings) heading.removeAttribute("aria-sort");
    this.headings[this.columns.indexOf(column)].setAttribute(
      "aria-sort",
      this.rising ? "ascending" : "descending",
    );
    this.setRows(this.rows);
  }

  // What is not known comes last in either direction.
  setRows(rows) {
    const direction = this.rising ? 1 : -1;
    const compare = (a, b) => (a == null) - (b == null) || direction * ((a > b) - (a < b));
    const keyed = rows.map((row) => ({ row, key: this.sorted.key(row) }));
    this.rows = keyed.sort((a, b) => compare(a.key, b.key)).map(({ row }) => row);
    this.showPage(0);
  }

  showPage(page) {
    this.page = page;
    const first = page * this.pageSize;
    const shown = this.rows.slice(first, first + this.pageSize);
    const cell = (column, row) =>
      el(column.wide ? "td.wide" : column.text ? "td" : "td.number", column.cell(row));
    fill(
      this.body,
      shown.map((row) =>
        el(
          row === this.selected ? "tr.selected" : "tr",
          this.columns.map((column) => cell(column, row)),
        ),
      ),
      shown.length === 0 && el("tr", el("td.muted", { colspan: this.columns.length }, this.empty)),
    );
    this.pager.hidden = this.rows.length <= this.pageSize;
    this.range.textContent = `${formatCount(first + 1)} to ${formatCount(first + shown.length)} of ${formatCount(this.rows.length)}`;
    this.back.disabled = page === 0;
    this.forward.disabled = first + shown.length >= this.rows.length;
  }

  select(row) {
    this.selected = row;
    this.showPage(this.page);
  }
}

// A column of a number that may be null.
function numberColumn(title, key, format, help) {
  return { title, help, key, cell: (row) => (key(row) == null ? el("span.muted", "n/a") : format(key(row))) };
}

// A column of times, each with the mark of its basis. `time` and `basis` name the members of a row.
function timeColumn(title, time, basis, help) {
  return { title, help, key: (row) => row[time], cell: (row) => timeFigure(row[time], row[basis]) };
}

const callsColumn = {
  title: "Calls",
  key: (row) => (row.callsKind === CALLS_UNKNOWN ? null : row.calls),
  cell: (row) => callsFigure(row.calls, row.callsKind),
};

// `pairs` are of a label and its value.
const factList = (pairs) =>
  el(
    "dl",
    pairs.filter(Boolean).map(([label, value]) => [el("dt", label), el("dd", value)]),
  );
const block = (title, ...content) => el("div.block", el("h3", title), content);
