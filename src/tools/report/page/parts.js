// Formats and small views. The program's text enters the page only as text nodes, in `make`.

const byId = (id) => document.getElementById(id);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function styled(element, style) {
  Object.assign(element.style, style);
  return element;
}

// page.c has spelled out controls and marks that reorder text, as on a terminal.
const code = (text) => make("span", "code", text);

function formatSize(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  const rank = Math.max(0, Math.floor(Math.log2(bytes) / 10));
  const value = bytes / 1024 ** rank;
  return `${value.toFixed(rank > 0 && value < 9.95 ? 1 : 0)} ${units[rank]}`;
}

// An estimate is given with two standard errors, as in the text.
const errorText = (bytes, error) => (error > 0 && bytes > 0 ? `\u00b1${Math.ceil((200 * error) / bytes)}%` : "");
const formatEstimate = (bytes, error) => `${formatSize(bytes)} ${errorText(bytes, error)}`.trim();

// The unit suits the length of the run, so that neighbouring moments can be told apart.
function timeUnit(time) {
  const units = [["h", 3600e6, 7200e6], ["min", 60e6, 120e6], ["s", 1e6, 1e6], ["ms", 1e3, 0]];
  const [name, length] = units.find(([, , from]) => time >= from);
  return { name, length };
}

function formatTime(time) {
  const unit = timeUnit(time);
  return `${Number((time / unit.length).toPrecision(3))} ${unit.name}`;
}

const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const swatch = (colour) => styled(make("span", "swatch"), { background: colour });

function placeText(place, isShort) {
  if (!place) return "(no stack)";
  const file = place.file.replace(isShort ? /.*-packages\/|.*\// : /.*-packages\//, "");
  const where = place.line ? `${file.startsWith("In [") ? ", line " : ":"}${place.line}` : place.isPython ? "" : `+0x${place.address.toString(16)}`;
  const name = isShort && place.name.length > 70 ? `${place.name.slice(0, 70)}...` : place.name;
  return `${file}${where}${name ? ` in ${name}` : ""}`;
}

const ownerText = (owner) => placeText(ownerPlaces.get(owner), true);

const badge = (text) => make("span", "badge", text);

function inferredBadge() {
  const title = "A native worker thread allocated this, and this line seemed to be waiting for it.";
  return Object.assign(badge("inferred"), { title });
}

function keeperViews({ kept_by: chains = [], kept_by_problem: problem, isGrowing } = {}) {
  const views = chains.flatMap((chain) => [
    make("div", "", make("span", "faint", `${formatSize(chain.bytes)} kept by `), code(chain.text)),
    ...(isGrowing && chain.advice ? [make("div", "faint", chain.advice)] : []),
  ]);
  return problem ? [make("div", "faint", `What keeps it is not known: ${problem}.`)] : views;
}

// `stack` is the owner's largest.
function keptOwnerView(owner, stack, kept, ...badges) {
  const place = ownerPlaces.get(owner);
  const source = place?.source ? [make("div", "source", code(place.source))] : [];
  const inferred = stacks.get(stack)?.isInferred ? [inferredBadge()] : [];
  return make("div", "", code(placeText(place, true)), ...badges, ...inferred, ...source, ...keeperViews(kept));
}

function ownerView(owner, stack, ...badges) {
  return keptOwnerView(owner, stack, keepers.get(owner), ...badges);
}

// Innermost first. The native frames inside the user's line are folded away.
function stackView(id) {
  const stack = stacks.get(id);
  if (!stack) return make("div", "stack", "This stack did not fit in the page.");
  const lines = stack.places.map((place, i) =>
    make("div", i === stack.own ? "own" : place.isUsers ? "users" : "", code(placeText(place))));
  const native = stack.places.slice(0, stack.own).filter((place) => !place.isPython).length;
  const whose = stack.isInferred ? " of a worker thread; what follows is inferred" : "";
  const folded = make("details", "", make("summary", "", plural(native, "native frame") + whose),
    ...lines.slice(0, native));
  return make("div", "stack", ...(native ? [folded] : []), ...lines.slice(native));
}

// A row whose inside is built when it is first opened.
function fold(className, cells, buildInside) {
  const details = make("details", "", make("summary", className, ...cells));
  details.addEventListener("toggle", () => details.append(make("div", "inside", ...buildInside())),
    { once: true });
  return details;
}

function tableView(headings, rows) {
  const rowView = (tag, cells) => make("tr", "", ...cells.map((cell) => make(tag, "", cell)));
  return make("div", "wide",
    make("table", "", rowView("th", headings), ...rows.map((cells) => rowView("td", cells))));
}

// Sizes a canvas for the screen. `paint` turns "var(--name)" into a colour that a canvas takes.
function startDrawing(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  const style = getComputedStyle(canvas);
  const paint = (colour) => colour.replace(/var\((.*)\)/, (_, name) => style.getPropertyValue(name));
  return { pen, paint, width, height };
}

function showTip(tip, event, ...lines) {
  tip.replaceChildren(...lines);
  tip.hidden = false;
  const room = event.target.clientWidth - event.offsetX;
  const left = room > tip.offsetWidth + 16 ? event.offsetX + 16 : event.offsetX - tip.offsetWidth - 16;
  styled(tip, { left: `${Math.max(0, left)}px`, top: `${event.offsetY + 12}px` });
}
