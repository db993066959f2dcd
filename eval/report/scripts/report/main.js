// The report: shows what `state` says, and turns the reader's actions into changes of it.

const PUBLISHED_BOXES = ["difference", "paper"];
let latestShowing = 0;

function start() {
  watchPrinting();
  all("#tuning figure").forEach((figure) => offerSaving(figure));
  for (const key of PUBLISHED_BOXES) {
    on(`with-${key}`, "change", ({ checked }) => change({ [key]: checked ? "yes" : "no", at: "scores" }));
  }
  if (DATA.views.length) {
    fillMenu("view", DATA.views.map(({ key, title }) => ({ key, label: title })));
    fillMenu("metric", DATA.metrics.map((key) => ({ key, label: key })));
    watchControls();
  }
  watchAddress();
}

// Calls `change`, and also writes the view and runs in sight into the address, in place of unknown ones.
function choose(changes, options) {
  const [first, second] = chosenRuns();
  const metric = DATA.metrics.includes(state.metric) ? state.metric : "";
  const inSight = { view: chosenView().key, metric, run: first.key, other: second?.key ?? "" };
  change({ ...inSight, ...changes }, options);
}

function chooseView(key) {
  const view = DATA.views.find((each) => each.key === key);
  const kept = (run) => (view.runs.some((each) => each.key === run?.key) ? run.key : "");
  const [first, second] = chosenRuns();
  const sentence = view.gold === chosenView().gold ? state.sentence : "";
  choose({ view: key, run: kept(first), other: kept(second), sentence });
}

function watchControls() {
  const browse = (changes, options) => choose({ ...changes, at: "trees" }, options);
  on("view", "change", ({ value }) => chooseView(value));
  on("metric", "change", ({ value }) => choose({ metric: value }));
  on("run", "change", ({ value }) => browse({ run: value }));
  on("other", "change", ({ value }) => browse({ other: value }));
  watchList(browse);
  watchRows((changes) => choose({ ...changes, at: "analysis" }, { gesture: "rows" }));
  for (const link of all("nav a")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      const section = byId(link.hash.slice(1));
      choose({ at: section.id });
      section.scrollIntoView();
      section.focus({ preventScroll: true });
    });
  }
}

function fillMenu(id, choices) {
  byId(id).replaceChildren(...choices.map(({ key, label }) => html("option", { value: key }, label)));
}

const fillRunMenus = onChange((view) => {
  fillMenu("run", view.runs);
  fillMenu("other", [{ key: "", label: "no second run" }, ...view.runs]);
});

async function show() {
  for (const key of PUBLISHED_BOXES) {
    if (byId(`with-${key}`)) byId(`with-${key}`).checked = state[key] === "yes";
  }
  if (!DATA.views.length) return;
  const showing = ++latestShowing;
  const [view, metric, runs] = [chosenView(), chosenMetric(), chosenRuns()];
  byId("trees").setAttribute("aria-busy", true);
  showPanels(view);
  showRows(view, metric);
  showMenus(view, metric, runs);
  const [gold, ...trees] = await Promise.all([view.gold, ...runs.map((e) => e.pack)].map(unpack));
  if (showing !== latestShowing) return; // Something else was chosen meanwhile.

  listScores(gold, trees[0], trees[1], metric, state.search, state.sort);
  const index = chooseSentence(gold.words.length, unknownChoices());
  drawComparison(gold, runs.map((run, n) => ({ ...run, trees: trees[n] })), metric, index);
  offerSaving(byId("drawing"), view);
  const command = `treebench draw ${runs[0].drawArguments} --sentence ${index + 1} --out tree.pdf`;
  byId("command").querySelector("code").textContent = command;
  byId("trees").setAttribute("aria-busy", false);
}

function showMenus(view, metric, [first, second]) {
  fillRunMenus(view);
  const values = { view: view.key, metric, run: first.key, other: second?.key ?? "" };
  for (const [id, value] of Object.entries(values)) {
    if (byId(id).value !== value) byId(id).value = value;
  }
  byId("no-forms").hidden = view.hasForms;
}
