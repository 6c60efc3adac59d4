// Reads the page's data and makes elements. Strings only ever become text nodes, and never markup.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

// Turns an object of lists, as html::Columns writes it, into a list of objects.
function rowsOf(columns) {
  const keys = Object.keys(columns);
  return (columns[keys[0]] ?? []).map((_, index) => {
    const row = { index };
    for (const key of keys) row[key] = columns[key][index];
    return row;
  });
}

// Lists are flattened, and what is null, undefined or false is left out.
function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return parent;
}

// el("p.note", {onclick, title}, ...children). The attributes may be left out.
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style") Object.assign(element.style, value);
    else if (value != null && value !== false) element.setAttribute(key, value);
  }
  return fill(element, children);
}

function searchBox(label, onChange) {
  const oninput = (event) => onChange(event.target.value.trim().toLowerCase());
  return el("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    spellcheck: "false",
    oninput,
  });
}

// `choices` are pairs of a text and a value.
function choiceBox(label, choices, onChange) {
  const onchange = (event) => onChange(choices[event.target.selectedIndex][1]);
  return el(
    "label",
    el("span.muted", label, " "),
    el(
      "select",
      { onchange },
      choices.map(([text]) => el("option", text)),
    ),
  );
}

// Gives a canvas the screen's resolution, clears it and returns a context that counts in CSS pixels.
function prepareCanvas(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  context.textBaseline = "middle";
  return context;
}

// Calls `draw` once the element has a width, and whenever that or the theme changes.
function keepDrawn(element, draw) {
  let width = 0;
  new ResizeObserver(() => {
    if (element.clientWidth === width) return;
    width = element.clientWidth;
    draw();
  }).observe(element.appendChild(el("div"))); // Without height, so that drawing cannot resize it.
  addEventListener("themechange", draw);
}

const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);
const greatest = (items, valueOf) =>
  items.reduce((best, item) => (valueOf(item) > valueOf(best) ? item : best));
const falling = (items, valueOf) => [...items].sort((a, b) => valueOf(b) - valueOf(a));
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
