// What the reader has chosen. It lives in the page's address, so that it survives a reload, Back,
// and being sent to someone else. The menus only show it: nothing is ever read back from them.
// Each page defines `show`, which draws what `state` says.

const UNCHOSEN = {
  view: "",
  metric: "",
  rows: "usual", // Or "all" or "none". The next two lists are exceptions to it.
  ticked: [],
  unticked: [],
  difference: "yes",
  paper: "no",
  run: "",
  other: "",
  search: "",
  sort: "number", // With a "-" before it, descending.
  sentence: "",
  fit: "yes",
  at: "", // The section to scroll to.
};
const state = { ...UNCHOSEN };
let latestGesture = null;

function watchAddress() {
  addEventListener("hashchange", () => followAddress({ scroll: true }));
  // After a reload or Back, the browser returns to where the reader was.
  followAddress({ scroll: performance.getEntriesByType("navigation")[0]?.type === "navigate" });
}

async function followAddress({ scroll }) {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const [key, unchosen] of Object.entries(UNCHOSEN)) {
    state[key] = Array.isArray(unchosen) ? given.getAll(key) : (given.get(key) ?? unchosen);
  }
  latestGesture = null;
  byId("sentence")?.blur(); // `show` leaves this box alone while it has the focus.
  await show();
  if (scroll && state.at) byId(state.at)?.scrollIntoView();
}

// Back undoes one change. Changes in a row that name the same `gesture`, such as the letters of
// a search, count as one. `isHurried` leaves the address alone, as browsers limit its changes.
async function change(changes, { gesture = null, isHurried = false } = {}) {
  Object.assign(state, changes);
  if (!gesture || gesture !== latestGesture) writeAddress("pushState");
  latestGesture = gesture;
  await show();
  if (!isHurried) writeAddress("replaceState");
}

function writeAddress(method) {
  const address = new URLSearchParams();
  for (const [key, value] of Object.entries(state)) {
    if (value !== UNCHOSEN[key]) for (const each of [value].flat()) address.append(key, each);
  }
  const hash = `#${address}`;
  if (hash !== location.hash) history[method](null, "", hash);
}

// Says what the address names and the page lacks, as when the page has been written again.
function showUnknown(choices) {
  byId("notice").textContent = `There is no ${choices.join(" and no ")} here.`;
  byId("notice").hidden = !choices.length;
}
