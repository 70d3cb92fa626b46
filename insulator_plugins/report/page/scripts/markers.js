// What the plot draws. No marker ever covers another.

const TOWER_CELL = 30;
const DOT_CELL = 14;
const LONGEST_NAME = 20;

function marker([x, y], kind, title, pick, ...shapes) {
  const attributes = { class: kind, transform: `translate(${x} ${y})`, role: "button", "aria-label": title };
  return Object.assign(svg("g", attributes, svg("title", {}, title), ...shapes), { pick, at: [x, y] });
}

function drawMarkers() {
  const [width, height] = plot.size;
  const groups = [];
  for (const [name, point] of towerPoints) {
    const [x, y] = plot.toScreen(point);
    if (x < -20 || y < -20 || x > width + 20 || y > height + 20) continue;
    const near = groups.find(({ at }) => Math.hypot(at[0] - x, at[1] - y) < TOWER_CELL);
    if (near) near.own.push(towers.get(name));
    else groups.push({ at: [x, y], own: [towers.get(name)] });
  }
  const markers = groups.map(({ at, own }) => towerMarker(at, own));
  const north = svg("text", { x: 10, y: 20 }, "↑ N");
  const names = chosenPhotos().length ? [] : towerNames(groups);
  show("plot", ...dots(groups.map((group) => group.at)), ...markers, ...names, north, ...scaleBar(height - 12));
}

const groupName = (own) => (own.length > 1 ? count(own.length, "tower") : own[0].tower);

/** Towers of one line differ at the end of their names, so a long one loses its middle. */
function shortened(name) {
  const letters = [...name];
  return letters.length > LONGEST_NAME
    ? `${letters.slice(0, 6).join("")}…${letters.slice(7 - LONGEST_NAME).join("")}`
    : name;
}

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = "11px system-ui, sans-serif";

/** Each name goes on the first free side of its marker. One that has none shows when the map is zoomed in. */
function towerNames(groups) {
  const [width, height] = plot.size;
  const furniture = [
    [0, 0, 40, 26],
    [width - 130, 0, width, 44],
    [0, height - 24, 150, height],
  ];
  const taken = [...furniture, ...groups.map(({ at: [x, y] }) => [x - 11, y - 11, x + 11, y + 11])];
  const isFree = ([x1, y1, x2, y2]) =>
    x1 >= 0 &&
    y1 >= 0 &&
    x2 <= width &&
    y2 <= height &&
    taken.every((box) => x2 <= box[0] || x1 >= box[2] || y2 <= box[1] || y1 >= box[3]);
  return groups.flatMap(({ at: [x, y], own }) => {
    const name = shortened(groupName(own));
    const length = ruler.measureText(name).width + 4;
    const centred = clamp(x - length / 2, 0, width - length);
    const corners = [
      [centred, y + 12],
      [centred, y - 30],
      [x + 14, y - 8],
      [x - 13 - length, y - 8],
    ];
    const box = corners.map(([left, top]) => [left, top, left + length, top + 16]).find(isFree);
    if (!box) return [];
    taken.push(box);
    return svg("text", { class: "name", x: box[0] + 2, y: box[1] + 12 }, name);
  });
}

/** One tower with its number of repairs, or several that are too close at this zoom. */
function towerMarker(at, own) {
  const sum = (key) => own.reduce((total, tower) => total + tower[key], 0);
  const kind = sum("repairs")
    ? "defects"
    : !sum("photos")
      ? "unseen"
      : sum("judged") < sum("photos") || own.some((tower) => !tower.photos)
        ? "failed"
        : "others";
  const visited = own.filter((tower) => tower.photos);
  const pick = () => (visited.length === 1 ? chooseTower(visited[0].tower) : plot.zoom(3, at));
  const square = (shift) => svg("rect", { x: shift - 10, y: -shift - 10, width: 20, height: 20, rx: 4 });
  return marker(
    at,
    `tower ${kind}`,
    `${groupName(own)}: ${count(sum("repairs"), "repair")}, ${count(sum("photos"), "photo")}`,
    pick,
    own.length > 1 && square(3),
    square(0),
    svg("text", { class: "inside", y: 4, "text-anchor": "middle" }, sum("repairs") > 99 ? "99+" : sum("repairs")),
  );
}

/** The chosen tower's repairs and cameras. A filter only fades them: a colour always tells what the report says. */
function dots(towerSpots) {
  const [located, own] = [chosenRepairs(), chosenPhotos()];
  const [repairList, photoList] = [located.map(repairItem), own.map((photo) => ({ photo: photo.id }))];
  const { lines, spotFor } = spreader(towerSpots);
  const dot = (record, place, kind, title, pick, shape) =>
    marker(spotFor(place), `${kind} ${passesFilters.has(record) ? "" : "faded"}`, title, pick, shape);
  const diamonds = located.map((repair, index) => {
    const shape = svg("polygon", { points: "0,-7 7,0 0,7 -7,0" });
    return dot(
      repair,
      repair.location,
      "repair",
      `${repair.id}: ${repair.class}`,
      () => openViewer(repairList, index),
      shape,
    );
  });
  const cameras = own.map((photo, index) =>
    dot(photo, photo, tone(photo), photo.id, () => openViewer(photoList, index), svg("circle", { r: 6 })),
  );
  return [...lines, ...diamonds, ...cameras];
}

/** A dot that would cover something moves out along a spiral, and keeps a line to its place. */
function spreader(towerSpots) {
  const lines = [];
  const cell = (point) => point.map((value) => Math.floor(value / DOT_CELL));
  const taken = new Map();
  const tried = new Map();
  const isFree = ([x, y]) => {
    const [column, row] = cell([x, y]);
    const around = [-1, 0, 1].flatMap((right) =>
      [-1, 0, 1].flatMap((down) => taken.get(`${column + right},${row + down}`) ?? []),
    );
    const isClear = (gap) => (other) => Math.hypot(other[0] - x, other[1] - y) >= gap;
    return around.every(isClear(DOT_CELL)) && towerSpots.every(isClear(20));
  };
  const spotFor = (place) => {
    const [x, y] = plot.toScreen(metres(place));
    const spiral = (turn) => [
      x + 4 * Math.sqrt(turn) * Math.cos(2.4 * turn),
      y + 4 * Math.sqrt(turn) * Math.sin(2.4 * turn),
    ];
    let turn = tried.get(`${cell([x, y])}`) ?? 0;
    while (!isFree(spiral(turn))) turn++;
    const at = spiral(turn);
    tried.set(`${cell([x, y])}`, turn);
    taken.set(`${cell(at)}`, [...(taken.get(`${cell(at)}`) ?? []), at]);
    if (turn) lines.push(svg("line", { x1: x, y1: y, x2: at[0], y2: at[1] }));
    return at;
  };
  return { lines, spotFor };
}

function scaleBar(y) {
  const most = 90 / plot.scale;
  const length = [5, 2, 1].map((step) => step * 10 ** Math.floor(Math.log10(most))).find((value) => value <= most);
  const end = 10 + length * plot.scale;
  const text = length < 1000 ? `${number(length)} m` : `${number(length / 1000)} km`;
  return [svg("path", { d: `M10 ${y - 4}V${y}H${end}v-4` }), svg("text", { x: end + 6, y: y + 1 }, text)];
}
