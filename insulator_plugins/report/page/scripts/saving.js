// Talking to the review server. An act takes its object from the screen at once, and the reviewer may go on at once.
// Acts are then sent in turn, and nothing is shown as changed until the server has it on disk.

const STEPS_KEY = `steps ${location.pathname} ${report.review.history}`;
const waiting = [];
const drafts = new Map(); // Texts that are not saved yet. See editor.js.

/** This window's own changes, each with its `words`, its place, and the `revision` that last did or undid it. */
let steps = JSON.parse(sessionStorage.getItem(STEPS_KEY)) ?? { done: [], undone: [] };
let failure = "";
let isOutdated = false; // A new run, or an edit of the journal, has changed more than the server can tell.

/**
 * `words` name the act for the reviewer. `request` is called when its turn has come, so it sees the earlier acts' results.
 * `then` gets the server's answer, and `otherwise` is called if the act is not saved.
 */
function act(words, request, { then, otherwise, place = placeNow() } = {}) {
  const step = { words, ...place };
  send({ step, request, then, otherwise }, { done: [...steps.done, step], undone: [] });
  tell();
}

/** Undo and redo both take back a step's last revision. */
function takeBack(from, to, word) {
  saveDrafts();
  const step = steps[from].at(-1);
  if (!step) return;
  const without = { ...steps, [from]: steps[from].slice(0, -1) };
  const job = {
    step,
    request: () => ({ act: "undo", revision: step.revision }),
    then: () => viewing.photo.id === step.photo && !viewing.finding && choose(step.finding),
    otherwise: (error) => error?.status === 400 && (steps = without), // It never will, and must not block the others.
  };
  send(job, { ...without, [to]: [...steps[to], step] });
  reveal(step);
  tell(`${word}: ${step.words}`);
}

async function send(job, nextSteps) {
  waiting.push({ ...job, stepsBefore: steps });
  steps = nextSteps;
  drawSaving();
  if (waiting.length > 1) return;
  for (; waiting.length; waiting.shift()) {
    const { step, request, then } = waiting[0];
    try {
      const body = JSON.stringify(request());
      const { revision: seen, history } = report.review;
      const answer = await ask(
        { seen, history },
        { method: "POST", headers: { "Content-Type": "application/json" }, body },
      );
      [step.revision, failure] = [answer.saved, ""];
      then?.(answer, step);
    } catch (error) {
      await ask().catch(() => {});
      giveUp(error);
    }
  }
  sessionStorage.setItem(STEPS_KEY, JSON.stringify(steps));
  drawSaving();
}

/** Later acts may have counted on the one that failed, so they are dropped too, and the reviewer is taken back. */
function giveUp(error) {
  const [failed, ...later] = waiting;
  waiting.length = 1;
  steps = failed.stepsBefore;
  for (const job of later) job.otherwise?.();
  failed.otherwise?.(error);
  failure = `Not saved: ${failed.step.words}${later.length ? `, and ${count(later.length, "later change")}` : ""}. ${error.message}`;
  tell();
  if (viewer.open && !isTyping()) reveal(failed.step);
}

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

function take({ edition, revision, changes, overview }) {
  isOutdated = edition !== report.review.edition;
  if (isOutdated) return drawSaving();
  if (revision <= report.review.revision) return;
  report.review.revision = revision;
  const repairsBefore = repairOf;
  if (overview.towers) towers.clear();
  for (const tower of overview.towers ?? []) towers.set(tower.tower, tower);
  for (const [name, records] of Object.entries({ findings, repairs, photos, towers })) {
    for (const [id, record] of Object.entries(changes[name])) {
      if (record) records.set(id, record);
      else records.delete(id);
    }
  }
  Object.assign(report, overview);
  link();
  drawClasses();
  if (overview.towers) for (const draw of [drawTowerFilter, drawTowerChoices, placeTowers]) draw();
  if (viewer.open) followChanges(repairsBefore);
  else drawGallery(byId("cards").childElementCount);
}

function tell(text = "") {
  show("told", text);
}

function drawSaving() {
  if (isOutdated && !waiting.length && !drafts.size) location.reload();
  const isUnsaved = failure || drafts.size;
  const [kind, text] = waiting.length ? ["busy", "Saving…"] : isUnsaved ? ["unsaved", "Not saved"] : ["", "Saved"];
  for (const status of all(".saving")) Object.assign(status, { className: `saving ${kind}`, textContent: text });
  for (const alert of all(".failure")) Object.assign(alert, { hidden: !failure, textContent: failure });
  for (const [id, word, step] of [
    ["undo", "Undo", steps.done.at(-1)],
    ["redo", "Redo", steps.undone.at(-1)],
  ]) {
    disable(byId(id), !step);
    byId(id).title = step ? `${word}: ${step.words}` : "";
  }
}

const catchUp = () => document.hidden || waiting.length || ask().catch(() => {});
setInterval(catchUp, 3000);
onfocus = catchUp;
onbeforeunload = (event) => (waiting.length || drafts.size ? event.preventDefault() : undefined);
viewer.addEventListener("close", () => {
  saveDrafts();
  if (!viewer.open) drawGallery(byId("cards").childElementCount);
});
drawSaving();
