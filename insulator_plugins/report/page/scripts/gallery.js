// The headline, the tabs and the cards. Cards are added a page at a time, which keeps a long flight quick.

const CARDS_PER_PAGE = 60;
const TABS = { repairs: "repair", defects: "finding", photos: "photo", towers: "tower" };

let tab, items;

function drawGallery(atLeast = 0) {
  const { lists, marked, isFiltered, byClass } = filtered();
  drawHeadline();
  all("#classes output").forEach(
    (output, index) => (output.value = number(byClass.get(report.classes[index])?.length ?? 0)),
  );
  show("lowest", byId("confidence").valueAsNumber.toFixed(2));
  byId("clear").hidden = !isFiltered;
  for (const [name, noun] of Object.entries(TABS)) {
    show(`show-${name}`, count(lists[name].length, noun));
    press(byId(`show-${name}`), name === tab);
  }
  drawPlot(marked);
  items = lists[tab];
  byId("nothing").hidden = items.length > 0;
  show("nothing", isFiltered ? "Nothing matches the filters." : report.headline);
  show("cards");
  addCards(Math.max(atLeast, CARDS_PER_PAGE));
}

function drawHeadline() {
  const unjudged = report.tally.photos - report.tally.judged;
  for (const cell of all("#summary div")) {
    const value = report.tally[cell.dataset.count];
    cell.querySelector("dd").replaceChildren(number(value));
    cell.classList.toggle("caution", value > 0 && cell.dataset.count.startsWith("not_"));
  }
  show("headline", report.headline);
  show("show-unjudged", `${count(unjudged, "photo")} may show defects that nobody has seen.`);
  byId("show-unjudged").hidden = !unjudged;
  byId("coverage").classList.toggle("caution", unjudged > 0);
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
