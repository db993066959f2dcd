// Switches between views, and browses trees. Text from a corpus only ever goes into textContent.
"use strict";

const PAGE = 100;
const byId = (id) => document.getElementById(id);
const views = JSON.parse(byId("views").textContent);
const state = { sentences: [], listed: [], shown: PAGE, chosen: null, by: "number", sign: 1 };
const unpacked = new Map();

function element(name, attributes = {}, text = "") {
  const made = ["svg", "path", "text", "title", "g"].includes(name)
    ? document.createElementNS("http://www.w3.org/2000/svg", name)
    : document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.textContent = text;
  return made;
}

// Trees are stored as gzipped JSON in base 64, and unpacked when they are first asked for.
function unpack(id) {
  if (!unpacked.has(id)) {
    const bytes = Uint8Array.from(atob(byId(id).textContent), (each) => each.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    unpacked.set(id, new Response(stream).json());
  }
  return unpacked.get(id);
}

// A shape is a tree with a dot for each word: "((..).)". Brackets come in the order they open.
function brackets(shape, labels = []) {
  const all = [];
  const open = [];
  let position = 0;
  for (const symbol of shape) {
    if (symbol === "(") {
      const bracket = { start: position, children: [], label: labels[all.length] ?? "" };
      open.at(-1)?.children.push(bracket);
      open.push(bracket);
      all.push(bracket);
    } else if (symbol === ")") {
      open.pop().end = position;
    } else {
      open.at(-1)?.children.push({ word: position });
      position += 1;
    }
  }
  return all;
}

// Gives each bracket its kind, and returns the sentence's F1 as the macro score counts it.
function compare(gold, predicted, length) {
  const counts = (each) => each.end - each.start > 1 && each.end - each.start < length;
  const crosses = (a, b) => a.start < b.start && b.start < a.end && a.end < b.end;
  for (const each of gold) each.kind = counts(each) ? "missed" : "trivial";
  let matched = 0;
  for (const each of predicted) {
    const same = (other) => other.start === each.start && other.end === each.end;
    const partner = gold.find((other) => other.kind === "missed" && same(other));
    if (!counts(each)) {
      each.kind = "trivial";
    } else if (partner) {
      each.kind = partner.kind = "matched";
      matched += 1;
    } else {
      const isCrossing = gold.some((other) => crosses(each, other) || crosses(other, each));
      each.kind = isCrossing ? "crossing" : "extra";
    }
  }
  const [wanted, found] = [gold, predicted].map((tree) => tree.filter(counts).length);
  return { matched, wanted, found, f1: wanted + found ? (200 * matched) / (wanted + found) : 100 };
}

// The gold tree stands on the words, and the prediction hangs from them.
function draw({ words, tags, gold, predicted }) {
  const svg = element("svg", { role: "img", "aria-label": "Gold tree above, prediction below" });
  byId("drawing").replaceChildren(svg);
  const texts = words.map((word, index) => [
    svg.appendChild(element("text", { class: "word", y: 5 }, word)),
    svg.appendChild(element("text", { class: "tag", y: -14 }, tags[index])),
  ]);
  const widths = texts.map((pair) => Math.max(...pair.map((each) => each.getComputedTextLength())));
  let right = 8;
  const centres = widths.map((width) => (right += width + 14) - width / 2 - 7);
  texts.forEach((pair, index) => pair.forEach((each) => each.setAttribute("x", centres[index])));

  function drawTree(tree, side, base, direction) {
    const step = direction * (tree.some((each) => each.label) ? 22 : 13);
    const place = (each) => ("word" in each ? { x: centres[each.word], y: base } : each);
    for (const bracket of tree.toReversed()) {
      const children = bracket.children.map(place);
      const [first, last] = [children[0], children.at(-1)];
      bracket.x = (first.x + last.x) / 2;
      bracket.y = direction * Math.max(...children.map((each) => direction * each.y)) + step;
      const legs = children.map((each) => `M${each.x} ${each.y}V${bracket.y}`).join("");
      const group = svg.appendChild(element("g", { class: `${side} ${bracket.kind}` }));
      group.append(
        element("title", {}, words.slice(bracket.start, bracket.end).join(" ")),
        element("path", { class: "legs", d: legs }),
        element("path", { class: "bar", d: `M${first.x} ${bracket.y}H${last.x}` }),
      );
      if (bracket.label) {
        const y = bracket.y + (direction > 0 ? 12 : -5);
        group.append(element("text", { x: bracket.x + 4, y }, bracket.label));
      }
    }
  }
  drawTree(gold, "gold", -28, -1);
  drawTree(predicted, "predicted", 14, 1);
  const { x, y, width, height } = svg.getBBox();
  svg.setAttribute("viewBox", `${x - 12} ${y - 12} ${width + 24} ${height + 24}`);
  svg.setAttribute("width", width + 24);
  svg.setAttribute("height", height + 24);
}

function choose(number) {
  state.chosen = number;
  for (const row of byId("sentences").children) {
    row.setAttribute("aria-current", Number(row.dataset.number) === number);
  }
  const sentence = state.sentences[number - 1];
  if (!sentence) {
    byId("verdict").textContent = "";
    byId("drawing").replaceChildren();
    return;
  }
  const { f1, matched, wanted, found } = sentence;
  byId("verdict").textContent =
    `Sentence ${number}: F1 ${f1.toFixed(1)}. ` +
    `${matched} of ${wanted} gold brackets found, among ${found} predicted.`;
  draw(sentence);
}

function fold(text) {
  return text.normalize("NFKC").toLowerCase().replace(/\s+/g, " ");
}

function list() {
  const query = fold(byId("search").value).trim();
  // Japanese is typed without spaces between its words.
  const isUnspaced = /[^\x00-\u0e00]/.test(query);
  const squeeze = (text) => (isUnspaced ? text.replaceAll(" ", "") : text);
  const { by, sign } = state;
  state.listed = state.sentences
    .filter((each) => squeeze(each.text).includes(squeeze(query)))
    // Among equals the longest come first: the shortest score 0 or 100 too easily.
    .sort((a, b) => sign * (a[by] - b[by]) || b.length - a.length);
  for (const button of document.querySelectorAll("[data-sort]")) {
    const order = sign > 0 ? "ascending" : "descending";
    button.parentNode.setAttribute("aria-sort", button.dataset.sort === by ? order : "none");
  }
  const rows = state.listed.slice(0, state.shown).map(({ number, length, f1, words }) => {
    const row = element("tr", { "data-number": number, tabindex: 0 });
    const cells = [number, length, f1.toFixed(1), words.join(" ")];
    row.append(...cells.map((text) => element("td", {}, text)));
    return row;
  });
  byId("sentences").replaceChildren(...rows);
  byId("count").textContent = `${state.listed.length} of ${state.sentences.length} sentences`;
  byId("more").hidden = state.listed.length <= state.shown;
  const isListed = state.listed.some((each) => each.number === state.chosen);
  choose(isListed ? state.chosen : (state.listed[0]?.number ?? null));
}

function listAfresh() {
  Object.assign(state, { shown: PAGE, chosen: null });
  list();
  byId("listing").scrollTop = 0;
}

async function loadRun() {
  const id = byId("run").value;
  byId("trees").setAttribute("aria-busy", true);
  const ids = id ? [views[byId("view").value].gold, id] : [];
  const [test, run] = await Promise.all(ids.map(unpack));
  if (byId("run").value !== id) return; // Another was chosen meanwhile.
  state.sentences = (test?.words ?? []).map((words, index) => {
    const [gold, predicted] = [test, run].map((of) => brackets(of.shapes[index], of.labels[index]));
    const { length } = words;
    const facts = { number: index + 1, length, words, tags: test.tags[index], gold, predicted };
    return { ...facts, text: fold(words.join(" ")), ...compare(gold, predicted, length) };
  });
  list();
  byId("trees").setAttribute("aria-busy", false);
}

function showView() {
  const chosen = byId("view").value;
  for (const panel of document.querySelectorAll("[data-views]")) {
    panel.hidden = !panel.dataset.views.split(" ").includes(chosen);
  }
  const before = byId("run").selectedOptions[0]?.textContent;
  const options = views[chosen].runs.map(([label, id]) => element("option", { value: id }, label));
  byId("run").replaceChildren(...options);
  byId("run").selectedIndex = Math.max(0, options.findIndex((each) => each.textContent === before));
  return loadRun();
}

if (views.length) {
  byId("view").addEventListener("change", showView);
  byId("run").addEventListener("change", loadRun);
  byId("search").addEventListener("input", listAfresh);
  byId("more").addEventListener("click", () => {
    state.shown += PAGE;
    list();
  });
  for (const button of document.querySelectorAll("[data-sort]")) {
    button.addEventListener("click", () => {
      state.sign = state.by === button.dataset.sort ? -state.sign : 1;
      state.by = button.dataset.sort;
      listAfresh();
    });
  }
  byId("sentences").addEventListener("focusin", ({ target }) => {
    choose(Number(target.dataset.number));
  });
  byId("sentences").addEventListener("keydown", (event) => {
    const { previousSibling, nextSibling } = event.target;
    const next = { ArrowUp: previousSibling, ArrowDown: nextSibling }[event.key];
    if (next) event.preventDefault();
    next?.focus();
  });
  showView();
}
