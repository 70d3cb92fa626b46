// The towers, north up, and the cameras and repairs of the chosen one.

const METRES_PER_DEGREE = 111195;

const plot = new PanZoom(byId("plot"), drawMarkers, (target) => target.closest("[role=button]")?.pick());
plot.limits = [1e-5, 200];

let photosByTower, towerPoints, visitedTowers, framedTower;
let passesFilters; // The photos and repairs that do.

function metres(place) {
  const origin = visitedTowers[0];
  const east = ((place.longitude - origin.longitude + 540) % 360) - 180; // Also across the date line.
  const south = origin.latitude - place.latitude;
  return [east * Math.cos((origin.latitude * Math.PI) / 180) * METRES_PER_DEGREE, south * METRES_PER_DEGREE];
}

function placeTowers() {
  const placed = [...towers.values()].filter(isPlaced);
  photosByTower = groupBy([...photos.values()].filter(isPlaced), (photo) => photo.tower);
  visitedTowers = placed.filter((tower) => photosByTower.has(tower.tower));
  towerPoints = new Map(visitedTowers.length ? placed.map((tower) => [tower.tower, metres(tower)]) : []);
  framedTower = undefined;
}
placeTowers();

const chosenTower = () => byId("tower").value || (visitedTowers.length === 1 ? visitedTowers[0].tower : "");
const chosenPhotos = () => (photosByTower.get(chosenTower()) ?? []).map(({ id }) => photos.get(id));
const chosenRepairs = () =>
  [...repairs.values()].filter((one) => one.tower === chosenTower() && one.location && isOpen(one));

function drawPlot(shown) {
  passesFilters = shown;
  byId("map").classList.toggle("empty", !visitedTowers.length);
  if (!visitedTowers.length) return show("plot-note", "No photo has a GPS position.");
  const unplaced = report.photos.filter((photo) => !isPlaced(photo)).length;
  const note = chosenPhotos().length
    ? "A dot is a camera. A diamond is a repair whose own position is known."
    : "Choose a tower to see its photos.";
  show("plot-note", note, unplaced && ` Without GPS: ${count(unplaced, "photo")}.`);
  if (framedTower === chosenTower()) drawMarkers();
  else frameChoice();
}

function frameChoice() {
  framedTower = chosenTower();
  const own = [...chosenPhotos(), ...chosenRepairs().map((repair) => repair.location)];
  if (visitedTowers.length) frame(own.length ? [towers.get(framedTower), ...own].filter(isPlaced) : visitedTowers);
}

function frame(places) {
  const points = places.map(metres);
  const edge = (pick, axis) => points.reduce((value, point) => pick(value, point[axis]), points[0][axis]);
  plot.fit([edge(Math.min, 0) - 2, edge(Math.min, 1) - 2, edge(Math.max, 0) + 2, edge(Math.max, 1) + 2], 40);
}

function stepMarker(by) {
  const markers = all("#plot [role=button]");
  const current = markers.findIndex((marker) => marker.classList.contains("current"));
  const next = markers.at((current + by) % markers.length);
  markers.forEach((marker) => marker.classList.toggle("current", marker === next));
  if (next) show("plot-note", next.getAttribute("aria-label"));
}

byId("plot").onkeydown = (event) => {
  const direction = { ArrowLeft: [1, 0], ArrowUp: [0, 1], ArrowRight: [-1, 0], ArrowDown: [0, -1] }[event.key];
  const factor = { "+": 2, "=": 2, "-": 0.5 }[event.key];
  const current = document.querySelector("#plot .current");
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (direction && event.shiftKey) plot.pan(direction.map((value) => 60 * value));
  else if (direction) stepMarker(-direction[0] - direction[1]);
  else if (factor) plot.zoom(factor, current?.at);
  else if (event.key === "Enter") current?.pick();
  else if (event.key === "Escape" || event.key === "0") byId("plot-all").click();
  else return;
  event.preventDefault();
};
for (const button of all("[data-zoom]")) button.onclick = () => plot.zoom(+button.dataset.zoom);
byId("plot-all").onclick = () => {
  chooseTower("");
  frameChoice();
};
new ResizeObserver(frameChoice).observe(byId("legend")); // It is as wide as the plot.
