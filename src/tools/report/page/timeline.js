// Live memory stacked by owner, under lines for the other figures. Each moment is the fullest
// instant of its slice of time, and stays on show until the next.

const lines = [
  { key: "held", label: "with the pool's free pages", colour: "var(--text)", dash: [] },
  { key: "resident", label: "resident", colour: "var(--faint)", dash: [6, 4] },
  { key: "device", label: "OpenCL buffers", colour: "#0f9bb5", dash: [] },
  { key: "objects", label: "OpenCL objects, by count", colour: "#c2477f", dash: [2, 3], isCount: true },
]
  .map((line) => ({ ...line, most: Math.max(...moments.map((m) => m[line.key])), isOn: true }))
  .filter((line) => line.most > 0);

const duration = Math.max(data.duration_seconds * 1e6, 1);
const margin = { left: 62, right: 8, top: 10, bottom: 22 };
let chosen = peak;

function plotArea(canvas, mostBytes) {
  const width = canvas.clientWidth - margin.left - margin.right;
  const height = canvas.clientHeight - margin.top - margin.bottom;
  const top = 1.04 * Math.max(1024, mostBytes);
  return {
    width, height, top,
    x: (time) => margin.left + (time / duration) * width,
    y: (bytes) => margin.top + (1 - bytes / top) * height,
  };
}

function drawAxes({ pen, paint }, area) {
  const sizeStep = 2 ** Math.ceil(Math.log2(area.top / Math.max(2, area.height / 38)));
  for (let bytes = 0; bytes <= area.top; bytes += sizeStep) {
    pen.fillStyle = paint("var(--rule)");
    pen.fillRect(margin.left, Math.round(area.y(bytes)), area.width, 1);
    pen.fillStyle = paint("var(--faint)");
    pen.textAlign = "right";
    pen.fillText(formatSize(bytes), margin.left - 8, area.y(bytes) + 4);
  }
  const unit = timeUnit(duration);
  const rough = duration / unit.length / Math.max(2, area.width / 110);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= rough);
  pen.textAlign = "center";
  for (let value = 0; area.x(value * unit.length) < margin.left + area.width - 14; value += step) {
    const x = area.x(value * unit.length);
    pen.fillRect(Math.round(x), area.y(0), 1, 4);
    pen.fillText(`${Number(value.toPrecision(6))} ${unit.name}`, x, area.y(0) + 17);
  }
}

function traceSteps(pen, area, values) {
  pen.beginPath();
  pen.moveTo(area.x(moments[0].time), area.y(0));
  values.forEach((value, i) => {
    pen.lineTo(area.x(moments[i].time), area.y(value));
    pen.lineTo(area.x(moments[i + 1]?.time ?? duration), area.y(value));
  });
}

function drawOwners({ pen, paint }, area) {
  let heights = moments.map(() => 0);
  const layers = [...colours].map(([id, colour]) => {
    heights = heights.map((below, i) => below + (moments[i].owners.find((o) => o.id === id)?.bytes ?? 0));
    return [colour, heights];
  });
  layers.push(["var(--other)", moments.map((moment) => moment.live)]);
  for (const [colour, values] of layers.reverse()) {
    traceSteps(pen, area, values);
    pen.lineTo(area.x(duration), area.y(0));
    pen.fillStyle = paint(colour);
    pen.fill();
  }
}

function drawCursor({ pen, paint }, area) {
  const x = area.x(chosen.time);
  pen.fillStyle = paint("var(--text)");
  pen.fillRect(x - 0.5, margin.top, 1, area.height);
  pen.beginPath();
  pen.arc(x, margin.top - 3, 4, 0, 2 * Math.PI);
  pen.fill();
}

function drawTimeline() {
  const drawing = startDrawing(byId("timeline"));
  const { pen, paint } = drawing;
  const shown = lines.filter((line) => line.isOn && !line.isCount).map((line) => line.most);
  const area = plotArea(byId("timeline"), Math.max(mostLive, ...shown));
  drawAxes(drawing, area);
  drawOwners(drawing, area);
  pen.lineWidth = 1.25;
  for (const line of lines.filter((each) => each.isOn)) {
    const scale = line.isCount ? (0.9 * area.top) / line.most : 1;
    traceSteps(pen, area, moments.map((moment) => moment[line.key] * scale));
    pen.strokeStyle = paint(line.colour);
    pen.setLineDash(line.dash);
    pen.stroke();
  }
  drawCursor(drawing, area);
  drawWorkers();
}

function figuresOf(moment) {
  const format = (line) => (line.isCount ? plural(moment.objects, "OpenCL object")
    : `${formatSize(moment[line.key])} ${line.label}`);
  return [`${formatSize(moment.live)} with an owner`, ...lines.filter((line) => moment[line.key] > 0).map(format)];
}

function holdingCells(bytes, total, colour, label) {
  const part = styled(make("div"), { width: `${(100 * bytes) / total}%`, background: colour });
  return [make("span", "amount", formatSize(bytes)), make("div", "share", part), label];
}

function restRow(bytes, total, label) {
  const cells = holdingCells(bytes, total, "var(--other)", make("span", "faint", label));
  return bytes > 0 ? [make("div", "row", make("span"), ...cells)] : [];
}

// What tells one owner's stacks apart: the library's own line, or else the caller.
function stackText(id) {
  const { places, own } = stacks.get(id) ?? { places: [], own: 0 };
  const inner = places.slice(0, own).find((place) => place.isPython);
  const caller = places.slice(own + 1).find((place) => place.isUsers) ?? places[own + 1];
  return inner || !caller ? placeText(inner ?? places[own], true) : `from ${placeText(caller, true)}`;
}

function ownerInside(owner) {
  const count = owner.error > 0 ? `about ${plural(owner.count, "allocation")}` : plural(owner.count, "block");
  const total = make("p", "faint", owner.count > 0 ? count : "");
  if (owner.stacks[0].bytes === owner.bytes) return [total, stackView(owner.stacks[0].id)];
  const rows = owner.stacks.map((stack) => fold("row",
    holdingCells(stack.bytes, owner.bytes, colourOf(owner.id), code(stackText(stack.id))),
    () => [stackView(stack.id)]));
  rows[0].open = true;
  const rest = owner.stacks.reduce((left, stack) => left - stack.bytes, owner.bytes);
  return [total, ...rows, ...restRow(rest, owner.bytes, "other stacks")];
}

function holderView(owner, total) {
  const badges = [
    ...(owner.kind === 0 ? [] : [withoutOf(data.kinds[owner.kind])]),
    ...(owner.error > 0 ? [`estimate ${errorText(owner.bytes, owner.error)}`] : []),
  ];
  const label = ownerView(owner.id, owner.stacks[0].id, ...badges.map(badge));
  return fold("row", holdingCells(owner.bytes, total, colourOf(owner.id), label), () => ownerInside(owner));
}

function chooseMoment(moment) {
  chosen = moment;
  const name = moment === peak ? "The peak, at" : moment === end ? "The end, at" : "At";
  const when = `${name} ${formatTime(moment.time)}`;
  byId("moment-title").replaceChildren(when, make("small", "", figuresOf(moment).join(", ")));
  byId("timeline").setAttribute("aria-valuenow", Math.round((100 * moment.time) / duration));
  byId("timeline").setAttribute("aria-valuetext", when);
  byId("to-peak").setAttribute("aria-pressed", moment === peak);
  byId("to-end").setAttribute("aria-pressed", moment === end);
  const owners = moment.owners.filter((owner) => owner.bytes > moment.live / 200 || colours.has(owner.id));
  const rows = owners.map((owner) => holderView(owner, moment.live));
  const rest = owners.reduce((left, owner) => left - owner.bytes, moment.live);
  byId("holders").replaceChildren(...rows, ...restRow(rest, moment.live, "other owners"));
  if (moment.live === 0) byId("holders").append(make("p", "faint", "Nothing has an owner at this moment."));
  showFlameOf(moment);
  drawTimeline();
}

function timeAt(event) {
  const share = (event.offsetX - margin.left) / plotArea(event.target, 0).width;
  return Math.max(0, Math.min(1, share)) * duration;
}

const indexAt = (time) => Math.max(0, moments.findLastIndex((moment) => moment.time <= time));

function lineSwitch(line) {
  const box = Object.assign(make("input"), { type: "checkbox", checked: true });
  box.addEventListener("change", () => {
    line.isOn = box.checked;
    drawTimeline();
  });
  const stroke = styled(make("span", "stroke"),
    { borderTopStyle: line.dash.length ? "dashed" : "solid", borderTopColor: line.colour });
  return make("label", "", box, stroke, line.label + (line.isCount ? ` (at most ${line.most})` : ""));
}

function showTimeline() {
  const canvas = byId("timeline");
  const tip = byId("timeline-tip");
  byId("lines").append(...lines.map(lineSwitch));
  byId("legend").append(
    ...[...colours].map(([id, colour]) => make("span", "", swatch(colour), code(ownerText(id)))),
    make("span", "", swatch("var(--other)"), "other owners"));
  canvas.addEventListener("click", (event) => chooseMoment(moments[indexAt(timeAt(event))]));
  canvas.addEventListener("mouseleave", () => (tip.hidden = true));
  canvas.addEventListener("mousemove", (event) => {
    const moment = moments[indexAt(timeAt(event))];
    const owners = moment.owners.slice(0, 4).map((owner) =>
      make("div", "", swatch(colourOf(owner.id)), `${formatSize(owner.bytes)} `, code(ownerText(owner.id))));
    showTip(tip, event, make("b", "", formatTime(moment.time)),
      make("div", "faint", figuresOf(moment).join(", ")), ...owners);
  });
  canvas.addEventListener("keydown", (event) => {
    const stride = event.shiftKey ? 20 : 1;
    const move = { ArrowLeft: -stride, ArrowRight: stride, Home: -Infinity, End: Infinity }[event.key];
    if (move === undefined) return;
    event.preventDefault();
    const index = moments.includes(chosen) ? moments.indexOf(chosen) : indexAt(chosen.time);
    chooseMoment(moments[Math.max(0, Math.min(moments.length - 1, index + move))]);
  });
  byId("to-peak").addEventListener("click", () => chooseMoment(peak));
  byId("to-end").addEventListener("click", () => chooseMoment(end));
  chooseMoment(peak);
}
