// Choosing the repairs that are one defect, from pictures of their strings.

const merging = { dialog: byId("merging"), own: null, others: [], chosen: new Set(), last: -1 };

const photosOf = (repair) => repair.views.map((id) => findings.get(id).photo);

/** Two boxes in one photo are two defects. */
const isApart = (repair, others) =>
  others.some((other) => photosOf(other).some((name) => photosOf(repair).includes(name)));

/** The other repairs at its tower. The likeliest come first: of its class, on its disc, in the nearest photo. */
function offerMerges() {
  const own = repairNow();
  if (!own || !isOpen(own)) return;
  const order = new Map([...photos.keys()].map((name, index) => [name, index]));
  const disc = (repair) => findings.get(repair.views[0]).disc;
  const distance = (other) =>
    (2 * (other.class !== own.class) + (disc(other) !== disc(own))) * order.size +
    Math.abs(order.get(photosOf(other)[0]) - order.get(viewing.photo.id));
  const others = [...repairs.values()].filter((one) => one.tower === own.tower && isOpen(one) && !isApart(one, [own]));
  Object.assign(merging, {
    own,
    others: others.sort((a, b) => distance(a) - distance(b)),
    chosen: new Set(),
    last: -1,
  });
  show("merging-title", others.length ? "Which are the same defect?" : "No other repair can be this defect");
  show("merging-tower", own.tower);
  show("candidates", tile(own), ...others.map(tile));
  drawChoice();
  merging.dialog.showModal();
  (byId("candidates").querySelector("button") ?? byId("merge-cancel")).focus();
}

function tile(repair, index) {
  const best = findings.get(repair.views[0]);
  const isOwn = repair === merging.own;
  return html(
    isOwn ? "div" : "button",
    { class: "tile", onclick: isOwn ? null : (event) => toggleChoice(index, event.shiftKey) },
    html("img", { loading: "lazy", src: `string?${new URLSearchParams({ finding: best.id })}`, alt: "" }),
    best.crop && html("img", { class: "inset", loading: "lazy", src: best.crop, alt: "" }),
    html("b", {}, repair.class, repair.class !== merging.own.class && html("mark", {}, `becomes ${merging.own.class}`)),
    line(repair.id, discOf(best), repair.side, repair.phase),
    line(fileName(best.photo), repair.views.length > 1 && count(repair.views.length, "view")),
    html("span", { class: "badges" }, ...verdictBadges(repair)),
  );
}

/** With Shift, from the last one that was clicked. */
function toggleChoice(index, isRange) {
  const { others, chosen, last } = merging;
  if (isRange) chooseAll(others.slice(Math.min(index, last + 1), Math.max(index + 1, last)));
  else if (!chosen.delete(others[index])) chooseAll([others[index]]);
  merging.last = index;
  drawChoice();
}

function chooseAll(some) {
  for (const repair of some) if (!isApart(repair, [...merging.chosen])) merging.chosen.add(repair);
}

function drawChoice() {
  const { others, chosen } = merging;
  all("#candidates button").forEach((button, index) => {
    press(button, chosen.has(others[index]));
    disable(button, !chosen.has(others[index]) && isApart(others[index], [...chosen]));
  });
  show("merge-chosen", chosen.size ? `Merge ${chosen.size + 1} repairs` : "Merge", html("kbd", {}, "Enter"));
  disable(byId("merge-chosen"), !chosen.size);
}

function mergeChosen() {
  const { own, chosen, dialog } = merging;
  if (!chosen.size) return;
  dialog.close();
  const ids = [own, ...chosen].map((repair) => repair.views[0]);
  const [list, here] = [viewing.items, viewing.items[viewing.index]];
  const otherwise = () => viewer.open && Object.assign(viewing, { items: list, index: list.indexOf(here) });
  act(`merging ${count(chosen.size, "repair")} into ${own.id}`, () => ({ act: "merge", ids }), { otherwise });
  // At once, so that the reviewer who goes on meets none of them again.
  const merged = new Set([...chosen].map((repair) => repair.id));
  const left = list.filter((item) => item === here || !item.isRepair || !merged.has(repairOf.get(item.finding)?.id));
  Object.assign(viewing, { items: left, index: left.indexOf(here) });
  drawViewer();
}

byId("merge-chosen").onclick = mergeChosen;
byId("merge-cancel").onclick = () => merging.dialog.close();
byId("merge-all").onclick = () => {
  chooseAll(merging.others.filter((repair) => repair.class === merging.own.class));
  drawChoice();
};
merging.dialog.onkeydown = (event) => {
  const tiles = all("#candidates button");
  const by = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
  event.stopPropagation(); // Not for the viewer behind it.
  if (by) tiles.at((tiles.indexOf(event.target) + by) % tiles.length)?.focus();
  else if (event.key === "Enter" && merging.chosen.size && event.target.id !== "merge-cancel") mergeChosen();
  else return;
  event.preventDefault();
};
