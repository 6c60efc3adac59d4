// Light or dark: as the system is, until the reader chooses.

function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  dispatchEvent(new Event("themechange"));
}

function themeButton() {
  const onclick = () => setTheme(document.documentElement.dataset.theme !== "dark");
  return el("button", { id: "theme", onclick }, "Light or dark");
}

// One of the colours of style.css, as #rrggbb.
const themeColor = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
systemIsDark.addEventListener("change", () => setTheme(systemIsDark.matches));
setTheme(systemIsDark.matches);
