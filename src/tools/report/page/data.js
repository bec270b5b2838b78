// Unpacks what page.c wrote. Times are in microseconds.

const data = JSON.parse(document.getElementById("data").textContent);

function unpackPlace([file, line, name, address, isPython, isUsers, source]) {
  return { file, line, name, address, isPython, isUsers, source };
}

function inGroups(numbers, length, unpack) {
  return Array.from({ length: numbers.length / length },
    (_, i) => unpack(...numbers.slice(i * length, (i + 1) * length)));
}

function unpackStacks(rows) {
  const places = [];
  const findPlace = (entry) =>
    (Array.isArray(entry) ? places[places.push(unpackPlace(entry)) - 1] : places[entry]);
  return new Map(rows.map(([id, owner, isInferred, own, ...rest]) =>
    [id, { owner, isInferred, own, places: rest.map(findPlace) }]));
}

function unpackOwner([kind, error, ...numbers]) {
  const [total, ...rest] = inGroups(numbers, 3, (id, bytes, count) => ({ id, bytes, count }));
  return { ...total, kind, error, stacks: rest };
}

// A stack that did not fit in the page is missing from these two.
const stacks = unpackStacks(data.stacks);
const ownerPlaces = new Map([...stacks.values()].map((each) => [each.owner, each.places[each.own]]));

const keepers = new Map(data.keepers.map((each) => [each.owner, each]));

const withoutOf = (plural) => plural.replace(/^of /, "");

// The tree of call_tree.h. A label is a place, the number of a call with that place, or a kind.
const calls = [];
for (const [parent, ownerPlusOne, role, label] of data.calls) {
  calls.push({
    parent, role,
    owner: ownerPlusOne ? ownerPlusOne - 1 : undefined,
    place: Array.isArray(label) ? unpackPlace(label) : calls[label]?.place,
    kind: typeof label === "string" ? withoutOf(label) : undefined,
  });
}

// A share is what a call holds beside the calls below it. Errors are standard errors.
function unpackFlame([total, unit, ...numbers] = [0]) {
  const unpackShare = (call, units, error) => ({ call, bytes: units * unit, error: error * unit });
  return { total, shares: () => inGroups(numbers, 3, unpackShare) };
}

function unpackMoment([time, live, held, resident, device, objects, flameNumber, ...owners]) {
  const flame = unpackFlame(data.flames[flameNumber]);
  return { time, live, held, resident, device, objects, flame, owners: owners.map(unpackOwner) };
}

// The peak and the end are those of the report's table, and lie between the timeline's moments.
const moments = data.moments.map(unpackMoment);
const [peak, end] = [data.peak, data.end].map(unpackMoment).map((each) => ({ ...each, live: each.flame.total }));
const mostLive = Math.max(...moments.map((moment) => moment.live));

const processes = data.processes.map(
  ([command, pid, start, stop, live, resident, hasVanished, signal, ...readings]) => ({
    command, pid, start, end: stop, live, resident, signal, wasKilled: Boolean(hasVanished || signal),
    readings: inGroups(readings, 2, (time, bytes) => ({ time, bytes })),
  }));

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
  const growing = new Set(data.growing.items.filter((f) => !/^(opencl|outside|cuda|pinned)/.test(f.kind)).map((f) => f.owner));
  const first = [...growing].slice(0, growingColours.length);
  const weight = (id) => sizes.get(id).most + sizes.get(id).sum / moments.length;
  const steadiness = (id) => sizes.get(id).sum / sizes.get(id).most;
  const others = [...sizes.keys()]
    .filter((id) => !first.includes(id) && sizes.get(id).most > mostLive / 200)
    .sort((a, b) => weight(b) - weight(a))
    .slice(0, otherColours.length)
    .map((id, i) => [id, otherColours[i]])
    .sort(([a], [b]) => steadiness(b) - steadiness(a));
  return new Map([...first.map((id, i) => [id, growingColours[i]]), ...others]);
}

const colours = chooseColours();
const colourOf = (owner) => colours.get(owner) ?? "var(--other)";
