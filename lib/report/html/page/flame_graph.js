// A flame graph with the root at the top. It draws only the rows in view, so the tree may be of any size.

const FRAME_HEIGHT = 20;

const withoutParameters = (label) => label.replace(/(?<=\w)(?<!operator)\([^()]*\)( const)?$/, "");

// Drops parameters, then outer scopes, then the end, as far as is needed.
function fitLabel(context, label, room) {
  const fits = (text) => context.measureText(text).width <= room;
  if (fits(label)) return label;
  let text = withoutParameters(label);
  while (!fits(text) && /^\w+::./.test(text)) text = text.replace(/^\w+::/, "");
  if (fits(text)) return text;
  const letters = [...text];
  letters.length = Math.floor((letters.length * room) / context.measureText(`${text}…`).width);
  while (letters.length > 0 && !fits(`${letters.join("")}…`)) letters.pop();
  return letters.length > 1 ? `${letters.join("")}…` : "";
}

class FlameGraph {
  // `actions` gives what to offer beside the selected frame, for the index of its name.
  constructor(columns, { actions = () => null } = {}) {
    Object.assign(this, { columns, actions, zoomed: 0, selected: 0, frames: [], matches: null });
    this.tree = new FlameTree(columns);
    this.colors = columns.before ? colorsByChange(columns) : colorsByKind(columns);

    this.canvas = el("canvas", { onclick: (event) => this.zoom(this.nodeAt(event) ?? this.zoomed) });
    this.sheet = el("div", this.canvas);
    this.view = el(
      "div.flame",
      {
        tabindex: 0,
        role: "application",
        "aria-label": "Flame graph. The arrow keys move, Enter zooms in, and Escape zooms out.",
        onscroll: () => this.paint(),
        onfocus: () => this.paint(),
        onblur: () => this.paint(),
        onkeydown: (event) => this.onKey(event),
      },
      this.sheet,
    );
    this.searchBox = searchBox("Search the flame graph", (text) => this.search(text));
    this.searchBox.addEventListener("keydown", ({ key }) => key === "Enter" && this.zoomToNextMatch());
    this.matchCount = el("span.muted", { role: "status" });
    this.reset = el("button.end", { disabled: "", onclick: () => this.zoom(0) }, "Reset zoom");
    this.readout = el(
      "p.readout",
      { "aria-live": "polite" },
      el(
        "span.muted",
        "Callees hang below their callers. Click a frame to zoom, or use the arrow keys, Enter and Escape.",
      ),
    );
    const allMeasured = columns.basis.every((basis) => basis === MEASURED);
    this.element = el(
      "div",
      el("div.toolbar", this.searchBox, this.matchCount, this.reset),
      this.view,
      this.readout,
      el("div.legend", this.colors.legend, !allMeasured && basisSwatches()),
    );

    addTooltip(this.canvas, (event) => this.describe(this.nodeAt(event)));
    this.patterns = basisPatterns(this.canvas.getContext("2d"));
    keepDrawn(this.view, () => this.layOut());
    addEventListener("resize", () => this.paint()); // The window's height decides the rows in view.
  }

  nameOf(node, spellings = this.columns.names) {
    return node === 0 && this.columns.kinds ? "all" : spellings[this.columns.name[node]];
  }

  describe(node) {
    if (node === undefined) return null;
    const { width, basis, self, selfBasis, calls, callsKind, recursive, before, after, noise } = this.columns;
    const parts = [
      el("span.name", this.nameOf(node)),
      el(
        "span",
        marked(formatTime(width[node]), basis[node]),
        `, ${formatShare(width[node], width[0])} of all, ${BASES[basis[node]].meaning}`,
      ),
    ];
    if (self && node !== 0) {
      const knowsCalls = callsKind[node] !== CALLS_UNKNOWN;
      parts.push(
        el(
          "span",
          "Self ",
          timeFigure(self[node], selfBasis[node]),
          knowsCalls && [", calls ", callsFigure(calls[node], callsKind[node])],
          recursive[node] === 1 && ", with all deeper recursive calls",
        ),
      );
    }
    if (before) {
      const ratio = before[node] > 0 ? ` (${signed(after[node] / before[node] - 1, formatShare)})` : "";
      parts.push(
        el(
          "span",
          `From ${formatTime(before[node])} to ${formatTime(after[node])}${ratio}`,
          noise[node] === 1 && ", within the noise",
        ),
      );
    }
    return parts;
  }

  layOut() {
    this.frames = this.tree.framesOf(this.zoomed, this.canvas.clientWidth);
    const rows = this.tree.depth[this.frames.at(-1).node] + 1;
    this.sheet.style.height = `${rows * FRAME_HEIGHT}px`;
    this.paint();
  }

  paint() {
    const { scrollTop, clientHeight } = this.view;
    const context = prepareCanvas(this.canvas, Math.min(clientHeight, this.sheet.clientHeight));
    const outline = themeColor("text");
    for (const { node, x, width } of this.frames) {
      const y = this.tree.depth[node] * FRAME_HEIGHT - scrollTop;
      if (y <= -FRAME_HEIGHT || y >= clientHeight) continue;
      const box = [x, y, width > 2 ? width - 1 : width, FRAME_HEIGHT - 1];
      const isMatch = node !== 0 && this.matches?.names[this.columns.name[node]];
      context.fillStyle = isMatch ? FRAME_MATCH : this.matches ? FRAME_GREY : this.colors.of(node);
      context.globalAlpha = this.tree.depth[node] < this.tree.depth[this.zoomed] ? 0.6 : 1;
      context.fillRect(...box);
      if (this.columns.basis[node] !== MEASURED) {
        context.fillStyle = this.patterns[this.columns.basis[node]];
        context.fillRect(...box);
      }
      context.globalAlpha = 1;
      if (width > 28) {
        context.fillStyle = FRAME_TEXT;
        context.fillText(
          fitLabel(context, this.nameOf(node, this.columns.labels), width - 9),
          x + 4,
          y + FRAME_HEIGHT / 2,
        );
      }
      if (node === this.selected && document.activeElement === this.view) {
        Object.assign(context, { strokeStyle: outline, lineWidth: 2 });
        context.strokeRect(x + 1, y + 1, Math.max(width - 3, 1), FRAME_HEIGHT - 3);
      }
    }
  }

  nodeAt({ offsetX, offsetY }) {
    const depth = Math.floor((offsetY + this.view.scrollTop) / FRAME_HEIGHT);
    const isHit = ({ node, x, width }) =>
      this.tree.depth[node] === depth && x <= offsetX && offsetX < x + width;
    return this.frames.find(isHit)?.node;
  }

  zoom(node) {
    this.zoomed = node;
    this.reset.disabled = node === 0;
    this.layOut();
    this.select(node);
  }

  select(node) {
    // A frame beside the zoomed one, or too thin to be drawn, is brought into view.
    if (!this.frames.some((frame) => frame.node === node)) return this.zoom(node);
    this.selected = node;
    fill(this.readout, this.describe(node), node !== 0 && this.actions(this.columns.name[node]));
    const top = this.tree.depth[node] * FRAME_HEIGHT;
    const margin = Math.min(4 * FRAME_HEIGHT, this.view.clientHeight - FRAME_HEIGHT);
    this.view.scrollTop = clamp(
      this.view.scrollTop,
      top + FRAME_HEIGHT + margin - this.view.clientHeight,
      top,
    );
    this.paint();
  }

  onKey(event) {
    const { parent, firstChild, next, previous } = this.tree;
    const node = this.selected;
    const action = {
      ArrowUp: () => this.select(parent[node]),
      ArrowDown: () => this.select(firstChild[node] || node),
      ArrowLeft: () => this.select(previous[node] || node),
      ArrowRight: () => this.select(next[node] || node),
      Enter: () => this.zoom(node),
      Escape: () => this.zoom(0),
    }[event.key];
    if (!action || event.altKey || event.metaKey) return;
    event.preventDefault();
    action();
  }

  search(text) {
    this.highlight(text ? this.columns.names.map((name) => name.toLowerCase().includes(text)) : null);
  }

  // Marks one function, and not those whose names contain its own.
  find(nameIndex) {
    this.searchBox.value = this.columns.names[nameIndex];
    this.zoom(0);
    this.highlight({ [nameIndex]: true });
  }

  highlight(names) {
    this.matches = names && { names, turn: 0, ...this.tree.search(names) };
    const { nodes, width } = this.matches ?? {};
    const found = () =>
      `${counted(nodes.length, "frame")}, ${formatShare(width, this.tree.width[0])} of all. Enter zooms to each.`;
    fill(this.matchCount, nodes && (nodes.length > 0 ? found() : "No frame matches."));
    this.paint();
  }

  zoomToNextMatch() {
    const nodes = this.matches?.nodes ?? [];
    if (nodes.length > 0) this.zoom(nodes[this.matches.turn++ % nodes.length]);
  }
}
