// The reviewer's keys.

const VERDICT_WORDS = { confirmed: "confirming", rejected: "rejecting", unreviewed: "reopening" };

/** Of a repair or a box, for the reviewer. */
const nameOf = (judged) => (judged.views ? judged.id : `a box in ${fileName(judged.photo)}`);

/** On the repair or box that is on screen now. A repair's views are those that it has when the act is sent. */
function judge(words, fields, judged = judgedNow()) {
  if (!judged) return;
  const { id } = viewing.finding;
  const ids = () => {
    const repair = judged.views && repairOf.get(id);
    if (!repair?.views.includes(id)) return [id];
    if (repair.id !== judged.id && repair.views.some((view) => !judged.members.includes(view)))
      throw Error(`It has been merged into ${repair.id}. Look at it again.`);
    return repair.views;
  };
  act(`${words} ${nameOf(judged)}`, () => ({ act: "judge", ids: ids(), ...fields }));
}

/** In a list of photos, the reviewer stays until the photo is checked. */
function judgeAndGoOn(verdict) {
  const item = viewing.items[viewing.index];
  const isListed = item.finding && judgedNow() === (item.isRepair ? repairOf : findings).get(item.finding);
  judge(VERDICT_WORDS[verdict], { verdict });
  if (isListed) step(1);
}

function setSeverity(index) {
  const severity = report.severities[index];
  if (repairNow()) judge(`${severity} severity for`, { verdict: "confirmed", severity });
}

function reopen() {
  const isWhole = judgedNow()?.views || repairNow()?.members.length === 1;
  judge(VERDICT_WORDS.unreviewed, { verdict: "unreviewed", ...(isWhole && { severity: null }) });
}

const setClass = (name) => judge(`class ${name} for`, { name });

function nextClass() {
  if (!viewing.finding) return;
  const names = isDefect(viewing.finding) ? report.classes : report.insulatorClasses;
  setClass(names[(names.indexOf(viewing.finding.name) + 1) % names.length]);
}

function check() {
  const { id, checked, problem } = viewing.photo;
  if (problem) return;
  act(`${checked ? "unchecking" : "checking"} ${fileName(id)}`, () => ({ act: "check", photo: id, checked: !checked }));
  if (!checked && viewing.items[viewing.index].photo) step(1);
}

/** A repair moves with all its photos. */
function moveToTower(tower) {
  const names = photosToMove();
  const words = `moving ${names.length > 1 ? count(names.length, "photo") : fileName(names[0])} to ${tower}`;
  act(words, () => ({ act: "assign", photos: names, tower }));
}

const photosToMove = () => judgedNow()?.views?.map((id) => findings.get(id).photo) ?? [viewing.photo.id];

const leaving = new Set(); // Views that an unanswered act takes out of their repairs.
const otherView = () => repairNow()?.views.find((id) => id !== viewing.finding.id && !leaving.has(id));

/** In a list of repairs, the reviewer stays with the views that are left. */
function takeOutView(words, request) {
  const [{ id, photo }, other] = [viewing.finding, otherView()];
  const settle = () => leaving.delete(id);
  leaving.add(id);
  act(`${words} the view in ${fileName(photo)}`, () => ({ ids: [id], ...request }), {
    then: settle,
    otherwise: settle,
  });
  if (viewing.items[viewing.index].isRepair) choose(other);
}

const rejectView = () => viewing.finding && takeOutView("rejecting", { act: "judge", verdict: "rejected" });
const split = () => otherView() && takeOutView("splitting off", { act: "split" });

bind(["c"], "C", "Confirm, and go on", () => judgeAndGoOn("confirmed"));
bind(["x"], "X", "Reject, and go on", () => judgeAndGoOn("rejected"));
bind(["Shift+x"], "Shift X", "Reject only this view", rejectView);
bind(["u"], "U", "Back to unreviewed", reopen);
bind(["1", "2", "3", "4"], "1 to 4", "Confirm with a severity", setSeverity);
bind(["n"], "N", "Write a note. Tab leads on to the circuit, phase and action", () => byId("note").focus());
bind(["l"], "L", "The next class", nextClass);
bind(["m"], "M", "Merge with other repairs", () => offerMerges());
bind(["s"], "S", "Split this view off its repair", split);
bind(["k"], "K", "The photo is checked: its boxes are right and complete", check);
bind(["z"], "Z", "Undo", () => takeBack("done", "undone", "Undone"));
bind(["y", "Shift+z"], "Y", "Redo", () => takeBack("undone", "done", "Redone"));
