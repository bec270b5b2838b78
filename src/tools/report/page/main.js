// Fills in the sections.

function showHeader() {
  const command = data.processes[0][4];
  const count = data.processCount > 1 ? `, ${data.processCount} processes` : "";
  document.title = `Tenure: ${command}`;
  byId("run").append(`on ${formatTime(duration)}${count}`);
  byId("command").append(code(command));
  const isCalm = data.verdict.length === 1 && data.verdict[0].startsWith("Not growing");
  const tone = data.growing.count > 0 ? "bad" : isCalm ? "good" : "warn";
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
  return fold("row finding", [figures, ownerView(ownerPlaces.get(finding.owner))],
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

function showSplit() {
  const parts = [
    ["live", "live_bytes", "#3d7fd0", "requested and not yet freed"],
    ["cached", "cached_bytes", "#9cc7ee", "free pages, which go back when idle"],
    ["stranded", "stranded_bytes", "#e0b030", "gaps beside live blocks"],
    ["not ours", "not_ours_bytes", "var(--other)", "code, files, small objects, other allocators"],
  ];
  const { peak, end } = data.memory;
  const sum = (split) => parts.reduce((total, [, key]) => total + split[key], 0);
  const whole = Math.max(sum(peak), sum(end), 1);
  const bar = (split) => make("div", "bar", ...parts.map(([, key, colour]) =>
    styled(make("div"), { width: `${(100 * split[key]) / whole}%`, background: colour })));
  const rows = [...parts, ["resident", "resident_bytes", "none", "in all, less untouched pages"]];
  byId("split").append(
    make("div", "bars", make("span", "", "At the peak"), bar(peak), make("span", "", "At the end"), bar(end)),
    tableView(["", "at the peak", "at the end", ""], rows.map(([name, key, colour, meaning]) => [
      make("span", "", swatch(colour), name), formatSize(peak[key]), formatSize(end[key]),
      make("span", "faint", meaning)])));
}

function showTables() {
  const amount = (count, bytes) => count.toLocaleString("en") + (bytes ? ` (${formatSize(bytes)})` : "");
  byId("opencl").hidden = data.opencl.length === 0;
  byId("opencl").append(tableView(["", "made", "at most", "left", ""], data.opencl.map((each) => [
    `${each.kind.replace("opencl_", "")}s`, amount(each.made_count),
    amount(each.peak_count, each.peak_bytes), amount(each.left_count, each.left_bytes), ""])));
  byId("processes").append(
    tableView(["id", "ran for", "peak live", "peak resident", "command"],
      data.processes.map(([pid, time, live, resident, command]) =>
        [String(pid), formatTime(time), formatSize(live), formatSize(resident), code(command)])),
    ...moreView(data.processCount, data.processes.length));
}

function redraw() {
  drawTimeline();
  if (ribbonBytes > 0) drawPool();
}

showHeader();
showFindings("growing", (finding) => [finding.rate]);
showFindings("doubtful", (finding) => [finding.rate]);
showFindings("levelled", (finding) => [`by ${formatTime(finding.until)}`]);
showFindings("unreleased", () => []);
showSplit();
showTables();
showTimeline();
showPool();
addEventListener("resize", redraw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
