// Saving a figure as it is shown, with its caption and key, as a file that needs no page.
// A copy is laid out by the browser, and its boxes, text and drawings are traced into one SVG.

const PNG_SCALE = 3;
const PNG_LONGEST_SIDE = 16000; // Browsers refuse a canvas that is much longer.
const SAVED_MARGIN = 8;

// The `title` of a view goes under the caption, and its `key` into the name of the file.
function offerSaving(figure, view) {
  const buttons = figure.appendChild(html("span", { class: "save" }, "save"));
  for (const kind of ["svg", "png"]) {
    const button = buttons.appendChild(html("button", { "data-save": kind }, kind.toUpperCase()));
    button.addEventListener("click", () => save(figure, kind, view));
  }
}

async function save(figure, kind, view) {
  // XML forbids most control characters.
  const text = new XMLSerializer().serializeToString(standalone(figure, view?.title));
  const image = new Blob([text.replace(/[\0-\x08\v\f\x0e-\x1f]/g, "\ufffd")], { type: "image/svg+xml" });
  const href = URL.createObjectURL(kind === "png" ? await asPng(image) : image);
  const download = `${view ? `${view.key}_` : ""}${figure.dataset.name}.${kind}`;
  html("a", { href, download }).click();
}

function standalone(figure, subtitle) {
  const sheet = document.body.appendChild(html("div", { class: "sheet" }));
  const copy = sheet.appendChild(figure.cloneNode(true));
  copy.removeAttribute("id");
  // A hidden row may define the markers of one that is shown.
  for (const each of all("defs", copy)) each.ownerSVGElement.prepend(each);
  for (const each of all("[hidden], .save", copy)) each.remove();
  if (subtitle) copy.querySelector("figcaption b").after(html("p", { class: "about" }, subtitle));

  const box = copy.getBoundingClientRect();
  const [width, height] = [box.width, box.height].map((each) => Math.ceil(each + 2 * SAVED_MARGIN));
  const image = svg("svg", { width, height, viewBox: `0 0 ${width} ${height}` });
  image.setAttribute("font-family", getComputedStyle(copy).fontFamily);
  image.append(svg("rect", { width, height, fill: "#fff" }));
  image.append(...traced(copy, { x: box.x - SAVED_MARGIN, y: box.y - SAVED_MARGIN }));
  sheet.remove();
  return image;
}

// The SVG elements that look like this node. `origin` is where the image's corner lies on the page.
function* traced(node, origin) {
  if (node instanceof Text) {
    yield* tracedText(node, origin);
  } else if (node instanceof SVGSVGElement) {
    const { a, d, e, f } = node.getScreenCTM();
    const group = svg("g", { transform: `matrix(${a} 0 0 ${d} ${e - origin.x} ${f - origin.y})` });
    group.append(...node.cloneNode(true).children);
    yield group;
  } else if (node instanceof Element) {
    const style = getComputedStyle(node);
    const { x, y, width, height } = node.getBoundingClientRect();
    const inset = node.matches("td, th") ? 0.5 : 0;
    const box = { x: x - origin.x, y: y - origin.y, width: width - 2 * inset, height: height - 2 * inset };
    const [red, green, blue, opacity = 1] = style.backgroundColor.match(/[\d.]+/g);
    const fill = `rgb(${red},${green},${blue})`;
    if (Number(opacity)) yield svg("rect", { ...box, fill, "fill-opacity": opacity });
    if (style.outlineStyle === "solid") {
      yield svg("rect", { ...box, fill: "none", stroke: style.outlineColor });
    }
    for (const child of node.childNodes) yield* traced(child, origin);
  }
}

function* tracedText(node, origin) {
  const lines = new Map(); // The lines of text, by the y of their middle.
  const range = document.createRange();
  for (const { 0: character, index } of node.data.matchAll(/./gsu)) {
    range.setStart(node, index);
    range.setEnd(node, index + character.length);
    const { x, y, width, height } = range.getBoundingClientRect();
    const middle = Math.round(y + height / 2 - origin.y);
    if (!lines.has(middle) && width && character.trim()) lines.set(middle, { x, text: "" });
    if (lines.has(middle)) lines.get(middle).text += character;
  }
  const { color, fontSize, fontWeight } = getComputedStyle(node.parentNode);
  const font = { fill: color, "font-size": fontSize, "font-weight": fontWeight };
  for (const [middle, { x, text }] of lines) {
    const y = middle + 0.35 * parseFloat(fontSize);
    yield svg("text", { x: x - origin.x, y, ...font }, text.trim());
  }
}

async function asPng(blob) {
  const image = new Image();
  image.src = URL.createObjectURL(blob);
  await image.decode();
  const scale = Math.min(PNG_SCALE, PNG_LONGEST_SIDE / Math.max(image.width, image.height));
  const canvas = new OffscreenCanvas(image.width * scale, image.height * scale);
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}
