// Talking to the review server. Nothing is shown as changed until the server has it on disk.

const UNDO_KEY = `undo ${location.pathname}`;
const undoable = JSON.parse(sessionStorage.getItem(UNDO_KEY) ?? "[]"); // This window's own changes.
const waiting = [];
const drafts = new Map(); // Notes that are not saved yet, by the id of what they are about.

let failure = "";
let isOutdated = false; // A new run has added photos or towers.

/** Keys that are pressed during a save wait for it, so that each meets the item that the reviewer expects. */
runKey = async (action) => {
  if (waiting.push(action) > 1) return;
  for (; waiting.length; waiting.shift()) {
    try {
      const pending = waiting[0]();
      drawSaving();
      if (pending instanceof Promise) await pending;
    } catch (error) {
      failure = `Not saved. ${error.message}`;
      waiting.length = 1;
      if (viewer.open) drawViewer();
    }
  }
  drawSaving();
};

async function ask(query, options) {
  const address = `changes?${new URLSearchParams({ since: report.review.revision, ...query })}`;
  const response = await fetch(address, options).catch(() => null);
  if (!response || response.status === 403)
    throw Error("The server has stopped. Run insulator review again, and open its new address.");
  const answer = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  if (!response.ok) throw Object.assign(Error(answer.error), { status: response.status });
  take(answer);
  return answer;
}

/** `seen` is the revision that the reviewer had in view. The server refuses to replace anything newer. */
async function save(act, seen = report.review.revision) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(act) };
  const answer = await ask({ seen }, options).catch(async (error) => {
    await ask().catch(() => {});
    throw error;
  });
  failure = "";
  if (act.act !== "undo")
    undoable.push({ revision: answer.saved, finding: viewing.finding?.id, photo: viewing.photo.id });
  sessionStorage.setItem(UNDO_KEY, JSON.stringify(undoable));
  return answer;
}

function forgetUndo() {
  undoable.pop();
  sessionStorage.setItem(UNDO_KEY, JSON.stringify(undoable));
}

function take({ edition, revision, changes, overview }) {
  isOutdated = edition !== report.review.edition;
  if (isOutdated) return drawSaving();
  if (revision <= report.review.revision) return;
  report.review.revision = revision;
  for (const [name, records] of Object.entries({ findings, repairs, photos, towers })) {
    for (const [id, record] of Object.entries(changes[name])) {
      if (record) records.set(id, record);
      else records.delete(id);
    }
  }
  Object.assign(report, overview);
  link();
  drawClasses();
  if (!viewer.open) return drawGallery(byId("cards").childElementCount);
  Object.assign(viewing, { finding: findings.get(viewing.finding?.id), photo: photos.get(viewing.photo.id) });
  drawViewer();
}

function drawSaving() {
  if (isOutdated && !waiting.length && !drafts.size) location.reload();
  const [kind, text] = waiting.length
    ? ["busy", "Saving…"]
    : failure || drafts.size
      ? ["unsaved", "Not saved"]
      : ["", "Saved"];
  for (const status of all(".saving")) Object.assign(status, { className: `saving ${kind}`, textContent: text });
  for (const alert of all(".failure")) Object.assign(alert, { hidden: !failure, textContent: failure });
  byId("undo").setAttribute("aria-disabled", !undoable.length);
}

const catchUp = () => document.hidden || waiting.length || ask().catch(() => {});
setInterval(catchUp, 3000);
onfocus = catchUp;
onbeforeunload = (event) => (waiting.length || drafts.size ? event.preventDefault() : undefined);
viewer.addEventListener("close", () => drawGallery(byId("cards").childElementCount));
drawSaving();
