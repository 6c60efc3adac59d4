// Puts the report together. A section without content is left out.

function goTo(id, focused) {
  document.getElementById(id).scrollIntoView();
  focused.focus({ preventScroll: true });
}

const flameGraph = new FlameGraph(data.tree, {
  actions: (row) =>
    functions[row].ran === 1 &&
    el("button", { onclick: () => showFunction(functions[row]) }, "Callers and callees"),
});

function findInFlameGraph(row) {
  flameGraph.find(row);
  goTo("flame-graph", flameGraph.searchBox);
}

const sections = [
  ["findings", "Findings", findingsSection()],
  ["gpu", "GPU", data.gpu && devicesSection()],
  ["flame-graph", "Flame graph", data.run.total > 0 && flameGraph.element],
  ["functions", "Functions", functionsThatRan.length > 0 && functionsSection(findInFlameGraph)],
  ["ranks", "Ranks", ranks.length > 1 && ranksSection()],
  ["mpi", "MPI", data.mpi && mpiSection()],
  ["waits", "Wait states", data.waits && waitsSection()],
  ["counters", "Counters", countersSection()],
  ...serviceSections(),
  ["controller", "Controller", controllerSection()],
  ["notes", "Notes", notesSection()],
].filter(([, , content]) => content);

document.title = `${data.run.command} – FLIP`;
document.body.append(
  el(
    "nav",
    el(
      "div",
      el("strong", "FLIP"),
      sections.map(([id, title]) => el("a", { href: `#${id}` }, title)),
      themeButton(),
    ),
  ),
  el(
    "main",
    pageHeading(),
    sections.map(([id, title, content]) => el("section", { id }, el("h2", title), content)),
    el(
      "footer",
      el(
        "details",
        el("summary", `The bar and line charts are drawn by Chart.js ${Chart.version}. Its licence:`),
        el("pre", data.license),
      ),
    ),
  ),
);
