// The page of a text's trees, which has no gold trees: the parser's confidence colours the brackets.

let text;

async function start() {
  text = await unpack("pack");
  const browse = (changes, options) => change({ ...changes, at: "" }, options);
  watchList(browse);
  on("phrases", "click", ({ dataset }) => {
    if (!dataset.phrase) return;
    browse({ search: dataset.phrase, sentence: dataset.sentence });
    byId("trees").scrollIntoView();
  });
  watchAddress();
}

const listSentences = onChange((search, sort) => {
  const entries = findSentences(text, search).map((index) => {
    const words = text.words[index];
    const known = (text.confidence[index] ?? []).filter((each) => each !== null);
    const confidence = known.length ? known.reduce((a, b) => a + b) / known.length : undefined;
    return { number: index + 1, length: words.length, confidence, words };
  });
  showList(entries, text.words.length, sort);
});

function show() {
  listSentences(state.search, state.sort);
  const index = chooseSentence(text.words.length);
  const brackets = bracketsOf(text, index);
  brackets.forEach((each, position) => {
    const percent = text.confidence[index]?.[position] ?? null;
    const band = Object.keys(DATA.bands).find((name) => percent !== null && percent >= DATA.bands[name]);
    each.mark = band ?? "plain";
    if (band) each.label = `${each.label} ${percent}`.trim();
  });
  const figure = startFigure(index, `sentence_${index + 1}`);
  addTrees(figure, `The tree of sentence ${index + 1}`, text, index, brackets);
  if (text.confidence.length) figure.append(treeKey("The parser's confidence, in percent:"));
  offerSaving(figure);
  byId("command").querySelector("code").textContent = `treebench draw . --sentence ${index + 1} --out tree.pdf`;
  byId("trees").setAttribute("aria-busy", false);
}
