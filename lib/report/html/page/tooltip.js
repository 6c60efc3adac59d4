// The one box that follows the pointer over the drawings.

const tooltip = document.body.appendChild(el("div.tooltip", { hidden: "", "aria-hidden": "true" }));

function showTooltip({ clientX, clientY }, content) {
  tooltip.hidden = !content;
  if (!content) return;
  Object.assign(fill(tooltip, content).style, { left: 0, top: 0 });
  const gap = 14;
  const { width, height } = tooltip.getBoundingClientRect();
  const left = clamp(clientX + gap, 0, document.documentElement.clientWidth - width - gap);
  const top = clientY + gap + height < innerHeight ? clientY + gap : Math.max(0, clientY - gap - height);
  Object.assign(tooltip.style, { left: `${left}px`, top: `${top}px` });
}

// `describe` gives the content for a pointer event, or null.
function addTooltip(element, describe) {
  element.addEventListener("pointermove", (event) => showTooltip(event, describe(event)));
  for (const type of ["pointerleave", "click"]) element.addEventListener(type, () => (tooltip.hidden = true));
}
