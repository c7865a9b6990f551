"use strict";
const byId = (id) => document.getElementById(id);
const [filters, search, cluster, effect] = ["filters", "search", "cluster", "effect"].map(byId);
const entries = [...document.querySelectorAll(".entry")];
const items = [...document.querySelectorAll("[data-clusters]")].map((element) => ({
  element,
  text: element.textContent.toLowerCase(),
  clusters: JSON.parse(element.dataset.clusters),
  effects: JSON.parse(element.dataset.effects),
}));
const visible = () => entries.filter((entry) => !entry.hidden);

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const { element, text, clusters, effects } of items) {
    element.hidden = !(
      words.every((word) => text.includes(word)) &&
      (!cluster.value || clusters.includes(cluster.value)) &&
      (!effect.value || effects.includes(effect.value))
    );
  }
  byId("shown").value = `${visible().length} of ${entries.length}`;
}

function toggleAll() {
  const open = visible().some((entry) => !entry.open);
  for (const entry of visible()) entry.open = open;
}

function toggleTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

function move(step) {
  const shown = visible();
  const at = shown.indexOf(document.activeElement.closest(".entry"));
  shown[Math.min(Math.max(at + step, 0), shown.length - 1)]?.querySelector("summary").focus();
}

const keys = { "/": () => search.focus(), j: () => move(1), k: () => move(-1), e: toggleAll, t: toggleTheme };

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") {
    filters.reset();
    if (filters.contains(event.target)) event.target.blur();
    filter();
  } else if (event.key === "Enter" && event.target === search) {
    event.preventDefault();
    move(1);
  } else if (Object.hasOwn(keys, event.key) && !event.target.matches("input, select")) {
    event.preventDefault();
    keys[event.key]();
  }
});
filters.addEventListener("input", filter);
filters.addEventListener("submit", (event) => event.preventDefault());
byId("expand").addEventListener("click", toggleAll);
byId("theme").addEventListener("click", toggleTheme);
filter();
