// The page that is only a flame graph.
"use strict";

document.title = `${data.title} – FLIP`;
document.body.append(
  el(
    "main.alone",
    el("h1", data.title),
    data.caption !== "" && el("p.muted", data.caption),
    new FlameGraph(data.tree).element,
  ),
);
