// Drawing a box, and moving the chosen one or its corners.

let drawnClass = null; // While the next drag draws a box.
let lastDefectClass = report.classes[0];

function setDrawing(name) {
  drawnClass = name;
  byId("photo").classList.toggle("drawing", Boolean(name));
  const isInsulator = report.insulatorClasses.includes(name);
  press(byId("draw"), name && !isInsulator);
  press(byId("draw-insulator"), isInsulator);
}

/** Whole pixels inside the photo, with the corners in order. */
function tidy([x1, y1, x2, y2], { width, height }) {
  const box = [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
  return box.map((edge, index) => clamp(Math.round(edge), 0, index % 2 ? height : width));
}

function saveBox({ id, name, box }, photo) {
  if (id) return act(`moving a box in ${fileName(photo)}`, () => ({ act: "move", id, box }));
  setDrawing(null);
  viewing.finding = undefined; // Until the new box has an id, a key must not reach the one that was chosen before.
  const then = ({ touched: [drawn] }, step) => {
    step.finding = drawn;
    if (viewing.photo.id === photo && !viewing.finding) choose(drawn);
  };
  act(`drawing a box in ${fileName(photo)}`, () => ({ act: "draw", photo, name, box }), { then });
  drawEditor();
}

/** One at each corner, and one below that moves the whole box. They stand outside it, so a small box stays in view. */
function handles(box, pixel) {
  const reach = (matchMedia("(any-pointer: coarse)").matches ? 22 : 12) * pixel;
  const handle = (edges, [x, y], [right, down], ...shapes) =>
    svg(
      "g",
      { "data-edges": edges, transform: `translate(${x} ${y}) scale(${pixel})` },
      svg("circle", {
        class: "reach",
        cx: (0.7 * right * reach) / pixel,
        cy: (0.7 * down * reach) / pixel,
        r: reach / pixel,
      }),
      ...shapes,
    );
  const corners = ["01", "21", "03", "23"].map(([across, down]) => {
    const [right, below] = [across - 1, down - 2];
    const dot = svg("circle", { cx: 4 * right, cy: 4 * below, r: 5.5 });
    return handle(across + down, [box[across], box[down]], [right, below], dot);
  });
  const arrows = svg("path", { d: "M-7 0H7M0-7V7M-4-2-7 0-4 2M4-2 7 0 4 2M-2-4 0-7 2-4M-2 4 0 7 2 4" });
  const middle = [(box[0] + box[2]) / 2, box[3] + 2 * reach];
  return [...corners, handle("0123", middle, [0, 0], svg("circle", { r: 10 }), arrows)];
}

/** Only a handle holds the box. A drag anywhere else pans, also inside it. */
stage.grab = ({ target }, start) => {
  const { photo, finding } = viewing;
  const held = target.closest("[data-edges]")?.dataset.edges;
  if (photo.problem || !(drawnClass || held)) return null;
  const original = drawnClass ? { name: drawnClass, box: [...start, ...start] } : finding;
  const moving = drawnClass ? "23" : held;
  let draft;
  return {
    move(point) {
      const edges = original.box.map(
        (edge, index) => edge + moving.includes(index) * (point[index % 2] - start[index % 2]),
      );
      drawBoxes((draft = { ...original, box: tidy(edges, photo) }));
    },
    end: () => runKey(() => saveBox(draft, photo.id)),
  };
};

/** From where the box is when the act is sent, so that quick presses add up. */
function nudge(direction) {
  const { finding, photo } = viewing;
  const [axis, by] = [direction >> 1, (direction % 2 ? 1 : -1) * Math.max(2 / stage.scale, 1)];
  const box = () =>
    tidy(
      findings.get(finding.id).box.map((edge, index) => edge + by * (index % 2 === axis)),
      photo,
    );
  if (finding) act(`moving a box in ${fileName(photo.id)}`, () => ({ act: "move", id: finding.id, box: box() }));
}

bind(["d"], "D", "Draw a missed defect", () => {
  if (viewing.finding && isDefect(viewing.finding)) lastDefectClass = viewing.finding.name;
  setDrawing(drawnClass ? null : lastDefectClass);
});
bind(["i"], "I", "Draw a missed insulator", () => setDrawing(drawnClass ? null : report.insulatorClasses[0]));
bind(
  ["Left", "Right", "Up", "Down"].map((side) => `Shift+Arrow${side}`),
  "Shift ← → ↑ ↓",
  "Move the box. Or drag its handles",
  nudge,
);
byId("draw-insulator").hidden = !report.insulatorClasses.length;
viewer.oncancel = (event) => {
  if (drawnClass) event.preventDefault();
  setDrawing(null);
};
