// Shows the findings. analysis/findings has chosen them, and report/findings has put them into words.

const PHRASES = {
  text: (text) => text,
  code: (text) => el("code", text),
  share: formatShare,
  percent: formatPercent,
  time: (ns, basis) => (basis === null ? formatTime(ns) : timeFigure(ns, basis)),
  roughCount: (count) => formatScaled(count, 1000, ["", "k", "M", "G", "T"]),
  function: (row) => briefLink(functions[row]),
  link: (text, section) => el("a", { href: `#${section}` }, text),
  calls: callsFigure,
  path: callPath,
};
const phrase = ([kind, ...values]) => PHRASES[kind](...values);

const finding = (figure, ...sentence) => el("div.finding", el("strong", figure), el("p", sentence));

function statement({ figure, how, isEstimate, isGood, sentence }) {
  if (!figure) return el("p", sentence.map(phrase));
  const style = (isEstimate ? ".estimated" : "") + (isGood === null ? "" : isGood ? ".good" : ".bad");
  return finding([el(`span${style}`, phrase(figure)), how !== "" && el("small", how)], sentence.map(phrase));
}

function findingsSection() {
  const [heaviest, ...others] = data.findings;
  const rows = heaviest.functions.map((row) => functions[row]);
  const table = rows.length > 0 && [
    new Table([...selfColumns, functionColumn(undefined, briefLabel)], rows).element,
    el("div.legend", basisSwatches()),
  ];
  return el("div.columns", el("div", statement(heaviest), table), el("div", others.map(statement)));
}
