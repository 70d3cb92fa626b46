// The headline, the tabs and the cards. Cards are added a page at a time, which keeps a long flight quick.

const CARDS_PER_PAGE = 60;
const TABS = { repairs: "repair", defects: "finding", photos: "photo", towers: "tower" };

let tab, items;

function drawGallery(atLeast = 0) {
  const { lists, shown, byClass } = filtered();
  const active = activeFilters();
  drawHeadline();
  all("#classes output").forEach(
    (output, index) => (output.value = count(byClass.get(report.classes[index])?.length ?? 0, "repair")),
  );
  show("lowest", byId("confidence").valueAsNumber.toFixed(2));
  drawTabs(lists, active.length > 0);
  drawActiveFilters(active, lists.repairs.map((item) => repairOf.get(item.finding)).filter(isOpen));
  drawPlot(shown);
  items = lists[tab];
  byId("nothing").hidden = items.length > 0;
  show("nothing", active.length ? "Nothing matches the filters." : report.headline);
  show("cards");
  addCards(Math.max(atLeast, CARDS_PER_PAGE));
}

function drawHeadline() {
  const { tally } = report;
  const counts = { ...tally, unjudged: tally.photos - tally.judged };
  for (const cell of all("#summary div")) {
    const value = counts[cell.dataset.count];
    cell.querySelector("dd").replaceChildren(number(value));
    cell.classList.toggle("caution", value > 0 && cell.dataset.count === "unjudged");
  }
  show("headline", report.headline);
  show("show-unjudged", `${count(counts.unjudged, "photo")} may show defects that nobody has seen.`);
  byId("show-unjudged").hidden = !counts.unjudged;
  byId("coverage").classList.toggle("caution", counts.unjudged > 0 || report.gaps.length > 0);
}

/** Rejected repairs and findings are in no total, as on the work order. */
function drawTabs(lists, isFiltered) {
  const defects = [...findings.values()].filter((finding) => isDefect(finding) && isOpen(finding)).length;
  const totals = { repairs: report.tally.repairs, defects, photos: photos.size, towers: towers.size };
  for (const [name, noun] of Object.entries(TABS)) {
    const { length } = lists[name];
    const areRejected = byId("verdict").value === "rejected" && ["repairs", "defects"].includes(name);
    const part = isFiltered ? `${number(length)} of ` : "";
    show(`show-${name}`, areRejected ? count(length, `rejected ${noun}`) : part + count(totals[name], noun));
    press(byId(`show-${name}`), name === tab);
  }
}

/** Above the cards, since a phone folds the filters away. */
function drawActiveFilters(active, ordered) {
  const chip = ([words, turnOff]) => {
    const onclick = () => {
      turnOff();
      drawClasses();
      redraw();
    };
    return html("button", { class: "chip", title: "Turn this filter off", onclick }, words);
  };
  show("chips", ...active.map(chip));
  byId("active").hidden = !active.length;
  const isOneTower = active.length === 1 && isSet("tower");
  const part = isOneTower ? { tower: byId("tower").value } : { repairs: ordered.map((repair) => repair.id) };
  Object.assign(byId("print"), { href: orderAddress(part), hidden: !ordered.length });
  show(
    "print",
    isOneTower
      ? "Print this tower"
      : `Print ${ordered.length > 1 ? "these" : "this"} ${count(ordered.length, "repair")}`,
  );
}

function addCards(wanted, loading = "lazy") {
  const start = byId("cards").childElementCount;
  byId("more").hidden = tab === "towers" || start + wanted >= items.length;
  if (tab === "towers") return show("cards", items.length && towerTable(items));
  items.slice(start, start + wanted).forEach((item, offset) => {
    byId("cards").append(card(item, loading, () => openViewer(items, start + offset)));
  });
}

/** After a change of tab or filter, the list is read from its start. */
function redraw(isSettled = true) {
  drawGallery();
  if (isSettled) writeAddress(); // Browsers refuse as many entries as a slider makes.
  if (document.querySelector("main").getBoundingClientRect().top < 0) document.querySelector("main").scrollIntoView();
}

function chooseTower(name, nextTab = tab === "towers" ? "repairs" : tab) {
  byId("tower").value = name;
  tab = nextTab;
  redraw();
}

function showOnly(filters, nextTab) {
  setFilters(new URLSearchParams(filters));
  chooseTower("", nextTab);
}

for (const name of Object.keys(TABS)) byId(`show-${name}`).onclick = () => chooseTower(byId("tower").value, name);
byId("filters").oninput = (event) => redraw(event.target.type !== "range");
byId("confidence").onchange = writeAddress;
byId("filters").onsubmit = (event) => event.preventDefault();
byId("clear").onclick = () => showOnly({}, tab);
byId("show-unjudged").onclick = () => showOnly({ state: "unjudged" }, "photos");
byId("more").onclick = () => addCards(CARDS_PER_PAGE);
addEventListener("click", ({ target }) => (byId("downloads").open &&= byId("downloads").contains(target)));
onbeforeprint = () => {
  show("cards");
  addCards(items.length, "eager");
};
onafterprint = () => drawGallery();

const narrow = matchMedia("screen and (max-width: 800px)");
narrow.onchange = () => (byId("tools").open = !narrow.matches);
if (narrow.matches) for (const details of all("details")) details.open = false;
