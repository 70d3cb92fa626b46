// The report's records, and the words for them. A finding is the box of a defect or of an insulator.

const report = JSON.parse(byId("data").textContent);
const indexed = (records, key = "id") => new Map(records.map((record) => [record[key], record]));
const photos = indexed(report.photos);
const findings = indexed(report.findings);
const repairs = indexed(report.repairs);
const towers = indexed(report.towers, "tower");

let repairOf, findingsByPhoto;

function link() {
  repairOf = new Map([...repairs.values()].flatMap((repair) => repair.members.map((id) => [id, repair])));
  findingsByPhoto = groupBy(findings.values(), (finding) => finding.photo);
}
link();

const isDefect = (finding) => repairOf.has(finding.id);
const findingsIn = (photo) => findingsByPhoto.get(photo.id) ?? [];
const defectsIn = (photo) => findingsIn(photo).filter(isDefect);
const isOpen = (judged) => judged.verdict !== "rejected";
const isPlaced = (place) => typeof place.latitude === "number";
const fileName = (path) => path.split("/").at(-1);
const discOf = (finding) => finding.disc && `disc ${finding.disc} of ${finding.discs}`;
const coordinates = (place) => `${place.latitude.toFixed(6)}, ${place.longitude.toFixed(6)}`;

/** As it is shown, and so also as it is filtered. */
const shownConfidence = (judged) => judged.confidence?.toFixed(2) ?? "";
const label = (judged) => `${judged.class ?? judged.name} ${shownConfidence(judged)}`.trim();

function outcome(photo) {
  if (photo.problem) return `Not inspected: ${photo.problem}`;
  const found = defectsIn(photo).filter(isOpen).length;
  if (found) return count(found, "defect");
  if (photo.coverage !== "judged") return `Not judged: ${report.statuses[photo.status]}`;
  return photo.wasMarked || photo.checked ? "No defect after review" : "No defect found";
}

/** The class that colours a photo's card and dot. */
function tone(photo) {
  if (defectsIn(photo).some(isOpen)) return "defects";
  return photo.coverage === "judged" ? "others" : "failed";
}

function urgency(judged) {
  const severity = report.severities.indexOf((repairOf.get(judged.id) ?? judged).severity) + 1;
  return 4 * severity + 2 * (judged.verdict === "confirmed") + (judged.confidence ?? 1);
}
