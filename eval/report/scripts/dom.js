// The files of this folder and of one subfolder are joined into one module, which calls start().
// Text from a corpus or a user only ever goes into textContent or an attribute's value.

const SVG = "http://www.w3.org/2000/svg";
const DATA = JSON.parse(byId("data").textContent);

function byId(id) {
  return document.getElementById(id);
}

function all(selector, within = document) {
  return [...within.querySelectorAll(selector)];
}

function html(name, attributes = {}, text = "") {
  return filled(document.createElement(name), attributes, text);
}

function svg(name, attributes = {}, text = "") {
  return filled(document.createElementNS(SVG, name), attributes, text);
}

function filled(element, attributes, text) {
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return element;
}

function on(id, type, act) {
  byId(id)?.addEventListener(type, ({ target }) => act(target));
}

// Calls `make` only when the arguments differ from the last ones.
function onChange(make) {
  let last = null;
  let result;
  return (...given) => {
    if (!last || given.some((each, index) => each !== last[index])) result = make(...given);
    last = given;
    return result;
  };
}
