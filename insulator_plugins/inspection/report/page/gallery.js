// The filters and the cards. Cards are added a page at a time, which keeps a long flight quick.

const CARDS_PER_PAGE = 60;

const { photos, classes } = JSON.parse(byId("data").textContent);
const allDefects = photos
  .flatMap((photo) => photo.defects.map((defect) => ({ photo, defect })))
  .sort((a, b) => b.defect.confidence - a.defect.confidence);
const allPhotos = photos.map((photo) => ({ photo }));
const markOnPlot = drawPlot(photos, (photo) => openViewer(allPhotos, photos.indexOf(photo)));

let tab = "defects";
let items = [];

function applyFilters() {
  const lowest = byId("confidence").valueAsNumber;
  const text = byId("name").value.toLowerCase();
  const isNamed = ({ photo }) => photo.photo.toLowerCase().includes(text);
  const confident = allDefects.filter((item) => item.defect.confidence >= lowest && isNamed(item));
  const ticked = new Set();
  document.getElementsByName("class").forEach((box, index) => {
    if (box.checked) ticked.add(classes[index]);
    const found = confident.filter(({ defect }) => defect.name === classes[index]);
    box.parentElement.querySelector("output").value = found.length.toLocaleString("en");
  });
  const lists = { defects: confident.filter(({ defect }) => ticked.has(defect.name)), photos: allPhotos.filter(isNamed) };

  byId("lowest").value = lowest.toFixed(2);
  for (const [name, noun] of [["defects", "defect"], ["photos", "photo"]]) {
    byId(`show-${name}`).replaceChildren(count(lists[name].length, noun));
    byId(`show-${name}`).setAttribute("aria-pressed", name === tab);
  }
  markOnPlot(new Set(lists.defects.map(({ photo }) => photo)));
  items = lists[tab];
  byId("nothing").hidden = items.length > 0;
  byId("nothing").replaceChildren(
    tab === "defects" && !allDefects.length ? "No defect was found in the inspected photos." : "Nothing matches the filters.",
  );
  byId("cards").replaceChildren();
  addCards();
}

function addCards() {
  const start = byId("cards").childElementCount;
  const page = items.slice(start, start + CARDS_PER_PAGE);
  byId("cards").append(...page.map((item, offset) => card(item, start + offset)));
  byId("more").hidden = start + page.length === items.length;
}

function card({ photo, defect }, index) {
  const source = defect ? defect.crop : photo.preview;
  const button = html(
    "button",
    { class: `card ${defect ? "" : photo.problem ? "failed" : photo.status}`, title: photo.photo },
    source ? html("img", { loading: "lazy", src: source, alt: "" }) : html("i", {}, "?"),
    html("b", {}, defect ? label(defect) : verdict(photo)),
    html("span", { class: "quiet" }, photo.photo),
  );
  button.onclick = () => openViewer(items, index);
  return button;
}

for (const name of ["defects", "photos"]) {
  byId(`show-${name}`).onclick = () => {
    tab = name;
    applyFilters();
  };
}
byId("filters").oninput = applyFilters;
byId("filters").onsubmit = (event) => event.preventDefault();
byId("more").onclick = addCards;
applyFilters();
