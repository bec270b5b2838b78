// Fills in the sections.

function showHeader() {
  const command = processes[0].command;
  const count = data.processCount > 1 ? `, ${data.processCount} processes` : "";
  document.title = `Tenure: ${command}`;
  byId("run").append(`on ${formatTime(duration)}${count}`);
  byId("command").append(code(command));
  byId("kill").hidden = data.kill.length === 0;
  byId("kill").append(...data.kill.map((sentence, i) => make(i === 0 ? "h1" : "p", "", sentence)));
  const isCalm = data.outcome === "not_growing" && data.verdict.length === 1;
  const tone = data.outcome === "growing" ? "bad" : isCalm ? "good" : "warn";
  byId("verdict").style.setProperty("--tone", `var(--${tone})`);
  byId("verdict").append(...data.verdict.map((sentence) => make("h1", "", sentence)));
  byId("notes").append(...data.notes.map((note) => make("li", "", note)));
}

function findingView(finding, detail) {
  const others = finding.processCount > 1 ? ` and ${finding.processCount - 1} more` : "";
  const process = data.processCount > 1 ? [`process ${finding.pid}${others}`] : [];
  const figures = make("div", "",
    ...(colours.has(finding.owner) ? [swatch(colourOf(finding.owner))] : []),
    make("b", "", finding.amount),
    ...[...detail, ...process].map((text) => make("div", "faint", text)));
  if (finding.kind === "outside") {
    return make("div", "row finding", make("span"), figures,
      make("span", "faint", "No one line explains this."));
  }
  return fold("row finding", [figures, ownerView(finding.owner, finding.stack)],
    () => [stackView(finding.stack)]);
}

function moreView(count, shown) {
  return count > shown ? [make("p", "hint", `And ${count - shown} more: see --json.`)] : [];
}

// The first few are on show, so that the timeline stays near the top.
function showFindings(key, describe) {
  const { count, items } = data[key];
  const views = items.map((finding) => findingView(finding, describe(finding)));
  const later = [...views.slice(4), ...moreView(count, items.length)];
  byId(key).hidden = count === 0;
  byId(key).append(...views.slice(0, 4));
  if (later.length > 0) {
    byId(key).append(fold("row finding", [make("span", "faint", `${count - 4} more`)], () => later));
  }
}

const partColours = {
  blocks: "#3d7fd0", small: "#2aa198", copied: "#c2477f", cached: "#9cc7ee", stranded: "#e0b030",
  small_room: "#9ad8d2", mappings: "#8266d0", shared: "#f08a3c", files: "#a5825a",
  thread_stacks: "#6aa84f", globals: "#2f5d8f",
};

function showSplit() {
  const splits = [data.memory.peak, data.memory.end];
  const rows = data.rows
    .map(([name, meaning], i) => {
      const parts = splits.map((split) => split.parts[i]);
      return { name, meaning, parts, colour: partColours[parts[0].part] ?? "var(--other)" };
    })
    .filter((row) => row.parts.some((part) => part.bytes > 0));
  const whole = Math.max(1, ...splits.map((split) => split.parts.reduce((sum, part) => sum + part.bytes, 0)));
  const bar = (i) => make("div", "bar", ...rows.filter((row) => row.parts[i].bytes > 0).map((row) =>
    styled(make("div"), { width: `${(100 * row.parts[i].bytes) / whole}%`, background: row.colour })));
  const cells = (row) => [make("span", "", swatch(row.colour), row.name),
    ...row.parts.map((part) => formatEstimate(part.bytes, part.error_bytes)), make("span", "faint", row.meaning)];
  const total = [make("b", "", swatch("none"), "resident"),
    ...splits.map((split) => make("b", "", formatSize(split.resident_bytes))),
    make("span", "faint", "the kernel's figure, with shared pages counted once")];
  byId("split").append(
    make("div", "bars", make("span", "", "At the peak"), bar(0), make("span", "", "At the end"), bar(1)),
    tableView(["", "at the peak", "at the end", ""], [...rows.map(cells), total]),
    ...sharingViews(data.memory));
}

function sharingViews({ saved_bytes: saved, shareable_bytes: shareable }) {
  if (saved > 0) {
    return [make("p", "", code("--share"), ` saved up to ${formatSize(saved)}, which the table leaves out.`)];
  }
  return shareable < 16 * 1024 ** 2 ? [] : [make("p", "", code("tenure run --share"),
    ` would probably save ${formatSize(shareable)}: several processes hold like blocks.`)];
}

function showTables() {
  const amount = (count, bytes) => count.toLocaleString("en") + (bytes ? ` (${formatSize(bytes)})` : "");
  byId("opencl").hidden = data.opencl.length === 0;
  byId("opencl").append(tableView(["", "made", "at most", "left", ""], data.opencl.map((each) => [
    `${each.kind.replace("opencl_", "")}s`, amount(each.made_count),
    amount(each.peak_count, each.peak_bytes), amount(each.left_count, each.left_bytes), ""])));
  byId("processes").append(
    tableView(["id", "ran for", "peak live", "peak resident", "", "command"], processes.map((process) => [
      make("span", "", ...(hasWorkers ? [swatch(workerColour(process))] : []), String(process.pid)),
      formatTime(process.end - process.start), formatSize(process.live), formatSize(process.resident),
      make("span", "bad", endingText(process)), code(process.command)])),
    ...moreView(data.processCount, data.processes.length));
}

function redraw() {
  drawTimeline();
  drawFlame();
  if (ribbonBytes > 0) drawPool();
}

const doubts = {
  loading: "perhaps only loading",
  late: "only shortly before the end",
  paused: "until the program may have gone idle",
  phase: "until other work began",
  garbage: "garbage that waits for the collector",
  unsteady: "not steadily",
};

showHeader();
showFindings("growing", (finding) => [finding.rate]);
showFindings("doubtful", (finding) => [[finding.rate, doubts[finding.doubt]].filter(Boolean).join(", ")]);
showFindings("levelled", (finding) => [`by ${formatTime(finding.until)}`]);
showFindings("unreleased", () => []);
showGpus();
showSplit();
showTables();
showWorkers();
showFlame();
showTimeline();
showPool();
addEventListener("resize", redraw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
