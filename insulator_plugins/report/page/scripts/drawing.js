// Drawing a box, and moving the chosen one or its corners.

let drawnClass = null; // While the next drag draws a box.
let lastDefectClass = report.classes[0];

function setDrawing(name) {
  drawnClass = name;
  byId("photo").classList.toggle("drawing", Boolean(name));
  press(byId("draw"), name);
}

/** Whole pixels inside the photo, with the corners in order. */
function tidy([x1, y1, x2, y2]) {
  const { width, height } = viewing.photo;
  const box = [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
  return box.map((edge, index) => clamp(Math.round(edge), 0, index % 2 ? height : width));
}

async function saveBox({ id, name, box }, photo) {
  if (id) return save({ act: "move", id, box });
  setDrawing(null);
  choose((await save({ act: "draw", photo, name, box })).touched[0]);
}

stage.grab = ({ target }, start) => {
  const { photo, finding } = viewing;
  const corner = target.dataset.edges;
  // An insulator's box can fill the view, so dragging inside it pans.
  const isHeld = corner || (target.closest(".chosen") && isDefect(finding));
  if (photo.problem || !(drawnClass || isHeld)) return null;
  const original = drawnClass ? { name: drawnClass, box: [...start, ...start] } : finding;
  const moving = drawnClass ? "23" : (corner ?? "0123");
  let draft;
  return {
    move(point) {
      const edges = original.box.map(
        (edge, index) => edge + moving.includes(index) * (point[index % 2] - start[index % 2]),
      );
      drawBoxes((draft = { ...original, box: tidy(edges) }));
    },
    end: () => runKey(() => saveBox(draft, photo.id)),
  };
};

function nudge(direction) {
  const { finding } = viewing;
  const by = [
    [-1, 0],
    [1, 0],
    [0, -1],
    [0, 1],
  ][direction].map((value) => value * Math.max(2 / stage.scale, 1));
  if (finding) return saveBox({ id: finding.id, box: tidy(finding.box.map((edge, index) => edge + by[index % 2])) });
}

bind(["d"], "D", "Draw a missed defect", () => {
  if (viewing.finding && isDefect(viewing.finding)) lastDefectClass = viewing.finding.name;
  setDrawing(drawnClass ? null : lastDefectClass);
});
bind(["i"], "I", "Draw a missed insulator", () => setDrawing(drawnClass ? null : report.insulatorClasses[0]));
bind(
  ["Left", "Right", "Up", "Down"].map((side) => `Shift+Arrow${side}`),
  "Shift ← → ↑ ↓",
  "Move the box. Or drag it, or a corner",
  nudge,
);
viewer.oncancel = (event) => {
  if (drawnClass) event.preventDefault();
  setDrawing(null);
};
