// The reviewer's keys.

const idsOf = (judged) => judged.views ?? [judged.id];

async function judge(fields, judged = judgedNow()) {
  if (judged) await save({ act: "judge", ids: idsOf(judged), ...fields });
}

/** In a list of photos, the reviewer stays until the photo is checked. */
async function judgeAndGoOn(fields) {
  const item = viewing.items[viewing.index];
  const isListed = item.finding && judgedNow() === (item.isRepair ? repairOf : findings).get(item.finding);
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
  await save({ act: "undo", revision: last.revision }).catch((error) => {
    if (error.status === 400) forgetUndo(); // It can never be undone, and must not block the earlier ones.
    throw error;
  });
  forgetUndo();
  const repair = repairOf.get(last.finding);
  const index = viewing.items.findIndex((item) =>
    item.isRepair
      ? repair?.members.includes(item.finding)
      : item.finding
        ? item.finding === last.finding
        : item.photo === last.photo,
  );
  if (index >= 0) openViewer(viewing.items, index);
  choose(last.finding);
}

function nextClass() {
  const judged = judgedNow();
  if (!judged) return;
  const names = isDefect(viewing.finding) ? report.classes : report.insulatorClasses;
  return judge({ name: names[(names.indexOf(viewing.finding.name) + 1) % names.length] });
}

async function rejectView() {
  await judge({ verdict: "rejected" }, viewing.finding);
  if (viewing.items[viewing.index].isRepair) choose(repairOf.get(viewing.finding?.id)?.views[0]);
}

/** In a list of repairs, the view that was split off comes next. */
async function split() {
  const { items: list, index, finding } = viewing;
  const other = repairOf.get(finding?.id)?.members.find((id) => id !== finding.id);
  if (!other) return;
  await save({ act: "split", ids: [finding.id] });
  if (!list[index].isRepair) return;
  const parts = [other, finding.id].map((id) => ({ finding: id, isRepair: true }));
  const isListed = parts.some((part) => repairOf.get(part.finding) === repairOf.get(list[index].finding));
  if (isListed) openViewer(list.toSpliced(index, 1, ...parts), index);
}

bind(["c"], "C", "Confirm, and go on", () => judgeAndGoOn({ verdict: "confirmed" }));
bind(["x"], "X", "Reject, and go on", () => judgeAndGoOn({ verdict: "rejected" }));
bind(["Shift+x"], "Shift X", "Reject only this view", rejectView);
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
