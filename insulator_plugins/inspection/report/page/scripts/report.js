// The report's records, and the words for them. A mark is any box; a finding is the mark of a defect.

const report = JSON.parse(byId("data").textContent);
const indexed = (records, key = "id") => new Map(records.map((record) => [record[key], record]));
const photos = indexed(report.photos);
const marks = indexed(report.marks);
const repairs = indexed(report.repairs);
const towers = indexed(report.towers, "tower");

let repairOf, marksByPhoto;

function link() {
  repairOf = new Map([...repairs.values()].flatMap((repair) => repair.members.map((id) => [id, repair])));
  marksByPhoto = groupBy(marks.values(), (mark) => mark.photo);
}
link();

const isFinding = (mark) => repairOf.has(mark.id);
const marksIn = (photo) => marksByPhoto.get(photo.id) ?? [];
const findingsIn = (photo) => marksIn(photo).filter(isFinding);
const isOpen = (judged) => judged.verdict !== "rejected";
const isPlaced = (place) => typeof place.latitude === "number";
const coordinates = (place) => `${place.latitude.toFixed(6)}, ${place.longitude.toFixed(6)}`;

/** As it is shown, and so also as it is filtered. */
const shownConfidence = (judged) => judged.confidence?.toFixed(2) ?? "";
const label = (judged) => `${judged.class ?? judged.name} ${shownConfidence(judged)}`.trim();

function outcome(photo) {
  if (photo.problem) return `Not inspected: ${photo.problem}`;
  const found = findingsIn(photo).filter(isOpen).length;
  if (found) return count(found, "defect");
  if (photo.coverage !== "judged") return `Not judged: ${report.statuses[photo.status]}`;
  return photo.status === "defects" || photo.checked ? "No defect after review" : "No defect found";
}

/** The class that colours a photo's card and dot. */
function tone(photo) {
  if (findingsIn(photo).some(isOpen)) return "defects";
  return photo.coverage === "judged" ? "others" : "failed";
}

function urgency(judged) {
  const severity = report.severities.indexOf(judged.severity) + 1;
  return 4 * severity + 2 * (judged.verdict === "confirmed") + (judged.confidence ?? 1);
}
