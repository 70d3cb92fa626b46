// One table for the viewer's keys, its buttons and its help.

const keys = new Map();
let runKey = (action) => action();

function bind(names, shown, meaning, action) {
  names.forEach((name, index) => keys.set(name, () => action(index)));
  byId("keys").append(html("dt", {}, shown), html("dd", {}, meaning));
}

bind(["ArrowLeft", "ArrowRight"], "← →", "Previous, next", (index) => step(2 * index - 1));
bind(["ArrowUp", "ArrowDown"], "↑ ↓", "Another view of the repair, or box of the photo", (index) =>
  stepWithin(2 * index - 1),
);
bind(["-", "+", "="], "+ −", "Zoom. The wheel and dragging work too", (index) => stage.zoom(index ? 1.5 : 1 / 1.5));
bind(["f"], "F", "Zoom to the box, or back", toggleFocus);
bind(["b"], "B", "Hide or show the boxes", () => press(byId("show-boxes"), !byId("photo").classList.toggle("bare")));
bind(["?"], "?", "These keys", () => press(byId("show-keys"), !byId("keys").toggleAttribute("hidden")));

for (const button of all("[data-key]")) {
  button.append(html("kbd", { "aria-hidden": true }, button.dataset.key.toUpperCase()));
  button.onclick = () => runKey(keys.get(button.dataset.key));
}

viewer.onkeydown = (event) => {
  const plain = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const action = (event.shiftKey && keys.get(`Shift+${plain}`)) || keys.get(plain);
  const isBrowsers = event.altKey || ((event.ctrlKey || event.metaKey) && plain !== "z");
  const isHeldVerdict = event.repeat && !event.key.startsWith("Arrow");
  if (!action || isBrowsers || isHeldVerdict || event.target.matches("textarea, select")) return;
  event.preventDefault();
  runKey(action);
};
