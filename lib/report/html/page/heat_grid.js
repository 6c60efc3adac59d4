// A grid of coloured cells, for the heat map and the communication matrix.

const AXIS_HEIGHT = 20;
const AXIS_WIDTH = 44;

// The colour of each level from -1 to 1, as red, green and blue.
function heatRamp() {
  const parts = (name) =>
    themeColor(name)
      .match(/\w\w/g)
      .map((digits) => parseInt(digits, 16));
  const [low, none, middle, high] = ["heat-low", "heat-none", "heat-middle", "heat-high"].map(parts);
  const blend = (from, to, share) => from.map((value, i) => Math.round(value + (to[i] - value) * share));
  return (level) => {
    if (level < 0) return blend(none, low, -level);
    return level < 0.5 ? blend(none, middle, 2 * level) : blend(middle, high, 2 * level - 1);
  };
}

function heatLegend(lowText, highText, hasNegatives = false) {
  const start = hasNegatives ? "var(--heat-low), var(--heat-none) 50%" : "var(--heat-none)";
  const background = `linear-gradient(to right, ${start}, var(--heat-middle), var(--heat-high))`;
  return el("span", lowText, el("span.fill.ramp", { style: { background } }), highText);
}

// A model has `rows`, `columns`, `rowHeight` and `columnName`, and these functions of a row and a column: `level`
// from -1 to 1, `text` for a cell that has room, and `describe`. With `rowName`, the rows get an axis too.
class HeatGrid {
  constructor(description) {
    this.cursor = [0, 0];
    this.canvas = el("canvas.cells", {
      tabindex: 0,
      role: "application",
      "aria-label": `${description}. The arrow keys move.`,
      onkeydown: (event) => this.onKey(event),
      onfocus: () => this.moveTo(this.cursor),
      onblur: () => this.paint(),
      onclick: (event) => this.moveTo(this.cellAt(event) ?? this.cursor),
    });
    this.element = el("div", this.canvas);
    this.readout = el("p.readout", { "aria-live": "polite" });
    addTooltip(this.canvas, (event) => this.cellAt(event) && this.model.describe(...this.cellAt(event)));
    keepDrawn(this.element, () => this.paint());
  }

  show(model) {
    this.model = model;
    this.cursor = [0, 0];
    fill(this.readout);
    if (this.canvas.isConnected) this.paint();
  }

  get geometry() {
    const left = this.model.rowName ? AXIS_WIDTH : 0;
    const width = (this.canvas.clientWidth - left) / this.model.columns;
    return { left, width, height: this.model.rowHeight };
  }

  paint() {
    const { rows, columns, level, text } = this.model;
    const { left, width, height } = this.geometry;
    const context = prepareCanvas(this.canvas, AXIS_HEIGHT + rows * height);
    context.textAlign = "center";
    const ramp = heatRamp();
    const snap = (pixels) => Math.round(pixels * devicePixelRatio) / devicePixelRatio;
    const border = Math.min(width, height) >= 8 ? 1 : 0;
    // Columns thinner than a pixel show their highest level, so that no outlier is lost.
    const step = Math.max(1, Math.ceil(1 / Math.max(width, 0.001)));
    // Most cells of a large matrix are empty, and are painted in one go.
    context.fillStyle = themeColor("heat-none");
    if (border === 0) context.fillRect(left, AXIS_HEIGHT, columns * width, rows * height);
    for (let row = 0; row < rows; ++row) {
      const y = snap(AXIS_HEIGHT + row * height);
      const bottom = snap(AXIS_HEIGHT + (row + 1) * height);
      for (let column = 0; column < columns; column += step) {
        let highest = -1;
        for (let i = column; i < Math.min(column + step, columns); ++i)
          highest = Math.max(highest, level(row, i));
        if (border === 0 && highest === 0) continue;
        const [red, green, blue] = ramp(highest);
        const x = snap(left + column * width);
        context.fillStyle = `rgb(${red},${green},${blue})`;
        context.fillRect(x, y, snap(left + (column + step) * width) - x - border, bottom - y - border);
        if (width < 64 || height < 16) continue;
        context.fillStyle = 0.3 * red + 0.59 * green + 0.11 * blue > 135 ? "#1c2330" : "#ffffff";
        context.fillText(text(row, column), x + width / 2, y + height / 2);
      }
    }
    this.paintAxes(context);
    if (document.activeElement === this.canvas && rows > 0) {
      Object.assign(context, { strokeStyle: themeColor("link"), lineWidth: 2 });
      context.strokeRect(left + this.cursor[1] * width, AXIS_HEIGHT + this.cursor[0] * height, width, height);
    }
  }

  paintAxes(context) {
    const { rows, columns, rowName, columnName } = this.model;
    const { left, width, height } = this.geometry;
    const stride = (size, room) => 2 ** Math.max(0, Math.ceil(Math.log2(room / Math.max(size, 0.001))));
    context.fillStyle = themeColor("muted");
    for (let column = 0; column < columns; column += stride(width, 40)) {
      context.fillText(columnName(column), Math.max(left + (column + 0.5) * width, 5), AXIS_HEIGHT / 2);
    }
    context.textAlign = "right";
    for (let row = 0; rowName && row < rows; row += stride(height, 18)) {
      context.fillText(rowName(row), left - 6, AXIS_HEIGHT + (row + 0.5) * height);
    }
  }

  cellAt({ offsetX, offsetY }) {
    const { left, width, height } = this.geometry;
    const [row, column] = [
      Math.floor((offsetY - AXIS_HEIGHT) / height),
      Math.floor((offsetX - left) / width),
    ];
    return row >= 0 && row < this.model.rows && column >= 0 && column < this.model.columns
      ? [row, column]
      : null;
  }

  moveTo([row, column]) {
    if (this.model.rows === 0) return;
    this.cursor = [clamp(row, 0, this.model.rows - 1), clamp(column, 0, this.model.columns - 1)];
    fill(this.readout, this.model.describe(...this.cursor));
    this.paint();
  }

  onKey(event) {
    const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!move || event.altKey || event.metaKey) return;
    event.preventDefault();
    this.moveTo([this.cursor[0] + move[0], this.cursor[1] + move[1]]);
  }
}
