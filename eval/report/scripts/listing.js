// The list of sentences. It is one stop for the Tab key, and the arrow keys move within it.
// A text has thousands of sentences, so only the rows near those in sight exist.

const ROW_HEIGHT = 26; // `trees.css` gives rows this height.
const ROWS_IN_SIGHT = 6;
const BLOCK = 30; // Three blocks of rows exist at a time.
let listed = [];

// Each of `entries` has a sentence's `words`, and a figure for each column's `data-sort`.
function showList(entries, total, sort) {
  const buttons = all("[data-sort]");
  const by = buttons.map((e) => e.dataset.sort).find((e) => e === sort.replace("-", "")) ?? "number";
  const sign = sort.startsWith("-") ? -1 : 1;
  const rank = (each) => (each[by] === undefined ? Number.MAX_VALUE : sign * each[by]);
  // Among equal scores the longest sentences come first, as short ones score 0 or 100 too easily.
  listed = entries.sort((a, b) => rank(a) - rank(b) || b.length - a.length);
  for (const button of buttons) {
    const order = sign > 0 ? "ascending" : "descending";
    button.parentNode.setAttribute("aria-sort", button.dataset.sort === by ? order : "none");
  }
  byId("count").textContent = `${listed.length} of ${total} sentences`;
  makeRows(listed, 0);
  byId("listing").scrollTop = 0;
}

const makeRows = onChange((entries, block) => {
  const body = byId("sentences");
  const first = Math.max(0, block - 1) * BLOCK;
  const near = entries.slice(first, first + 3 * BLOCK);
  body.style.setProperty("--above", `${first * ROW_HEIGHT}px`);
  body.style.setProperty("--below", `${(entries.length - first - near.length) * ROW_HEIGHT}px`);
  body.replaceChildren(...near.map(rowOf));
});

function rowOf(entry) {
  const row = html("tr", { "data-number": entry.number });
  for (const { dataset, parentNode } of all("[data-sort]")) {
    const figure = entry[dataset.sort]?.toFixed(dataset.decimals ?? 0) ?? "–";
    row.append(html("td", { class: parentNode.className }, figure));
  }
  row.append(html("td", { dir: "auto" }, entry.words.join(" ")));
  return row;
}

function showRowsInSight() {
  const body = byId("sentences");
  const hadFocus = body.contains(document.activeElement);
  makeRows(listed, Math.floor(byId("listing").scrollTop / ROW_HEIGHT / BLOCK));
  const rows = [...body.children];
  const current = rows.find((row) => row.dataset.number === state.sentence);
  const stop = current ?? rows[0];
  for (const row of rows) {
    row.ariaCurrent = row === current ? "true" : null;
    row.tabIndex = row === stop ? 0 : -1;
  }
  if (hadFocus) stop?.focus({ preventScroll: true });
}

function placeInList(number) {
  return listed.findIndex((each) => each.number === number);
}

// Settles which of `total` sentences is shown, marks it in the list, and returns its index.
// `unknown` lists the other things that the address names and the page lacks.
function chooseSentence(total, unknown = []) {
  const asked = Number(state.sentence);
  const exists = Number.isInteger(asked) && asked >= 1 && asked <= total;
  showUnknown(state.sentence && !exists ? [...unknown, `sentence ${state.sentence}`] : unknown);
  // The chosen sentence stays, unless the search finds only others.
  const stays = exists && (placeInList(asked) >= 0 || !listed.length);
  const number = stays ? asked : (listed[0]?.number ?? 1);
  state.sentence = String(number);
  if (document.activeElement !== byId("sentence")) byId("sentence").value = number;
  byId("sentence").max = total;
  if (byId("search").value !== state.search) byId("search").value = state.search;
  byId("fit").checked = state.fit !== "no";
  byId("trees").classList.toggle("fitted", state.fit !== "no");

  // Only the list scrolls, and not the page.
  const listing = byId("listing");
  const highest = placeInList(number) * ROW_HEIGHT;
  const lowest = highest + ROW_HEIGHT + byId("sentences").offsetTop - listing.clientHeight;
  listing.scrollTop = Math.max(lowest, Math.min(highest, listing.scrollTop));
  showRowsInSight();
  return number - 1;
}

// `browse` is called with the same arguments as `change`.
function watchList(browse) {
  on("listing", "scroll", showRowsInSight);
  on("fit", "change", ({ checked }) => browse({ fit: checked ? "yes" : "no" }));
  on("search", "input", ({ value }) => browse({ search: value }, { gesture: "search" }));
  on("sentence", "input", ({ value }) => {
    const search = placeInList(Number(value)) < 0 ? "" : state.search;
    if (value) browse({ sentence: value, search }, { gesture: "number" });
  });
  on("sentences", "click", (target) => {
    const row = target.closest("tr");
    if (row) browse({ sentence: row.dataset.number });
  });
  on("sentences", "keyup", () => writeAddress("replaceState"));
  byId("sentences").addEventListener("keydown", (event) => {
    const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -ROWS_IN_SIGHT, PageDown: ROWS_IN_SIGHT };
    const step = { ...steps, Home: -Infinity, End: Infinity }[event.key];
    if (!step || event.altKey) return;
    event.preventDefault();
    const place = placeInList(Number(state.sentence)) + step;
    const { number } = listed[Math.max(0, Math.min(listed.length - 1, place))];
    browse({ sentence: String(number) }, { gesture: "keys", isHurried: event.repeat });
  });
  for (const button of all("[data-sort]")) {
    const by = button.dataset.sort;
    button.onclick = () => browse({ sort: state.sort === by ? `-${by}` : by, sentence: "" });
  }
}
