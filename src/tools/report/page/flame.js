// The flame graph of the chosen moment, root at the top. One frame is in the tab order, and the
// arrow keys move from it.

const role = { root: 0, users: 1, library: 2, noUsers: 3, inferred: 4, kind: 5 };
const flameRowHeight = 21;
const flameView = { flame: null, width: 0, zoomed: 0, focused: 0, showsLibraries: true, frames: new Map() };

// Gives each call that holds something a frame: its bytes and variance with all below it.
function growFlame(flame) {
  const frames = new Map();
  const reach = (id) => {
    if (!frames.has(id)) {
      const parent = id === 0 ? null : reach(calls[id].parent);
      const call = calls[id];
      const frame = {
        id, call, parent, children: [], bytes: 0, variance: 0,
        isInferred: call.role === role.inferred || parent?.isInferred,
        owner: call.owner ?? (call.role === role.users ? undefined : parent?.owner),
      };
      parent?.children.push(frame);
      frames.set(id, frame);
    }
    return frames.get(id);
  };
  reach(0);
  for (const { call, bytes, error } of flame.shares()) {
    for (let frame = reach(call); frame; frame = frame.parent) {
      frame.bytes += bytes;
      frame.variance += error ** 2;
    }
  }
  return frames;
}

// The user's own first, and then by size.
function shownChildren(frame) {
  const isShown = (child) => child.bytes > 0 &&
    (flameView.showsLibraries || child.call.role !== role.library || child.call.owner !== undefined);
  const isUsers = (child) => Number(child.call.role === role.users);
  return frame.children.filter(isShown).sort((a, b) => isUsers(b) - isUsers(a) || b.bytes - a.bytes);
}

function frameName({ call }, isShort) {
  if (call.place) return placeText(call.place, isShort);
  return call.kind ?? {
    [role.root]: "all that has an owner",
    [role.noUsers]: "no line of yours",
    [role.inferred]: "worker threads (inferred)",
  }[call.role];
}

function frameFigures(frame) {
  const share = (100 * frame.bytes) / flameView.frames.get(0).bytes;
  return `${formatEstimate(frame.bytes, Math.sqrt(frame.variance))}, ${share.toFixed(1)}%`;
}

function describeFrame(frame) {
  const source = frame.call.place?.source;
  byId("flame-detail").replaceChildren(
    make("div", "", make("b", "", frameFigures(frame)), " ", code(frameName(frame)),
      ...(frame.isInferred ? [inferredBadge()] : [])),
    make("div", "source", code(source ?? "")));
}

function frameView(frame, left, width, depth) {
  const kind = frame.call.role === role.users ? "users" : "inner";
  const view = make("button", `frame ${kind}${frame.isInferred ? " inferred" : ""}`,
    code(frameName(frame, true)), " ", make("span", "size", formatSize(frame.bytes)));
  Object.assign(view, { type: "button", tabIndex: -1, frame });
  view.setAttribute("aria-label", `${frameName(frame, true)}: ${frameFigures(frame)}`);
  const plain = frame.call.role === role.users ? "var(--caller)" : "var(--other)";
  view.style.setProperty("--tone", colours.get(frame.owner) ?? plain);
  view.classList.toggle("narrow", width * flameView.width < 3600); // Under 36 pixels.
  frame.view = view;
  return styled(view, { left: `${left}%`, width: `${width}%`, top: `${depth * flameRowHeight}px` });
}

function drawFlame() {
  const graph = byId("flame");
  flameView.width = graph.clientWidth;
  const hadFocus = graph.contains(document.activeElement);
  const frames = (flameView.frames = growFlame(flameView.flame));
  const isVisible = (frame) => frame?.bytes > 0 &&
    (!frame.parent || (shownChildren(frame.parent).includes(frame) && isVisible(frame.parent)));
  const top = isVisible(frames.get(flameView.zoomed)) ? frames.get(flameView.zoomed) : frames.get(0);
  const views = [];
  const above = [];
  for (let frame = top.parent; frame; frame = frame.parent) above.unshift(frame);
  above.forEach((frame, depth) => views.push(frameView(frame, 0, 100, depth)));
  let rowCount = 0;
  const place = (frame, left, depth) => {
    const width = (100 * frame.bytes) / top.bytes;
    if (width * flameView.width < 300) return; // Under three pixels.
    views.push(frameView(frame, left, width, depth));
    rowCount = Math.max(rowCount, depth + 1);
    for (const child of shownChildren(frame)) {
      place(child, left, depth + 1);
      left += (100 * child.bytes) / top.bytes;
    }
  };
  if (top.bytes > 0) place(top, 0, above.length);
  graph.replaceChildren(...views);
  graph.style.height = `${rowCount * flameRowHeight}px`;
  byId("flame-whole").disabled = top.id === 0;
  byId("flame-detail").replaceChildren();
  const focused = frames.get(flameView.focused)?.view ? frames.get(flameView.focused) : top;
  if (!focused.view) return;
  focused.view.tabIndex = 0;
  describeFrame(focused);
  if (hadFocus) focused.view.focus();
}

function showFlameOf(moment) {
  flameView.flame = moment.flame;
  drawFlame();
}

function zoomFlame(id) {
  flameView.zoomed = id;
  drawFlame();
}

function neighbourOf(frame, key) {
  const drawn = (frames) => frames.filter((each) => each.view);
  const row = [...byId("flame").children].filter((view) => view.style.top === frame.view.style.top);
  const beside = (step) => row[row.indexOf(frame.view) + step]?.frame;
  return {
    ArrowUp: () => frame.parent,
    ArrowDown: () => drawn(shownChildren(frame))[0],
    ArrowLeft: () => beside(-1),
    ArrowRight: () => beside(1),
  }[key]?.();
}

function showFlame() {
  const graph = byId("flame");
  const onFrame = (type, act) => graph.addEventListener(type, (event) => {
    const frame = event.target.closest(".frame")?.frame;
    if (frame) act(frame, event);
  });
  onFrame("mouseover", describeFrame);
  onFrame("focusin", (frame) => {
    for (const view of graph.querySelectorAll("[tabindex='0']")) view.tabIndex = -1;
    frame.view.tabIndex = 0;
    flameView.focused = frame.id;
    describeFrame(frame);
  });
  onFrame("click", (frame) => zoomFlame(frame.id));
  onFrame("keydown", (frame, event) => {
    if (event.key === "Escape") zoomFlame(0);
    if (!event.key.startsWith("Arrow")) return;
    event.preventDefault();
    neighbourOf(frame, event.key)?.view.focus();
  });
  byId("flame-whole").addEventListener("click", () => {
    zoomFlame(0);
    graph.querySelector("[tabindex='0']")?.focus();
  });
  byId("flame-libraries").addEventListener("change", (event) => {
    flameView.showsLibraries = event.target.checked;
    drawFlame();
  });
}
