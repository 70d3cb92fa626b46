// The open item. Its list stays as it was when the viewer opened, so a verdict does not move the reviewer's place.

const viewer = byId("viewer");
const viewing = { items: [], index: 0, photo: null, finding: null };

function openViewer(list, index) {
  const item = list[index];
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

/** What a verdict would apply to: in the list of repairs the whole repair, and elsewhere the chosen box. */
function judgedNow() {
  const repair = repairOf.get(viewing.finding?.id);
  return viewing.items[viewing.index].isRepair && repair?.views.includes(viewing.finding.id) ? repair : viewing.finding;
}

function drawViewer() {
  const { items: list, index, photo } = viewing;
  const judged = judgedNow();
  show("viewer-class", judged ? label(judged) : outcome(photo));
  show("viewer-badges", ...(judged ? verdictBadges(judged) : []), photo.checked && badge("checked", "photo checked"));
  show("viewer-title", photo.id);
  show("place", `${number(index + 1)} of ${number(list.length)}`);
  // A disabled button would swallow the keys.
  byId("previous").setAttribute("aria-disabled", index === 0);
  byId("next").setAttribute("aria-disabled", index === list.length - 1);
  stagePhoto();
  drawDetails();
  if (report.review) drawEditor();
  if (!viewer.contains(document.activeElement)) byId("photo").focus();
}

byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
byId("close").onclick = () => viewer.close();
viewer.onclose = writeAddress;
