// The geometry of a flame graph. Nodes are indices, 0 is the root, and a parent comes before its children.
// As the root is nobody's child or sibling, 0 also stands for none.

class FlameTree {
  constructor({ name, parent, width }) {
    const size = parent.length;
    Object.assign(this, { name, parent, width, size });
    this.firstChild = new Uint32Array(size);
    this.next = new Uint32Array(size);
    this.previous = new Uint32Array(size);
    this.depth = new Uint32Array(size);
    this.left = new Float64Array(size);
    this.span = Float64Array.from(width); // Below the width only where children overfill their parent.

    const childrenWidth = new Float64Array(size);
    for (let node = size - 1; node > 0; --node) {
      if (width[node] === 0) continue;
      childrenWidth[parent[node]] += width[node];
      const later = this.firstChild[parent[node]];
      this.next[node] = later;
      if (later) this.previous[later] = node;
      this.firstChild[parent[node]] = node;
    }
    for (let node = 1; node < size; ++node) {
      if (width[node] === 0) continue;
      const [above, before] = [parent[node], this.previous[node]];
      this.depth[node] = this.depth[above] + 1;
      this.span[node] *= this.span[above] / Math.max(width[above], childrenWidth[above]);
      this.left[node] = before ? this.left[before] + this.span[before] : this.left[above];
    }
  }

  // From the root down to the node.
  pathTo(node) {
    const path = [node];
    while (node !== 0) path.push((node = this.parent[node]));
    return path.reverse();
  }

  // The frames to draw when `zoomed` fills `pixels`. Those that are too thin to see are left out.
  framesOf(zoomed, pixels) {
    const frames = this.pathTo(zoomed).map((node) => ({ node, x: 0, width: pixels }));
    const scale = pixels / this.span[zoomed];
    for (let i = frames.length - 1; i < frames.length; ++i) {
      for (let node = this.firstChild[frames[i].node]; node; node = this.next[node]) {
        const width = this.span[node] * scale;
        if (width >= 0.5) frames.push({ node, x: (this.left[node] - this.left[zoomed]) * scale, width });
      }
    }
    return frames;
  }

  // The matching nodes, widest first, and their width with nested ones counted once.
  search(nameMatches) {
    const covered = new Uint8Array(this.size);
    const nodes = [];
    let width = 0;
    for (let node = 1; node < this.size; ++node) {
      covered[node] = covered[this.parent[node]];
      if (!nameMatches[this.name[node]] || this.span[node] === 0) continue;
      nodes.push(node);
      if (!covered[node]) width += this.width[node];
      covered[node] = 1;
    }
    return { nodes: falling(nodes, (node) => this.width[node]), width };
  }
}
