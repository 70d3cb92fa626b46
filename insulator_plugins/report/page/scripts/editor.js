// The panel's controls. They are kept and updated, so that a change from another window does not interrupt typing.

const MOST_CANDIDATES = 24;

let noted; // What the note's box is about.

function drawEditor() {
  const { photo, finding } = viewing;
  const judged = judgedNow();
  const repair = repairOf.get(finding?.id);
  const unreviewed = defectsIn(photo).filter((finding) => finding.verdict === "unreviewed").length;
  const effect = unreviewed ? ` (confirms ${unreviewed})` : "";
  show("check", photo.checked ? "Photo is checked" : `Mark photo as checked${effect}`, html("kbd", {}, "K"));
  press(byId("check"), photo.checked);
  byId("editor").hidden = Boolean(photo.problem);
  byId("judging").hidden = !judged;
  byId("candidates").hidden = true;
  if (!judged) return;
  show("scope", judged.views?.length > 1 ? `For all ${judged.views.length} views of this repair` : "For this box");
  for (const button of all("[data-verdict]")) press(button, button.dataset.verdict === judged.verdict);
  for (const button of all("[data-severity]")) press(button, button.dataset.severity === judged.severity);
  byId("severities").hidden = byId("note").hidden = !repair;
  byId("merge").setAttribute("aria-disabled", !repair);
  byId("split").setAttribute("aria-disabled", !(repair?.members.length > 1));
  const option = (name) => new Option(name, name, false, name === finding.name);
  show("class", ...[...report.classes, ...report.insulatorClasses].map(option), new Option("New class…", ""));
  noted = judged;
  const text = drafts.get(judged.id)?.text ?? judged.note ?? "";
  if (byId("note").value !== text) byId("note").value = text;
}

async function saveNote(id) {
  const draft = drafts.get(id);
  if (!draft) return;
  try {
    await save({ act: "judge", ids: idsOf(draft.about), note: draft.text }, draft.seen);
    if (drafts.get(id) === draft) drafts.delete(id);
  } catch (error) {
    // If another window wrote a note meanwhile, both are offered.
    const theirs = (repairs.get(id) ?? findings.get(id))?.note;
    if (theirs && theirs !== draft.about.note) draft.text = `${theirs}\n${draft.text}`;
    Object.assign(draft, { about: { ...draft.about, note: theirs }, seen: report.review.revision });
    throw error;
  }
}

/** The likeliest repairs: same tower, same class, nearest photo.
 * One that shares a photo with this repair is another defect. */
function offerMerges() {
  const repair = repairOf.get(viewing.finding?.id);
  if (!repair || !byId("candidates").hidden) return drawEditor();
  const photosOf = (other) => other.views.map((id) => findings.get(id).photo);
  const own = new Set(photosOf(repair));
  const order = new Map([...photos.keys()].map((name, index) => [name, index]));
  const distance = (other) =>
    (2 * (other.tower !== repair.tower) + (other.class !== repair.class)) * order.size + Math.abs(order.get(photosOf(other)[0]) - order.get(viewing.photo.id));
  const others = [...repairs.values()].filter(
    (other) => isOpen(other) && !photosOf(other).some((name) => own.has(name)),
  );
  const offer = (other) => {
    const merge = () => runKey(() => save({ act: "merge", ids: [viewing.finding.id, other.views[0]] }));
    return thumbnail(findings.get(other.views[0]), other.id, merge);
  };
  const nearest = others.sort((a, b) => distance(a) - distance(b)).slice(0, MOST_CANDIDATES);
  const question = nearest.length ? "Which is the same defect?" : "No other repair can be this defect.";
  show("candidates", html("p", { class: "quiet" }, question), ...nearest.map(offer));
  byId("candidates").hidden = false;
  byId("candidates").querySelector("button")?.focus();
}

byId("note").oninput = ({ target }) => {
  drafts.set(noted.id, { about: noted, seen: report.review.revision, ...drafts.get(noted.id), text: target.value });
  drawSaving();
};
byId("note").onblur = () => [...drafts.keys()].forEach((id) => runKey(() => saveNote(id)));
byId("note").onkeydown = (event) => {
  if (event.isComposing || !(event.key === "Escape" || (event.key === "Enter" && !event.shiftKey))) return;
  event.preventDefault();
  byId("photo").focus();
};
byId("class").onchange = ({ target }) => {
  const name = target.value || prompt("The new class");
  byId("photo").focus();
  runKey(name ? () => judge({ name }) : drawEditor);
};
