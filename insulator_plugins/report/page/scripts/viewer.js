// The open item. Its list stays as it was when the viewer opened, so a verdict does not move the reviewer's place.

const viewer = byId("viewer");
const viewing = { items: [], index: 0, photo: null, finding: null };

const isTyping = () => document.activeElement.matches("#viewer :is(input, textarea)");

function openViewer(list, index) {
  if (report.review) {
    saveDrafts();
    tell();
  }
  const item = list[index];
  if (isTyping()) byId("photo").focus(); // Or typing would go on there.
  const finding = findings.get(item.isRepair ? repairOf.get(item.finding)?.views[0] : item.finding);
  if (!viewer.open) viewer.showModal();
  const photo = photos.get(finding?.photo ?? item.photo) ?? viewing.photo;
  Object.assign(viewing, { items: list, index, finding, photo });
  drawViewer();
  frameStage();
  byId("side").scrollTop = 0;
  writeAddress();
}

function step(by) {
  if (viewing.items[viewing.index + by]) openViewer(viewing.items, viewing.index + by);
}

const placeNow = () => ({ finding: viewing.finding?.id, photo: viewing.photo.id });

function holds(item, place) {
  if (item.isRepair) return repairOf.get(item.finding)?.members.includes(place.finding);
  return item.finding ? item.finding === place.finding : item.photo === place.photo;
}

/** Shows the place of an earlier act. If the list has no item for it, the reviewer's place in the list stays. */
function reveal(place) {
  const index = viewing.items.findIndex((item) => holds(item, place));
  Object.assign(viewing, { index: index < 0 ? viewing.index : index, finding: findings.get(place.finding) });
  viewing.photo = photos.get(place.photo) ?? viewing.photo;
  drawViewer();
  if (isFocused) frameStage();
  writeAddress();
}

/** After the records have changed. A list of repairs loses those that were merged, and gains those that were split off. */
function followChanges(repairsBefore) {
  const { items: list, index } = viewing;
  Object.assign(viewing, { finding: findings.get(viewing.finding?.id), photo: photos.get(viewing.photo.id) });
  if (list[index].isRepair) {
    const taken = new Set();
    const successors = (item, first) => {
      const members = repairsBefore.get(item.finding)?.members ?? [item.finding];
      const ids = members.includes(first) ? [first, ...members] : members;
      return ids.map((id) => repairOf.get(id)).filter((repair) => repair && !taken.has(repair) && taken.add(repair));
    };
    const own = successors(list[index], viewing.finding?.id).map(repairItem);
    const [before, after] = [list.slice(0, index), list.slice(index + 1)].map((part) =>
      part.flatMap((item) => successors(item, item.finding)).map(repairItem),
    );
    Object.assign(viewing, {
      items: [...before, ...(own.length ? own : [list[index]]), ...after],
      index: before.length,
    });
  }
  drawViewer();
  writeAddress();
}

/** Any box, in this photo or another, without leaving the place in the list. */
function choose(id) {
  if (!findings.has(id)) return;
  viewing.finding = findings.get(id);
  viewing.photo = photos.get(viewing.finding.photo);
  drawViewer();
  if (isFocused) frameStage();
}

/** Through a repair's views, or else through the photo's boxes. */
function stepWithin(by) {
  const repair = viewing.items[viewing.index].isRepair && repairOf.get(viewing.finding?.id);
  const around = repair ? membersOf(repair) : findingsIn(viewing.photo);
  if (around.length) choose(around.at((around.indexOf(viewing.finding) + by) % around.length).id);
}

const repairNow = () => repairOf.get(viewing.finding?.id);

/** What a verdict would apply to: in the list of repairs the whole repair, and elsewhere the chosen box. */
function judgedNow() {
  const repair = repairNow();
  return viewing.items[viewing.index].isRepair && repair?.views.includes(viewing.finding.id) ? repair : viewing.finding;
}

function drawViewer() {
  const { items: list, index, photo } = viewing;
  const judged = judgedNow();
  show("viewer-class", judged ? label(judged) : outcome(photo));
  show("viewer-badges", ...(judged ? verdictBadges(judged) : []), photo.checked && badge("checked", "photo checked"));
  show("viewer-title", photo.id);
  show("viewer-tower", judged?.tower ?? photo.tower);
  show("place", `${number(index + 1)} of ${number(list.length)}`);
  disable(byId("previous"), index === 0);
  disable(byId("next"), index === list.length - 1);
  stagePhoto();
  drawDetails();
  if (report.review) drawEditor();
}

byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
byId("close").onclick = () => viewer.close();
viewer.onclose = writeAddress;
