// A line for each process's resident memory, under the timeline and on its axis of time.

const signalNames = { 1: "SIGHUP", 2: "SIGINT", 3: "SIGQUIT", 4: "SIGILL", 6: "SIGABRT", 7: "SIGBUS",
  8: "SIGFPE", 9: "SIGKILL", 11: "SIGSEGV", 13: "SIGPIPE", 15: "SIGTERM" };
const workerColours = ["#3d7fd0", "#2aa198", "#8266d0", "#6aa84f", "#a5825a", "#5ab4e5", "#b99be0", "#e0b030"];

const workers = processes.filter((process) => process.readings.length > 0 || process.wasKilled);
const hasWorkers = workers.length > 1 || workers.some((process) => process.wasKilled);
const workerColour = (process) => workerColours[processes.indexOf(process) % workerColours.length];
const residentAt = (process, time) =>
  (process.readings.findLast((reading) => reading.time <= time) ?? process.readings[0])?.bytes ?? 0;

function endingText(process) {
  if (process.signal) return `killed by ${signalNames[process.signal] ?? `signal ${process.signal}`}`;
  return process.wasKilled ? "killed, or crashed" : "";
}

const workersArea = () => plotArea(byId("workers"),
  Math.max(...workers.map((process) => Math.max(0, ...process.readings.map((each) => each.bytes)))));

function drawWorkers() {
  if (!hasWorkers) return;
  const drawing = startDrawing(byId("workers"));
  const { pen, paint } = drawing;
  const area = workersArea();
  drawAxes(drawing, area);
  pen.lineWidth = 1.5;
  for (const process of workers) {
    pen.beginPath();
    for (const { time, bytes } of process.readings) pen.lineTo(area.x(time), area.y(bytes));
    pen.lineTo(area.x(process.end), area.y(residentAt(process, process.end)));
    pen.strokeStyle = workerColour(process);
    pen.stroke();
  }
  pen.lineWidth = 2.5;
  pen.strokeStyle = paint("var(--bad)");
  for (const process of workers.filter((each) => each.wasKilled)) {
    const [x, y] = [area.x(process.end), area.y(residentAt(process, process.end))];
    pen.beginPath();
    for (const side of [-5, 5]) {
      pen.moveTo(x - 5, y - side);
      pen.lineTo(x + 5, y + side);
    }
    pen.stroke();
  }
  drawCursor(drawing, area);
}

function workerLines(event) {
  const time = timeAt(event);
  const area = workersArea();
  const distance = (process) => Math.abs(area.y(residentAt(process, time)) - event.offsetY);
  const isNear = (process) => process.start <= time && event.offsetX <= area.x(process.end) + 6;
  const nearest = workers.filter(isNear).sort((a, b) => distance(a) - distance(b)).slice(0, 4);
  return [make("b", "", formatTime(time)), ...nearest.map((process) => make("div", "",
    swatch(workerColour(process)), `${formatSize(residentAt(process, time))}, process ${process.pid} `,
    make("span", "bad", endingText(process))))];
}

// Goes to the last moment before the process ended.
function killedView(process) {
  const view = make("button", "", make("span", "bad", "\u2715 "),
    `${process.pid} ${endingText(process)} at ${formatTime(process.end)}`);
  view.type = "button";
  view.addEventListener("click", () =>
    chooseMoment(moments.findLast((moment) => moment.time < process.end) ?? moments[0]));
  return view;
}

function showWorkers() {
  byId("workers-part").hidden = !hasWorkers;
  const canvas = byId("workers");
  const tip = byId("workers-tip");
  const killed = workers.filter((process) => process.wasKilled).sort((a, b) => a.end - b.end);
  const mostButtons = 12;
  const restCount = data.killedCount - Math.min(killed.length, mostButtons);
  canvas.setAttribute("aria-label", `Resident memory of ${workers.length} processes over time`);
  byId("killed").append(...killed.slice(0, mostButtons).map(killedView),
    ...(restCount > 0 ? [make("span", "faint", `and ${restCount} more`)] : []));
  canvas.addEventListener("click", (event) => chooseMoment(moments[indexAt(timeAt(event))]));
  canvas.addEventListener("mouseleave", () => (tip.hidden = true));
  canvas.addEventListener("mousemove", (event) => showTip(tip, event, ...workerLines(event)));
}
