// The view, metric and runs that the address names, or else the defaults.

function chosenView() {
  return DATA.views.find((each) => each.key === state.view) ?? DATA.views[DATA.opening];
}

function chosenMetric() {
  return DATA.metrics.includes(state.metric) ? state.metric : chosenView().metric;
}

// The one or two chosen runs, which always belong to the chosen view.
function chosenRuns() {
  const { runs } = chosenView();
  const [first, second] = [state.run, state.other].map((key) => runs.find((e) => e.key === key));
  return second ? [first ?? runs[0], second] : [first ?? runs[0]];
}

function unknownChoices() {
  const view = chosenView();
  const runs = view.runs.map((each) => each.key);
  const known = { view: [view.key], metric: DATA.metrics, run: runs, other: runs };
  return Object.entries(known)
    .filter(([key, values]) => state[key] && !values.includes(state[key]))
    .map(([key]) => `${key === "other" ? "run" : key} “${state[key]}”`);
}
