// One table for the viewer's keys, its buttons and its help.

const DOUBLE_TAP_MS = 350;

const keys = new Map();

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

function runKey(action) {
  if (report.review) saveDrafts(); // A tap on a button does not end the typing in every browser.
  action();
}

let lastTap = {};

/** The second half of a double click would meet the next item, unseen, or a button that the first half opened. */
function isSecondClick({ detail, timeStamp, currentTarget: button }) {
  const isSoon = lastTap.button === button && timeStamp - lastTap.timeStamp < DOUBLE_TAP_MS;
  lastTap = { button, timeStamp };
  return detail > 1 || isSoon; // Not every browser counts taps.
}

for (const button of all("[data-key]")) {
  const { key } = button.dataset;
  if (!button.ariaLabel) button.append(html("kbd", { "aria-hidden": true }, key.toUpperCase().replace("SHIFT+", "⇧")));
  button.onclick = (event) => ("repeats" in button.dataset || !isSecondClick(event)) && runKey(keys.get(key));
}

// On the document, since the focus falls back to it whenever the focused element is drawn anew.
document.onkeydown = (event) => {
  const plain = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const action = (event.shiftKey && keys.get(`Shift+${plain}`)) || keys.get(plain);
  const isBrowsers = event.altKey || ((event.ctrlKey || event.metaKey) && !["z", "y"].includes(plain));
  const isHeldVerdict = event.repeat && !event.key.startsWith("Arrow");
  const isViewers =
    all("dialog[open]").at(-1) === viewer && !event.target.matches("#viewer :is(input, textarea, select)");
  if (!action || isBrowsers || isHeldVerdict || !isViewers) return;
  event.preventDefault();
  runKey(action);
};
