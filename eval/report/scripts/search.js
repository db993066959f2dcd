// Finding a sentence as a person would type it: in any case, with or without its punctuation,
// without the treebank's null elements, and without the spaces that tokenising has put in.

const NULL_ELEMENT = /^(\*|\*.*\*(-\d+)?)$/;
const UNSPACED = "[\\p{scx=Han}\\p{scx=Hiragana}\\p{scx=Katakana}\\p{scx=Thai}\\p{scx=Lao}\\p{scx=Khmer}\\p{scx=Myanmar}]";
const SPACE_BESIDE_UNSPACED = new RegExp(` (?=${UNSPACED})|(?<=${UNSPACED}) `, "gu");
const TOKEN_EDGE = `(?:^|$|(?<= |${UNSPACED})|(?= |${UNSPACED}))`;

function isNullElement(token) {
  return NULL_ELEMENT.test(token);
}

function literal(text) {
  return text.normalize("NFKC").toLowerCase().replace(/\s+/g, " ").trim();
}

function lettersOf(text) {
  return literal(text)
    .split(" ")
    .filter((token) => !isNullElement(token))
    .join(" ")
    .replace(/-[lr][rcs]b-/g, " ")
    .replace(/\$ \$| (?=n['’]t\b)/g, "") // Treebanks split maður$ $inn, and do n't.
    .replace(/[^\p{L}\p{M}\p{N}]+/gu, " ")
    .replace(SPACE_BESIDE_UNSPACED, "")
    .trim();
}

// The indices of the sentences that hold the query, in the treebank's words or the prepared ones.
function findSentences(text, query) {
  const [exact, letters] = [literal(query), lettersOf(query)];
  if (!exact) return [...text.words.keys()];
  text.searchable ??= text.words.map((words, index) => ({
    exact: [words, text.prepared[index] ?? []].map((each) => literal(each.join(" "))).join("\n"),
    letters: lettersOf(words.join(" ")),
  }));
  // "cannot" finds "can not". Only whole tokens are joined, or "heat" would find "the attack".
  const joined = new RegExp(TOKEN_EDGE + [...letters.replaceAll(" ", "")].join(" ?") + TOKEN_EDGE, "u");
  const holds = (each) =>
    each.exact.includes(exact) || (letters && (each.letters.includes(letters) || joined.test(each.letters)));
  return [...text.words.keys()].filter((index) => holds(text.searchable[index]));
}
