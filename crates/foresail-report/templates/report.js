const ROWS_AT_ONCE = 500;
const LEADING_CAUSES = 4;
const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const [filters, search, cluster, effect] = ["filters", "search", "cluster", "effect"].map(byId);

function make(tag, className, ...content) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...content);
  return element;
}

// Diffs. A line is its sign and its text, or a list of that and the lines that it stands for.

const signed = (line) => (typeof line === "string" ? line : line[0]);

/** `text`, with the whole words in which it differs from `other` marked. */
function marked(text, other, tag) {
  const isWord = (letter) => /[\p{L}\p{N}.\p{Surrogate}]/u.test(letter ?? "");
  const shortest = Math.min(text.length, other.length);
  let start = 0;
  let end = 0;
  while (start < shortest && text[start] === other[start]) start++;
  while (end < shortest - start && text.at(-end - 1) === other.at(-end - 1)) end++;
  while (start > 0 && isWord(text[start - 1])) start--;
  while (end > 0 && isWord(text.at(-end))) end--;
  return [text.slice(0, start), make(tag, "", text.slice(start, text.length - end)), text.slice(text.length - end)];
}

function cell(line, other, className) {
  if (line === undefined) return make("div", "gap");
  const text = signed(line).slice(1);
  const content = other === undefined ? [text] : marked(text, signed(other).slice(1), className);
  const element = make("div", className, ...content);
  if (typeof line !== "string") {
    const unfold = make("button", "stop unfold", line[1].length > 1 ? `Show ${line[1].length} lines` : "Show all of it");
    unfold.addEventListener("click", () => {
      element.replaceChildren(line[1].join("\n"));
      Object.assign(element, { tabIndex: -1 }).classList.add("stop");
      element.focus();
    });
    element.append(" ", unfold);
  }
  return element;
}

/** Each row as its old and its new line, or as one line that both sides have. */
function* rows(lines) {
  for (let at = 0; at < lines.length; ) {
    const run = (sign) => {
      const start = at;
      while (at < lines.length && signed(lines[at])[0] === sign) at++;
      return lines.slice(start, at);
    };
    for (const line of run(" ")) yield [line];
    const removed = run("-");
    const added = run("+");
    for (let row = 0; row < Math.max(removed.length, added.length); row++) yield [removed[row], added[row]];
  }
}

function fill(diff) {
  if (diff.firstChild) return;
  const pending = [...rows(LINES[diff.dataset.lines])];
  diff.classList.toggle("one-sided", pending.every((row) => row.length === 1 || row[0] === undefined) || pending.every((row) => row.length === 1 || row[1] === undefined));
  const more = make("button", "stop more");
  const next = () => {
    const cells = pending.splice(0, ROWS_AT_ONCE).flatMap((row) =>
      row.length === 1 ? cell(row[0], undefined, "same") : [cell(row[0], row[1], "del"), cell(row[1], row[0], "ins")],
    );
    more.before(...cells);
    more.textContent = `Show more of the ${pending.length} rows that follow`;
    more.hidden = pending.length === 0;
  };
  diff.append(more);
  more.addEventListener("click", next);
  next();
}

// Only what is near the window is filled, so opening everything costs no more than opening one.
const filler = new IntersectionObserver(
  (seen) => seen.filter((each) => each.isIntersecting).forEach((each) => fill(each.target)),
  { rootMargin: "1500px" },
);
function watch(box) {
  for (const diff of box.open ? all(".diff:empty", box) : []) {
    diff.style.setProperty("--rows", Math.min(LINES[diff.dataset.lines].length, ROWS_AT_ONCE));
    filler.observe(diff);
  }
}

// Searching. A release is found by its own text, and by that of its findings and its causes.

function item(element) {
  const { entries = "[]", clusters = "[]", effects = "[]", code } = element.dataset;
  const own = element.textContent;
  let text;
  const lines = () => all(".diff", element).map((diff) => LINES[diff.dataset.lines].flat(2).join("\n"));
  return {
    element,
    has: (word) => (text ??= [own, ...lines()].join("\n").toLowerCase()).includes(word),
    reached: JSON.parse(entries),
    clusters: JSON.parse(clusters),
    codes: code ? [code] : JSON.parse(effects),
    told: [],
  };
}

const entries = all(".entry").map(item);
const others = all(".cause, .alert, .common, .chart").map(item);
for (const other of others.filter(({ element }) => !element.matches(".common"))) {
  for (const at of other.reached) entries[at].told.push(other);
}
let narrowedTo;
let showsAllCauses = false;

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const passes = (one) =>
    words.every((word) => one.has(word) || one.told.some((other) => other.has(word))) &&
    (!cluster.value || one.clusters.includes(cluster.value)) &&
    (!effect.value || [one, ...one.told].some(({ codes }) => codes.includes(effect.value)));
  entries.forEach((entry, at) => (entry.element.hidden = !passes(entry) || narrowedTo?.has(at) === false));
  for (const other of others) {
    const isOtherRisk = effect.value && other.codes.length > 0 && !other.codes.includes(effect.value);
    const isFound = other.reached.length > 0 ? other.reached.some((at) => !entries[at].element.hidden) : passes(other) && !narrowedTo;
    other.element.hidden = Boolean(isOtherRisk) || !isFound;
  }
  const later = all(".cause:not([hidden])").slice(showsAllCauses ? Infinity : LEADING_CAUSES);
  for (const cause of later) cause.hidden = true;
  Object.assign(byId("more-causes") ?? {}, { hidden: later.length === 0, textContent: `Show ${later.length} more` });
  for (const section of all("section")) section.hidden = !section.querySelector(":is(li, details):not([hidden])");
  const shown = entries.filter((entry) => !entry.element.hidden).length;
  byId("shown").value = shown === entries.length ? "" : `${shown} of ${entries.length}`;
  byId("nothing").hidden = entries.length + others.length === 0 || all("section").some((section) => !section.hidden);
}

function clear() {
  filters.reset();
  narrowedTo = undefined;
  filter();
}

// Moving about.

function reveal() {
  const target = byId(location.hash.slice(1));
  if (!target) return;
  if (target.closest("[hidden]")) clear();
  const box = target.closest("details");
  if (box) box.open = true;
  if (target.nextElementSibling?.matches(".diff")) fill(target.nextElementSibling);
  if (box) watch(box);
  (target === box ? box.querySelector("summary") : target).focus();
  target.scrollIntoView();
}

function toggleAll() {
  const boxes = all("details:not([hidden])");
  const open = boxes.some((box) => !box.open);
  for (const box of boxes) box.open = open;
  byId("expand").textContent = open ? "Close all" : "Open all";
}

function toggleTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

function move(step) {
  const stops = all(".stop").filter((stop) => stop.checkVisibility());
  const at = stops.indexOf(document.activeElement.closest(".stop"));
  stops[Math.min(Math.max(at + step, 0), stops.length - 1)]?.focus();
}

const keys = {
  "/": () => search.focus(),
  c: () => cluster.focus(),
  r: () => effect.focus(),
  j: () => move(1),
  k: () => move(-1),
  e: toggleAll,
  t: toggleTheme,
};

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (key === "Escape") {
    if (filters.contains(target)) target.blur();
    clear();
  } else if (key === "Enter" && target === search) {
    event.preventDefault();
    move(1);
  } else if (key === "Enter" && target.matches("li, h3")) {
    (target.querySelector(".links a, a.tag:not(:first-child)") ?? target.querySelector("a"))?.click();
  } else if (Object.hasOwn(keys, key) && !target.matches("input, select")) {
    event.preventDefault();
    keys[key]();
  }
});
document.addEventListener("click", ({ target }) => {
  if (target.matches(".narrow")) {
    narrowedTo = new Set(others.find(({ element }) => element.contains(target)).reached);
    filter();
    document.querySelector(".entry:not([hidden]) summary").focus();
  } else if (target.closest("a")?.hash === location.hash) {
    reveal();
  }
});
document.addEventListener("toggle", (event) => watch(event.target), true);
addEventListener("hashchange", reveal);
filters.addEventListener("input", filter);
filters.addEventListener("submit", (event) => event.preventDefault());
byId("clear").addEventListener("click", clear);
byId("expand").addEventListener("click", toggleAll);
byId("theme").addEventListener("click", toggleTheme);
byId("more-causes")?.addEventListener("click", () => {
  showsAllCauses = true;
  filter();
  all(".cause:not([hidden])")[LEADING_CAUSES].focus();
});
all("details").forEach(watch);
filter();
reveal();
