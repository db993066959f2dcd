// A view's analysis and training, for the chosen rows and metric.

const showPanels = onChange((view) => {
  for (const section of ["analysis", "training"]) {
    const template = byId(`${section}-${DATA.views.indexOf(view)}`);
    const panel = byId(section).querySelector(".panel");
    panel.replaceChildren(template.content.cloneNode(true));
    all("figure", panel).forEach((figure) => offerSaving(figure, view));
  }
  for (const title of all(".view-title")) title.textContent = view.title;
});

// A row that the reader has ticked or unticked stays so in every view. Other rows follow `state.rows`.
function chosenRows(view) {
  const shown = { all: view.rows, none: [] }[state.rows] ?? view.usualRows;
  const isChosen = (key) => state.ticked.includes(key) || shown.includes(key);
  const here = view.rows.filter((key) => isChosen(key) && !state.unticked.includes(key));
  // The reader has picked a few rows elsewhere, and this view has none of them.
  const isForeign = state.rows === "none" && state.ticked.length && !here.length;
  return isForeign ? view.usualRows.filter((key) => !state.unticked.includes(key)) : here;
}

function showRows(view, metric) {
  const chosen = chosenRows(view);
  const isChosen = (row) => chosen.includes(view.rows[row]);
  for (const box of all("#rows input")) box.checked = isChosen(box.value);
  byId("row-count").textContent = `${chosen.length} of ${view.rows.length}`;
  for (const each of all(".panel :is([data-rows], [data-metric])")) {
    const hasRow = each.dataset.rows?.split(" ").some(isChosen) ?? true;
    each.toggleAttribute("hidden", !hasRow || (each.dataset.metric ?? metric) !== metric);
  }
}

// `choose` is called with the changes to `state`.
function watchRows(choose) {
  on("analysis", "change", ({ value, checked }) => {
    const view = chosenView();
    const key = view.rows[value];
    const others = (keys) => keys.filter((each) => each !== key);
    const inSight = state.rows === "none" ? chosenRows(view) : [];
    const ticked = others([...new Set([...state.ticked, ...inSight])]);
    const unticked = others(state.unticked);
    (checked ? ticked : unticked).push(key);
    choose({ ticked, unticked });
  });
  on("analysis", "click", ({ dataset }) => {
    if (dataset.choose) choose({ rows: dataset.choose, ticked: [], unticked: [] });
  });
  // Pointing at a name in a key picks its line out.
  document.addEventListener("pointerover", ({ target }) => {
    for (const each of all(".dimmed")) each.classList.remove("dimmed");
    const entry = target.closest(".key [data-rows]");
    for (const each of entry ? all("g[data-rows]", entry.closest("figure")) : []) {
      each.classList.toggle("dimmed", each.dataset.rows !== entry.dataset.rows);
    }
  });
}
