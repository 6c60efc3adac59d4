// The one box that follows the pointer over the drawings.

const tooltip = document.body.appendChild(el("div.tooltip", { hidden: "", "aria-hidden": "true" }));

function showTooltip({ clientX, clientY }, content) {
  tooltip.hidden = !content;
  if (!content) return;
  Object.assign(fill(tooltip, content).style, { left: 0, top: 0 });
  const pad = 14;
  const { width, height } = tooltip.getBoundingClientRect();
  const left = clamp(clientX + pad, 0, document.documentElement.clientWidth - width - pad);
  const top = clientY + pad + height < innerHeight ? clientY + pad : Math.max(0, clientY - pad - height);
  Object.assign(tooltip.style, { left: `${left}px`, top: `${top}px` });
}

// `describe` gives the content for a pointer event, or null.
function addTooltip(element, describe) {
  element.addEventListener("pointermove", (event) => showTooltip(event, describe(event)));
  for (const type of ["pointerleave", "click"]) element.addEventListener(type, () => (tooltip.hidden = true));
}
