// Each GPU of each process: its figures, and who held it.

function gpuOwnersView(title, total, { owners, keepers: kept }) {
  if (owners.length === 0) return [];
  const row = ([owner, stack, bytes, count], i) => fold("row finding", [
    make("div", "", make("b", "", formatSize(bytes)),
      make("div", "faint", `${Math.round((100 * bytes) / total)}%, ${plural(count, "block")}`)),
    keptOwnerView(owner, stack, kept[i])], () => [stackView(stack)]);
  return [make("h3", "part-title", title), ...inGroups(owners, 4, (...group) => group).map(row)];
}

function showGpus() {
  const { count, items } = data.gpus;
  byId("gpus").hidden = count === 0;
  const refusals = items.filter((gpu) => gpu.refusal);
  byId("gpu-refusals").hidden = refusals.length === 0;
  for (const { name, refusal } of refusals) {
    byId("gpu-refusals").append(
      fold("row finding", [make("div", "", make("b", "", formatSize(refusal.asked)),
        make("div", "faint", `asked of ${name}`)), keptOwnerView(refusal.owner, refusal.stack)],
      () => [stackView(refusal.stack)]),
      ...gpuOwnersView(`Who held ${name} then`, refusal.allocated, refusal));
  }
  const cells = (gpu) => [gpu.name, ...gpu.sizes.map(formatSize),
    make("span", gpu.outcome === "growing" ? "bad" : "", gpu.outcome.replace("_", " "))];
  byId("gpus").append(
    tableView(["", "most allocated", "most reserved", "allocated at the end", "reserved at the end", ""],
      items.map(cells)),
    ...moreView(count, items.length),
    ...items.flatMap((gpu) => gpuOwnersView(`Who held ${gpu.name} at its peak`, gpu.sizes[0], gpu)));
}
