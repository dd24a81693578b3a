// Light or dark: as the system is, until the reader chooses the other.

const STORED = "spantap.theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const ofSystem = () => (system.matches ? "dark" : "light");

function apply() {
  document.documentElement.dataset.theme = localStorage.getItem(STORED) ?? ofSystem();
  dispatchEvent(new Event("themechange"));
}

export function toggleTheme() {
  const next = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  if (next === ofSystem()) localStorage.removeItem(STORED);
  else localStorage.setItem(STORED, next);
  apply();
}

system.addEventListener("change", apply);
apply();
