// Unpacks what page.c wrote. Times are in microseconds.

const data = JSON.parse(document.getElementById("data").textContent);

function unpackStacks(rows) {
  const places = [];
  const unpackPlace = (entry) => {
    if (!Array.isArray(entry)) return places[entry];
    const [file, line, name, address, isPython, isUsers, source] = entry;
    places.push({ file, line, name, address, isPython, isUsers, source });
    return places[places.length - 1];
  };
  return new Map(
    rows.map(([id, owner, own, ...rest]) => [id, { owner, own, places: rest.map(unpackPlace) }]),
  );
}

function unpackOwner(numbers) {
  const holdings = [];
  for (let at = 0; at < numbers.length; at += 3) {
    holdings.push({ id: numbers[at], bytes: numbers[at + 1], count: numbers[at + 2] });
  }
  return { ...holdings[0], stacks: holdings.slice(1) };
}

// A stack that did not fit in the page is missing from these two.
const stacks = unpackStacks(data.stacks);
const ownerPlaces = new Map([...stacks.values()].map((each) => [each.owner, each.places[each.own]]));

const moments = data.moments.map(([time, live, held, resident, device, objects, ...owners]) => ({
  time, live, held, resident, device, objects, owners: owners.map(unpackOwner),
}));
const peakIndex = moments.reduce((best, each, i) => (each.live > moments[best].live ? i : best), 0);

const blocks = data.blocks.map(([pid, address, bytes, count, owner, stack]) => ({
  pid, address, bytes, count, owner, stack,
}));

// The owners that get a colour, from the bottom of the chart up: the steady ones, so that the rest
// stand on level ground, with those that grow first of all.
function chooseColours() {
  const growingColours = ["#d9482f", "#f08a3c", "#c2477f", "#e0b030"];
  const otherColours = ["#3d7fd0", "#2aa198", "#8266d0", "#6aa84f", "#5ab4e5", "#a5825a", "#b99be0", "#2f5d8f"];
  const sizes = new Map();
  for (const owner of moments.flatMap((moment) => moment.owners)) {
    const size = sizes.get(owner.id) ?? { sum: 0, most: 0 };
    sizes.set(owner.id, { sum: size.sum + owner.bytes, most: Math.max(size.most, owner.bytes) });
  }
  const growing = new Set(data.growing.items.filter((f) => !f.kind.startsWith("opencl")).map((f) => f.owner));
  const first = [...growing].slice(0, growingColours.length);
  const weight = (id) => sizes.get(id).most + sizes.get(id).sum / moments.length;
  const steadiness = (id) => sizes.get(id).sum / sizes.get(id).most;
  const others = [...sizes.keys()]
    .filter((id) => !first.includes(id) && sizes.get(id).most > moments[peakIndex].live / 200)
    .sort((a, b) => weight(b) - weight(a))
    .slice(0, otherColours.length)
    .map((id, i) => [id, otherColours[i]])
    .sort(([a], [b]) => steadiness(b) - steadiness(a));
  return new Map([...first.map((id, i) => [id, growingColours[i]]), ...others]);
}

const colours = chooseColours();
const colourOf = (owner) => colours.get(owner) ?? "var(--other)";
