// Trees as `packing.py` stores them.

const unpacked = new Map();

// Gzipped JSON in base 64, which is unpacked when it is first asked for.
function unpack(id) {
  if (!unpacked.has(id)) {
    const bytes = Uint8Array.from(atob(byId(id).textContent), (each) => each.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    unpacked.set(id, new Response(stream).json());
  }
  return unpacked.get(id);
}

// A sentence's brackets, in the order they open. Copies of a bracket are merged and counted.
function bracketsOf({ shapes, labels }, index, side = "predicted") {
  const opened = [];
  const open = [];
  let position = 0;
  for (const symbol of shapes[index]) {
    if (symbol === "(") {
      open.push({ start: position, label: labels[index]?.[opened.length] ?? "", copies: 1, side });
      opened.push(open.at(-1));
    } else if (symbol === ")") {
      open.pop().end = position;
    } else {
      position += 1;
    }
  }
  const distinct = [];
  for (const each of opened) {
    const last = distinct.at(-1);
    if (last && isSameSpan(last, each) && last.label === each.label) last.copies += 1;
    else distinct.push(each);
  }
  return distinct;
}

function isSameSpan(one, other) {
  return one.start === other.start && one.end === other.end;
}
