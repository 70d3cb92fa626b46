// What the plot draws. No marker ever covers another.

const TOWER_CELL = 30;
const DOT_CELL = 12;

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
  const markers = groups.map(({ at, own }) => towerMarker(at, own, groups.length <= 12));
  const north = svg("text", { x: 10, y: 20 }, "↑ N");
  show("plot", ...photoDots(groups.map((group) => group.at)), ...markers, north, ...scaleBar(height - 12));
}

/** One tower with its number of repairs, or several that are too close at this zoom. */
function towerMarker(at, own, isNamed) {
  const sum = (key) => own.reduce((total, tower) => total + tower[key], 0);
  const kind = sum("repairs")
    ? "defects"
    : !sum("photos")
      ? "unseen"
      : sum("judged") < sum("photos")
        ? "failed"
        : "others";
  const name = own.length > 1 ? count(own.length, "tower") : own[0].tower;
  const visited = own.filter((tower) => tower.photos);
  const pick = () => (visited.length === 1 ? chooseTower(visited[0].tower) : plot.zoom(3, at));
  const square = (shift) => svg("rect", { x: shift - 10, y: -shift - 10, width: 20, height: 20, rx: 4 });
  return marker(
    at,
    `tower ${kind}`,
    `${name}: ${count(sum("repairs"), "repair")}, ${count(sum("photos"), "photo")}`,
    pick,
    own.length > 1 && square(3),
    square(0),
    svg("text", { class: "inside", y: 4, "text-anchor": "middle" }, sum("repairs") > 99 ? "99+" : sum("repairs")),
    isNamed && !chosenPhotos().length && svg("text", { y: 23, "text-anchor": "middle" }, name.slice(0, 16)),
  );
}

/** A dot that would cover something moves out along a spiral, and keeps a line to its place. */
function photoDots(towerSpots) {
  const own = chosenPhotos();
  const list = own.map((photo) => ({ photo: photo.id }));
  const [lines, dots] = [[], []];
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
  own.forEach((photo, index) => {
    const [x, y] = plot.toScreen(metres(photo));
    const spiral = (turn) => [
      x + 4 * Math.sqrt(turn) * Math.cos(2.4 * turn),
      y + 4 * Math.sqrt(turn) * Math.sin(2.4 * turn),
    ];
    let turn = tried.get(`${cell([x, y])}`) ?? 0;
    while (!isFree(spiral(turn))) turn++;
    const at = spiral(turn);
    tried.set(`${cell([x, y])}`, turn);
    taken.set(`${cell(at)}`, [...(taken.get(`${cell(at)}`) ?? []), at]);
    const kind = markedPhotos.has(photo.id) ? "defects" : photo.coverage === "judged" ? "others" : "failed";
    if (turn) lines.push(svg("line", { x1: x, y1: y, x2: at[0], y2: at[1] }));
    dots.push(marker(at, kind, photo.id, () => openViewer(list, index), svg("circle", { r: 5 })));
  });
  return [...lines, ...dots];
}

function scaleBar(y) {
  const most = 90 / plot.scale;
  const length = [5, 2, 1].map((step) => step * 10 ** Math.floor(Math.log10(most))).find((value) => value <= most);
  const end = 10 + length * plot.scale;
  const text = length < 1000 ? `${number(length)} m` : `${number(length / 1000)} km`;
  return [svg("path", { d: `M10 ${y - 4}V${y}H${end}v-4` }), svg("text", { x: end + 6, y: y + 1 }, text)];
}
