// How a flame graph's frames are painted. The colours are light in both themes, and bear dark text.

const FRAME_TEXT = "#1c2330";
const FRAME_MATCH = "#f58ae0";
const FRAME_GREY = "#d5d9e0";
const FRAME_KINDS = {
  program: { text: "function", hue: 30, saturation: 92 },
  library: { text: "without sleds", hue: 215, saturation: 12 },
  mpi: { text: "MPI", hue: 210, saturation: 80 },
  region: { text: "region", hue: 145, saturation: 45 },
  phase: { text: "phase", hue: 95, saturation: 50 },
  waiting: { text: "waiting", hue: 265, saturation: 60 },
};

// `shade`, from 0 to 1, sets neighbours apart.
function kindColor(kind, shade = 0.5) {
  if (!(kind in FRAME_KINDS)) return FRAME_GREY;
  const { hue, saturation } = FRAME_KINDS[kind];
  return `hsl(${hue + 26 * (shade - 0.5)} ${saturation}% ${74 - 4 * shade}%)`;
}

// `change` runs from -1 to 1.
const changeColor = (change) => `hsl(${change > 0 ? 4 : 214} 88% ${88 - 24 * Math.abs(change)}%)`;

function colorsByKind(tree) {
  const shadeOf = (name) =>
    [...name].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 97, 0) / 97;
  const kinds = new Set(tree.kinds);
  return {
    of: (node) => kindColor(tree.kinds[tree.name[node]], shadeOf(tree.labels[tree.name[node]])),
    legend: Object.keys(FRAME_KINDS)
      .filter((kind) => kinds.has(kind))
      .map((kind) => swatch(kindColor(kind), FRAME_KINDS[kind].text)),
  };
}

// The colour is at its deepest where a figure has doubled or halved.
function colorsByChange({ before, after, noise }) {
  const isGrey = (node) => noise[node] || before[node] === after[node];
  return {
    of: (node) =>
      isGrey(node) ? FRAME_GREY : changeColor(clamp(Math.log2(after[node] / before[node]), -1, 1)),
    legend: [
      swatch(changeColor(0.7), "grew"),
      swatch(changeColor(-0.7), "shrank"),
      swatch(FRAME_GREY, "the same, or noise"),
    ],
  };
}

// By basis: nothing for a measured frame, stripes for a sampled one and dots for a mixed one.
function basisPatterns(context) {
  const side = 6;
  const pattern = (paint) => {
    const tile = el("canvas", { width: side, height: side }).getContext("2d");
    tile.fillStyle = "#ffffffa0";
    paint(tile);
    return context.createPattern(tile.canvas, "repeat");
  };
  const stripes = (tile) => {
    for (let x = 0; x < side; ++x) for (const y of [side - x, side + 1 - x]) tile.fillRect(x, y % side, 1, 1);
  };
  const dots = pattern((tile) => tile.fillRect(2, 2, 2, 2));
  return { [SAMPLED]: pattern(stripes), [MIXED]: dots, [INCOMPLETE]: dots };
}
