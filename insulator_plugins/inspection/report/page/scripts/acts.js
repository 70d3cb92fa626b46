// The reviewer's keys.

const idsOf = (judged) => judged.views ?? [judged.id];

async function judge(fields, judged = judgedNow()) {
  if (judged) await save({ act: "judge", ids: idsOf(judged), ...fields });
}

/** In a list of photos, the reviewer stays until the photo is checked. */
async function judgeAndGoOn(fields) {
  const item = viewing.items[viewing.index];
  const isListed = item.mark && judgedNow() && idsOf(judgedNow()).includes(item.mark);
  await judge(fields);
  if (isListed) step(1);
}

async function check() {
  const { photo } = viewing;
  await save({ act: "check", photo: photo.id, checked: !photo.checked });
  if (!photo.checked && viewing.items[viewing.index].photo) step(1);
}

async function undo() {
  const last = undoable.at(-1);
  if (!last) return;
  await save({ act: "undo", revision: last.revision });
  undoable.pop();
  sessionStorage.setItem(UNDO_KEY, JSON.stringify(undoable));
  const repair = repairOf.get(last.mark);
  const index = viewing.items.findIndex((item) =>
    item.isRepair ? repair?.members.includes(item.mark) : item.mark ? item.mark === last.mark : item.photo === last.photo,
  );
  if (index >= 0) openViewer(viewing.items, index);
  choose(last.mark);
}

function nextClass() {
  const judged = judgedNow();
  if (!judged) return;
  const names = isFinding(viewing.mark) ? report.classes : report.insulatorClasses;
  return judge({ name: names[(names.indexOf(viewing.mark.name) + 1) % names.length] });
}

function split() {
  if (repairOf.get(viewing.mark?.id)?.members.length > 1) return save({ act: "split", ids: [viewing.mark.id] });
}

bind(["c"], "C", "Confirm, and go on", () => judgeAndGoOn({ verdict: "confirmed" }));
bind(["x"], "X", "Reject, and go on", () => judgeAndGoOn({ verdict: "rejected" }));
bind(["Shift+x"], "Shift X", "Reject only this view", () => judge({ verdict: "rejected" }, viewing.mark));
bind(["u"], "U", "Back to unreviewed", () => judge({ verdict: "unreviewed", severity: null }));
bind(["1", "2", "3", "4"], "1 to 4", "Confirm with a severity", (index) =>
  judge({ verdict: "confirmed", severity: report.severities[index] }),
);
bind(["n"], "N", "Write a note", () => byId("note").focus());
bind(["l"], "L", "The next class", nextClass);
bind(["m"], "M", "Merge with another repair", () => offerMerges());
bind(["s"], "S", "Split this view off its repair", split);
bind(["k"], "K", "The photo is checked: its boxes are right and complete", check);
bind(["z"], "Z", "Undo", undo);
