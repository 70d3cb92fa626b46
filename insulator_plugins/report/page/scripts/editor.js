// The panel's controls. They are kept and updated, so that a change from another window does not interrupt typing.

const TEXT_FIELDS = ["note", "circuit", "phase", "action"];

const draftKey = (repair, field) => `${repair.id} ${field}`;

function drawEditor() {
  const { photo, finding } = viewing;
  const [judged, repair] = [judgedNow(), repairNow()];
  const unreviewed = defectsIn(photo).filter((one) => one.verdict === "unreviewed").length;
  const effect = unreviewed ? ` (confirms ${unreviewed})` : "";
  show("check", photo.checked ? "Photo is checked" : `Check the photo${effect}`, html("kbd", {}, "K"));
  press(byId("check"), photo.checked);
  byId("check").hidden = Boolean(photo.problem);
  show("moved", photosToMove().length > 1 ? `Tower of its ${photosToMove().length} photos` : "Tower of this photo");
  byId("move").value = judged?.tower ?? photo.tower;
  byId("judging").hidden = !judged;
  if (!judged) return;
  const views = judged.views?.length > 1 ? ` and its ${judged.views.length} views` : "";
  show("scope", judged.views ? `For this repair${views}` : "For this box");
  for (const button of all("[data-verdict]")) press(button, button.dataset.verdict === judged.verdict);
  for (const button of all("[data-severity]")) press(button, button.dataset.severity === repair?.severity);
  for (const element of all(".of-repair")) element.hidden = !repair;
  disable(byId("merge"), !repair || !isOpen(repair));
  disable(byId("split"), !otherView());
  byId("reject-view").hidden = !(judged.views?.length > 1);
  const option = (name) => new Option(name, name, false, name === finding.name);
  show("class", ...[...report.classes, ...report.insulatorClasses].map(option), new Option("New class…", ""));
  for (const field of repair ? TEXT_FIELDS : []) {
    const text = drafts.get(draftKey(repair, field))?.text ?? repair[field] ?? "";
    if (byId(field).value !== text) byId(field).value = text;
  }
}

/** A draft keeps the repair and the place where it was typed, and the `base` that it is to replace. */
function keepDraft(field, text) {
  const repair = repairNow();
  const draft = drafts.get(draftKey(repair, field)) ?? { field, repair: repair.id, base: repair[field] ?? "" };
  drafts.set(draftKey(repair, field), Object.assign(draft, { text, place: placeNow() }));
  drawSaving();
}

function saveDrafts() {
  for (const [key, draft] of drafts) {
    const { field, text, place } = draft;
    const stored = () => repairOf.get(place.finding)?.[field] ?? "";
    if (!repairOf.has(place.finding)) drafts.delete(key);
    if (!drafts.has(key) || draft.sent === text) continue;
    draft.sent = text;
    const request = () => {
      if (stored() !== draft.base) throw Error("It was changed in another window. Both texts are here now.");
      return { act: "judge", ids: [place.finding], [field]: text };
    };
    const then = () => {
      draft.base = stored();
      if (draft.text === text) drafts.delete(key);
    };
    const otherwise = () => {
      if (stored() && stored() !== draft.base) draft.text = `${stored()}${field === "note" ? "\n" : "; "}${draft.text}`;
      Object.assign(draft, { base: stored(), sent: undefined });
    };
    act(`the ${field} on ${draft.repair}`, request, { then, otherwise, place });
  }
}

function drawTowerChoices() {
  const options = [...towers.keys()].map((name) => new Option(name, name));
  show("move", ...options, new Option("New tower…", ""));
}

/** Offers what is written on other repairs, since a line has few circuits, phases and actions. */
function suggest(field) {
  const used = new Set([...repairs.values()].map((repair) => repair[field]).filter(Boolean));
  show("suggestions", ...[...used].map((text) => new Option(text)));
}

for (const field of TEXT_FIELDS) {
  byId(field).oninput = ({ target }) => keepDraft(field, target.value);
  byId(field).onfocus = () => field === "note" || suggest(field);
  byId(field).onblur = saveDrafts;
  byId(field).onkeydown = (event) => {
    if (event.isComposing || !(event.key === "Escape" || (event.key === "Enter" && !event.shiftKey))) return;
    event.preventDefault();
    saveDrafts();
    byId("photo").focus();
  };
}
for (const [id, question, set] of [
  ["class", "The new class", setClass],
  ["move", "The new tower", moveToTower],
]) {
  byId(id).onchange = ({ target }) => {
    const name = target.value || prompt(question);
    byId("photo").focus();
    saveDrafts();
    if (name) set(name);
    else drawEditor();
  };
}
drawTowerChoices();
