// The blocks that were live at the peak, as one ribbon of addresses wrapped into rows.

const poolRows = 16;
const rowHeight = 15;
const blockBytes = blocks.reduce((sum, block) => sum + block.bytes, 0);

// Gives each block its place on the ribbon, and returns the ribbon's length. Gaps are cut until
// they take up half of it at most.
function layOutBlocks(longestGap) {
  let length = 0;
  blocks.forEach((block, i) => {
    const before = blocks[i - 1];
    if (before) {
      const gap = before.pid === block.pid ? block.address - before.address - before.bytes : Infinity;
      length += Math.min(Math.max(gap, 0), longestGap);
    }
    block.start = length;
    length += block.bytes;
  });
  return longestGap > 0 && length > 2 * blockBytes
    ? layOutBlocks(Math.floor(longestGap / 2)) : length;
}

const ribbonBytes = layOutBlocks(blockBytes / 32);

function drawPool() {
  const { pen, paint, width } = startDrawing(byId("pool"));
  const scale = (poolRows * width) / ribbonBytes;
  const fill = (from, to) => {
    for (let row = Math.floor(from / width); row * width < to; row++) {
      const left = Math.max(from - row * width, 0);
      pen.fillRect(left, row * rowHeight, Math.min(to - row * width, width) - left, rowHeight - 1);
    }
  };
  pen.fillStyle = paint("var(--free)");
  fill(0, poolRows * width);
  const other = paint("var(--other)");
  for (const block of blocks) {
    const length = block.bytes * scale;
    pen.fillStyle = colours.get(block.owner) ?? other;
    fill(block.start * scale, block.start * scale + length - (length > 4 ? 1 : 0));
  }
}

function blockAt(event) {
  const rows = Math.floor(event.offsetY / rowHeight) + event.offsetX / event.target.clientWidth;
  const offset = (rows / poolRows) * ribbonBytes;
  return blocks.find((block) => block.start <= offset && offset < block.start + block.bytes);
}

function blockLines(block) {
  const what = block.count > 1 ? ` in ${plural(block.count, "block")}` : "";
  const where = ` at 0x${block.address.toString(16)}, process ${block.pid}`;
  return [
    make("div", "", make("b", "", formatSize(block.bytes)), what + where),
    make("div", "", swatch(colourOf(block.owner)), code(ownerText(block.owner))),
  ];
}

function showPool() {
  byId("pool-section").hidden = ribbonBytes === 0;
  if (ribbonBytes === 0) return;
  const canvas = styled(byId("pool"), { height: `${poolRows * rowHeight}px` });
  const tip = byId("pool-tip");
  const count = blocks.reduce((sum, block) => sum + block.count, 0);
  byId("pool-summary").append(`${formatSize(blockBytes)} in ` +
    `${plural(count, "block")}; a row is ${formatSize(ribbonBytes / poolRows)}`);
  canvas.addEventListener("mouseleave", () => (tip.hidden = true));
  canvas.addEventListener("mousemove", (event) => {
    const block = blockAt(event);
    showTip(tip, event, ...(block ? blockLines(block) : ["free"]));
  });
  canvas.addEventListener("click", (event) => {
    const block = blockAt(event);
    byId("block").replaceChildren(...(block ? [...blockLines(block), stackView(block.stack)] : []));
  });
  drawPool();
}
