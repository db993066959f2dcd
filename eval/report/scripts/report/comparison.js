// How a run's trees compare with the gold ones: in the list, and bracket by bracket.

// Lists what the search finds. `first` and `second` are the trees of the chosen runs.
const listScores = onChange((gold, first, second, metric, search, sort) => {
  byId("listing").classList.toggle("paired", Boolean(second));
  const entries = findSentences(gold, search).map((index) => {
    const [f1, other] = [first, second].map((run) => run && matchOf(run, metric, index)?.f1);
    const words = gold.words[index];
    const lead = other === undefined ? undefined : f1 - other;
    return { number: index + 1, length: words.length, f1, second: other, lead, words };
  });
  showList(entries, gold.words.length, sort);
});

// A tree for each run, under its name and score. The gold tree stands above each.
function drawComparison(gold, runs, metric, index) {
  const names = runs.map((each) => each.fileName).join("_and_");
  const figure = startFigure(index, `${names}_sentence_${index + 1}`);
  let hasCopies = false;
  for (const { label, trees } of runs) {
    const verdict = figure.appendChild(html("p", { class: "verdict" }));
    verdict.append(html("b", {}, label), `: ${verdictOf(matchOf(trees, metric, index), metric)}`);
    const [upper, lower] = [bracketsOf(gold, index, "gold"), bracketsOf(trees, index)];
    markBrackets(upper, lower, gold.words[index].length);
    hasCopies ||= [...upper, ...lower].some((each) => each.copies > 1);
    addTrees(figure, `Gold tree above, ${label} below`, gold, index, upper, lower);
  }
  const key = figure.appendChild(treeKey("Gold above, prediction below:"));
  if (hasCopies) key.append(html("li", {}, "×2: the tree has this bracket twice"));
}

function verdictOf(match, metric) {
  if (!match) return `${metric} leaves this sentence out.`;
  const counts = `${match.matched} of ${match.gold} gold brackets found`;
  return `F1 ${match.f1.toFixed(1)}. As ${metric} counts: ${counts}, among ${match.predicted} predicted.`;
}

// Gives each bracket one of the marks of `pens.py`.
function markBrackets(gold, predicted, length) {
  const crosses = (a, b) => a.start < b.start && b.start < a.end && a.end < b.end;
  const markOf = (each, theirs) => {
    if (each.end - each.start === 1 || each.end - each.start === length) return "trivial";
    if (theirs.some((other) => isSameSpan(each, other))) return "matched";
    if (theirs === predicted) return "missed";
    return theirs.some((o) => crosses(each, o) || crosses(o, each)) ? "crossing" : "extra";
  };
  for (const each of gold) each.mark = markOf(each, predicted);
  for (const each of predicted) each.mark = markOf(each, gold);
}

// The scorer's counts for a sentence, or null if the metric leaves it out.
function matchOf(run, metric, index) {
  const counts = run.matches[run.metrics[metric]][index];
  if (!counts) return null;
  const [matched, predicted, gold] = counts;
  const f1 = predicted + gold ? (200 * matched) / (predicted + gold) : 100;
  return { matched, predicted, gold, f1 };
}
