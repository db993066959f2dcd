// Drawing a sentence's trees.
// `eval/figures/layout.py` draws in the same way, in points. Here lengths are in pixels.

const PIXELS_PER_POINT = 1.5;
const SIZES = { word: 15, label: 11, tag: 10 };
const WORD_GAP = 13;
const LEVEL_STEP = 11;
const LABEL_HEIGHT = 15;
const SHORTEST_BAR = 9;
const SMALLEST_SCALE = 0.75; // A tree that is fitted to the width must stay readable.

// Empties the figure for a sentence's trees. `name` is the file name under which it is saved.
function startFigure(index, name) {
  const figure = byId("drawing");
  figure.replaceChildren(html("figcaption"));
  figure.firstChild.append(html("b", {}, `Sentence ${index + 1}`));
  figure.dataset.name = name;
  return figure;
}

// Adds a box that scrolls, with `upper` standing on the words and `lower` hanging from them.
function addTrees(figure, description, text, index, upper, lower = []) {
  const box = figure.appendChild(html("div", { class: "tree scroll", tabindex: 0 }));
  const canvas = box.appendChild(svg("svg", { role: "img", "aria-label": description }));
  const isRightToLeft = text.rightToLeft.includes(index);
  drawTrees(canvas, text.words[index], text.tags[index], upper, lower, isRightToLeft);
  // A large tree opens at its first word.
  const [word, frame] = [canvas.querySelector(".word"), box].map((e) => e.getBoundingClientRect());
  box.scrollTo(isRightToLeft ? box.scrollWidth : 0, word.y - frame.y - frame.height / 2);
}

function drawTrees(canvas, words, tags, upper, lower, isRightToLeft) {
  const write = (text, kind, fill, y, parent = canvas) => {
    const attributes = { class: kind, "font-size": SIZES[kind], "text-anchor": "middle", fill, y };
    return parent.appendChild(svg("text", attributes, text));
  };
  const { ink, soft } = DATA.colours;
  const columns = words.map((word, index) => [
    write(word, "word", isNullElement(word) ? soft : ink, 0),
    ...(tags ? [write(tags[index], "tag", soft, -18)] : []),
  ]);
  for (const each of [...upper, ...lower]) {
    each.group = canvas.appendChild(svg("g", { class: `${each.side} ${each.mark}` }));
    each.group.append(svg("title", {}, words.slice(each.start, each.end).join(" ")));
    const label = each.copies > 1 ? `${each.label} ×${each.copies}`.trim() : each.label;
    if (label) each.text = write(label, "label", DATA.marks[each.mark].colour, 0, each.group);
  }
  const widths = columns.map((pair) => Math.max(...pair.map((e) => e.getComputedTextLength())));
  for (const { start, end, text } of [...upper, ...lower]) {
    const share = (text?.getComputedTextLength() ?? 0) / (end - start);
    for (let word = start; word < end; word++) widths[word] = Math.max(widths[word], share);
  }
  let right = 0;
  const offsets = widths.map((width) => (right += width + WORD_GAP) - WORD_GAP - width / 2);
  const centres = isRightToLeft ? offsets.map((x) => -x) : offsets;
  columns.forEach((pair, index) => pair.forEach((each) => each.setAttribute("x", centres[index])));
  drawBrackets(upper, centres, tags ? -30 : -17, -1);
  drawBrackets(lower, centres, 8, 1);
  const box = canvas.getBBox();
  const [width, height] = [box.width + 16, box.height + 16];
  canvas.setAttribute("viewBox", `${box.x - 8} ${box.y - 8} ${width} ${height}`);
  canvas.setAttribute("width", width);
  canvas.setAttribute("height", height);
  canvas.style.setProperty("--narrowest", `${width * SMALLEST_SCALE}px`);
}

function drawBrackets(tree, centres, base, direction) {
  // Each subtree drawn so far is kept under its first word, with its height above the words.
  const tops = centres.map((x, start) => ({ end: start + 1, x, height: 0 }));
  for (const { start, end, mark, group, text } of tree.toReversed()) {
    const children = [tops[start]];
    while (children.at(-1).end < end) children.push(tops[children.at(-1).end]);
    const [first, last] = [children[0].x, children.at(-1).x];
    const x = (first + last) / 2;
    const height = Math.max(...children.map((each) => each.height)) + LEVEL_STEP;
    const y = base + direction * height;
    const legs = children.map((each) => `M${each.x} ${base + direction * each.height}V${y}`);
    const length = Math.max(Math.abs(last - first), SHORTEST_BAR);
    group.append(
      svg("path", { d: legs.join(""), stroke: DATA.colours.faint }),
      svg("path", { d: `M${x - length / 2} ${y}h${length}`, ...strokeOf(DATA.marks[mark]) }),
    );
    text?.setAttribute("x", x);
    text?.setAttribute("y", y + (direction > 0 ? 13 : -5));
    tops[start] = { end, x, height: height + (text ? LABEL_HEIGHT : 0) };
  }
}

function strokeOf({ colour, width, dashes }) {
  return {
    stroke: colour,
    "stroke-width": width * PIXELS_PER_POINT,
    "stroke-dasharray": dashes.map((length) => length * PIXELS_PER_POINT).join(" ") || "none",
  };
}

function treeKey(heading) {
  const key = html("ul", { class: "key" });
  key.append(html("li", {}, heading));
  for (const pen of Object.values(DATA.marks).filter((each) => each.meaning)) {
    const swatch = svg("svg", { class: "swatch", viewBox: "0 -6 30 12", "aria-hidden": true });
    swatch.append(svg("path", { d: "M0 0h30", ...strokeOf(pen) }));
    key.appendChild(html("li")).append(swatch, pen.meaning);
  }
  return key;
}
