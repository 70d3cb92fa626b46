// The camera positions: north up, at one scale both ways.

const METRES_PER_DEGREE = 111320;
const PLOT_SIZE = 300;
const PLOT_MARGIN = 32;

/** Draws the plot, and returns a function that marks a set of photos on it. */
function drawPlot(photos, onPick) {
  const placed = photos.filter((photo) => photo.camera.latitude !== null);
  const unplaced = photos.length - placed.length;
  if (!placed.length) {
    byId("plot").parentElement.replaceChildren(html("p", { class: "quiet" }, "No photo has a GPS position."));
    return () => {};
  }
  if (unplaced) byId("unplaced").append(`Without GPS: ${count(unplaced, "photo")}.`);

  const points = placed.map((photo) => metresFrom(placed[0].camera, photo.camera));
  const [across, down] = [0, 1].map((axis) => extent(points.map((point) => point[axis])));
  const span = Math.max(across.length, down.length, 10);
  const scale = (PLOT_SIZE - 2 * PLOT_MARGIN) / span;
  const dots = placed.map((photo, index) => {
    const [x, y] = points[index];
    const cx = PLOT_SIZE / 2 + (x - across.middle) * scale;
    const cy = PLOT_SIZE / 2 + (y - down.middle) * scale;
    const dot = svg("circle", { cx, cy, r: placed.length > 200 ? 3 : 5 }, svg("title", {}, photo.photo));
    dot.onclick = () => onPick(photo);
    return dot;
  });
  const layers = Object.fromEntries(["others", "defects", "failed"].map((name) => [name, svg("g", { class: name })]));
  const north = svg("text", { x: PLOT_SIZE - 10, y: 20, "text-anchor": "end" }, "↑ N");
  byId("plot").append(...Object.values(layers), north, ...scaleBar(span, scale));

  return (marked) =>
    placed.forEach((photo, index) => {
      const layer = layers[photo.problem ? "failed" : marked.has(photo) ? "defects" : "others"];
      if (dots[index].parentNode !== layer) layer.append(dots[index]);
    });
}

function metresFrom(origin, camera) {
  const east = ((camera.longitude - origin.longitude + 540) % 360) - 180; // Also across the date line.
  const south = origin.latitude - camera.latitude;
  return [east * Math.cos((origin.latitude * Math.PI) / 180) * METRES_PER_DEGREE, south * METRES_PER_DEGREE];
}

function extent(values) {
  const [low, high] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
  return { middle: (low + high) / 2, length: high - low };
}

function scaleBar(span, scale) {
  const power = 10 ** Math.floor(Math.log10(span / 2));
  const metres = [5, 2, 1].map((step) => step * power).find((length) => length <= span / 2);
  const [end, y] = [10 + metres * scale, PLOT_SIZE - 12];
  return [
    svg("path", { d: `M10 ${y - 4}V${y}H${end}v-4` }),
    svg("text", { x: end + 6, y: y + 1 }, metres < 1000 ? `${metres} m` : `${metres / 1000} km`),
  ];
}
