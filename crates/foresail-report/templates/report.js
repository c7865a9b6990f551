const ROWS_AT_ONCE = 500;
const LEADING_CAUSES = 4;
/** A search opens what it finds, up to this many. */
const FEW = 8;

/** @type {(selector: string, within?: ParentNode) => HTMLElement[]} */
const all = (selector, within = document) => Array.from(within.querySelectorAll(selector));
/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const filters = /** @type {HTMLFormElement} */ (byId("filters"));
const [search, cluster, effect] = /** @type {HTMLInputElement[]} */ (["search", "cluster", "effect"].map(byId));

/** @type {(tag: string, className: string, ...content: (Node | string)[]) => HTMLElement} */
function make(tag, className, ...content) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...content);
  return element;
}

/** @param {HTMLElement} element */
function land(element) {
  element.tabIndex = -1;
  element.focus();
}

// Diffs.

/** @param {Line} line */
const signed = (line) => (typeof line === "string" ? line : line[0]);
/** @param {HTMLElement} diff */
const linesOf = (diff) => LINES[Number(diff.dataset.lines)];

/**
 * `text`, with the whole words in which it differs from `other` marked.
 * @type {(text: string, other: string, tag: string) => (Node | string)[]}
 */
function marked(text, other, tag) {
  if (text === other) return [text];
  const isWord = (letter = "") => /[\p{L}\p{N}.\p{Surrogate}]/u.test(letter);
  const shortest = Math.min(text.length, other.length);
  let start = 0;
  let end = 0;
  while (start < shortest && text[start] === other[start]) start++;
  while (end < shortest - start && text.at(-end - 1) === other.at(-end - 1)) end++;
  while (start > 0 && isWord(text[start - 1])) start--;
  while (end > 0 && isWord(text.at(-end))) end--;
  const before = text.slice(0, start);
  // Lines that begin differently are seldom two versions of one.
  if (!before.trim()) return [text];
  return [before, make(tag, "", text.slice(start, text.length - end)), text.slice(text.length - end)];
}

/** @type {(line: Line, className: string, other?: Line) => HTMLElement} */
function cell(line, className, other) {
  const text = signed(line).slice(1);
  const content = other === undefined ? [text] : marked(text, signed(other).slice(1), className);
  const element = make("div", className, ...content);
  if (typeof line !== "string") {
    const [, whole] = line;
    const unfold = make("button", "stop unfold", whole.length > 1 ? `Show ${whole.length} lines` : "Show all of it");
    unfold.addEventListener("click", () => {
      element.replaceChildren(whole.join("\n"));
      land(element);
      highlight();
    });
    element.append(" ", unfold);
  }
  return element;
}

/**
 * @param {Line[]} lines
 * @returns {Generator<Run>}
 */
function* runs(lines) {
  let at = 0;
  /** @param {string} sign */
  const take = (sign) => {
    const start = at;
    while (at < lines.length && signed(lines[at])[0] === sign) at++;
    return lines.slice(start, at);
  };
  while (at < lines.length) {
    for (const same of take(" ")) yield { same };
    const [removed, added] = [take("-"), take("+")];
    for (let row = 0; row < Math.max(removed.length, added.length); row += ROWS_AT_ONCE) {
      yield { removed: removed.slice(row, row + ROWS_AT_ONCE), added: added.slice(row, row + ROWS_AT_ONCE) };
    }
  }
}

/** @param {Run} run */
const height = (run) => ("same" in run ? 1 : Math.max(run.removed.length, run.added.length));

/** @param {Run} run */
function drawn(run) {
  if ("same" in run) return cell(run.same, "same");
  const removed = run.removed.map((line, row) => cell(line, "del", run.added[row]));
  const added = run.added.map((line, row) => cell(line, "ins", run.removed[row]));
  return make("div", "pair", ...removed, ...added);
}

/** @param {HTMLElement} diff */
function fill(diff) {
  if (diff.firstChild) return;
  const lines = linesOf(diff);
  const signs = new Set(lines.map((line) => signed(line)[0]));
  diff.classList.toggle("one-sided", !signs.has("-") || !signs.has("+"));
  const pending = [...runs(lines)];
  let left = pending.reduce((rows, run) => rows + height(run), 0);
  const more = make("button", "stop more");
  const next = () => {
    const goal = Math.max(left - ROWS_AT_ONCE, 0);
    let count = 0;
    while (left > goal) left -= height(pending[count++]);
    const rows = pending.splice(0, count).map(drawn);
    more.before(...rows);
    more.textContent = `Show more of the ${left} rows that follow`;
    more.hidden = left === 0;
    return rows;
  };
  diff.append(more);
  more.addEventListener("click", () => {
    land(next()[0]);
    highlight();
  });
  next();
}

// Only what is near the window is filled, so opening everything costs no more than opening one.
const filler = new IntersectionObserver(
  (seen) => {
    for (const { isIntersecting, target } of seen) if (isIntersecting) fill(/** @type {HTMLElement} */ (target));
    highlight();
  },
  { rootMargin: "1500px" },
);

/** @param {HTMLElement} box */
function watch(box) {
  for (const diff of box.matches("[open]") ? all(".diff:empty", box) : []) {
    diff.style.setProperty("--rows", String(Math.min(linesOf(diff).length, ROWS_AT_ONCE)));
    filler.observe(diff);
  }
}

// Searching. A release is found by its own text, and by that of its findings and its causes.

/** @type {(element: HTMLElement, entries: Item[]) => Item} */
function item(element, entries) {
  const { entries: reached = "[]", clusters = "[]", effects = "[]", code } = element.dataset;
  const lines = () => all(".diff", element).map((diff) => linesOf(diff).flat(2).join("\n"));
  const own = element.textContent;
  let text = "";
  return {
    element,
    has(word) {
      text ||= [own, ...lines()].join("\n").toLowerCase();
      return text.includes(word);
    },
    reached: JSON.parse(reached).map((/** @type {number} */ at) => entries[at]),
    told: [],
    clusters: JSON.parse(clusters),
    codes: code ? [code] : JSON.parse(effects),
  };
}

const entries = all(".entry").map((element) => item(element, []));
const others = all(".cause, .alert, .common, .chart").map((element) => item(element, entries));
for (const other of others.filter(({ element }) => !element.matches(".common"))) {
  for (const entry of other.reached) entry.told.push(other);
}
/** @type {Set<Item> | undefined} */
let narrowedTo;
/** @type {HTMLElement[]} */
let openedBySearch = [];
let showsAllCauses = false;

const words = () => search.value.toLowerCase().match(/\S+/g) ?? [];

/** @param {string} word */
function finds(word) {
  /** @param {Item} entry */
  const isNamed = ({ element }) => element.querySelector("b")?.textContent.toLowerCase().includes(word);
  // A finding names some of its releases, and such a name must not find the rest.
  const telling = new Set(others.filter((other) => other.has(word) && !other.reached.some(isNamed)));
  return (/** @type {Item} */ one) => one.told.some((other) => telling.has(other)) || one.has(word);
}

function filter() {
  const tests = words().map(finds);
  /** @param {Item} one */
  const isInCluster = ({ clusters }) => !cluster.value || clusters.length === 0 || clusters.includes(cluster.value);
  /** @param {Item} one */
  const passes = (one) =>
    tests.every((test) => test(one)) &&
    isInCluster(one) &&
    (!effect.value || [one, ...one.told].some(({ codes }) => codes.includes(effect.value))) &&
    (!narrowedTo || narrowedTo.has(one));
  const shown = new Set(entries.filter(passes));
  for (const entry of entries) entry.element.toggleAttribute("hidden", !shown.has(entry));
  for (const other of others) {
    const isOtherRisk = effect.value !== "" && other.codes.length > 0 && !other.codes.includes(effect.value);
    const isFound = other.reached.length > 0 ? other.reached.some((entry) => shown.has(entry)) : passes(other);
    other.element.hidden = isOtherRisk || !isFound || !isInCluster(other);
  }
  const later = all(".cause:not([hidden])").slice(showsAllCauses ? Infinity : LEADING_CAUSES);
  for (const cause of later) cause.hidden = true;
  Object.assign(byId("more-causes") ?? {}, { hidden: later.length === 0, textContent: `Show ${later.length} more` });
  for (const section of all("section")) section.hidden = !section.querySelector(":is(li, details):not([hidden])");

  for (const box of openedBySearch) box.removeAttribute("open");
  openedBySearch = tests.length > 0 && shown.size <= FEW ? all(":is(.entry, .chart):not([hidden], [open])") : [];
  for (const box of openedBySearch) box.setAttribute("open", "");

  const isFiltered = Boolean(tests.length > 0 || cluster.value || effect.value || narrowedTo);
  byId("shown").textContent = isFiltered && shown.size > 0 ? `${shown.size} of ${entries.length}` : "";
  byId("clear").hidden = !isFiltered;
  byId("nothing").hidden = !isFiltered || all("section").some((section) => !section.hidden);
  highlight();
}

/** Marks the words of the search in what is open. */
function highlight() {
  const wanted = words();
  if (!CSS.highlights) return;
  const found = new Highlight();
  for (const part of wanted.length > 0 ? all("li:not([hidden]), .box[open]:not([hidden])").slice(0, 100) : []) {
    const walker = document.createTreeWalker(part, NodeFilter.SHOW_TEXT);
    for (let node = walker.nextNode(); node && found.size < 2000; node = walker.nextNode()) {
      const text = (node.textContent ?? "").toLowerCase();
      for (const word of wanted) {
        for (let at = text.indexOf(word); at >= 0; at = text.indexOf(word, at + word.length)) {
          const range = { startContainer: node, startOffset: at, endContainer: node, endOffset: at + word.length };
          found.add(new StaticRange(range));
        }
      }
    }
  }
  CSS.highlights.set("found", found);
}

function clear() {
  filters.reset();
  narrowedTo = undefined;
  filter();
}

// Moving about.

function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  if (!target) return;
  if (target.closest("[hidden]")) clear();
  const box = target.closest("details");
  if (box) {
    box.open = true;
    // A diff's height is only a guess until it is filled, and the target would move.
    const diffs = all(".diff", box);
    const own = diffs.findIndex((diff) => diff.previousElementSibling === target);
    diffs.slice(Math.max(own - 1, 0), own + 1).forEach(fill);
    watch(box);
  }
  (target === box ? all("summary", box)[0] : target).focus();
  target.scrollIntoView();
}

function toggleAll() {
  const boxes = all("details:not([hidden])");
  const open = boxes.some((box) => !box.matches("[open]"));
  for (const box of boxes) box.toggleAttribute("open", open);
  openedBySearch = [];
  byId("expand").textContent = open ? "Close all" : "Open all";
}

function toggleTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

/**
 * Goes on from the focus, or from the top of the window if nothing has it.
 * @param {1 | -1} step
 */
function move(step) {
  const focus = document.activeElement ?? document.body;
  const from = focus.closest(".stop") ?? focus;
  const side = step > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  /** @param {HTMLElement} stop */
  const isBeyond = (stop) =>
    from === document.body ? stop.getBoundingClientRect().top * step > 0 : from.compareDocumentPosition(stop) & side;
  const stops = all(".stop");
  if (step < 0) stops.reverse();
  const after = stops.slice(stops.indexOf(/** @type {HTMLElement} */ (from)) + 1);
  after.find((stop) => stop.checkVisibility() && isBeyond(stop))?.focus();
}

/** @type {Record<string, () => void>} */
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
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || !(target instanceof HTMLElement)) return;
  const isField = target.matches("input, select");
  if (key === "Escape") {
    if (filters.contains(target)) target.blur();
    clear();
  } else if (key === "Enter" && isField) {
    event.preventDefault();
    move(1);
  } else if (key === "Enter" && target.matches("li, h3")) {
    (all(".links a, h3 > a.tag", target)[0] ?? all("a", target)[0])?.click();
  } else if (Object.hasOwn(keys, key) && !isField) {
    event.preventDefault();
    keys[key]();
  }
});
document.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLElement)) return;
  if (target.matches(".narrow")) {
    filters.reset();
    narrowedTo = new Set(others.find(({ element }) => element.contains(target))?.reached);
    filter();
    const [first] = all(".entry:not([hidden]) summary");
    first.focus();
    first.closest("section")?.scrollIntoView();
  } else if (target.closest("a")?.hash === location.hash) {
    reveal();
  }
});
document.addEventListener("toggle", (event) => watch(/** @type {HTMLElement} */ (event.target)), true);
addEventListener("hashchange", reveal);
filters.addEventListener("input", () => {
  filter();
  // The bar stays in view, but what it finds begins at the top.
  scrollTo(0, 0);
});
filters.addEventListener("submit", (event) => event.preventDefault());
byId("clear").addEventListener("click", clear);
byId("expand").addEventListener("click", toggleAll);
byId("theme").addEventListener("click", toggleTheme);
byId("more-causes")?.addEventListener("click", () => {
  showsAllCauses = true;
  filter();
  all(".cause:not([hidden])")[LEADING_CAUSES].focus();
});
all("details[open]").forEach(watch);
filter();
// The browser follows the fragment itself while it loads, and that takes the focus from a summary.
addEventListener("load", () => requestAnimationFrame(reveal));
