// What the filters let through. An item is a `photo`, a `tower`, or a `finding` that stands for itself or its repair.

const FIELDS = ["tower", "verdict", "state", "confidence", "name"];
const PHOTO_STATES = {
  "": () => true,
  unjudged: (photo) => photo.coverage !== "judged",
  unchecked: (photo) => !photo.checked,
  checked: (photo) => photo.checked,
};
const hiddenClasses = new Set();

const defaultOf = (field) => (field === "confidence" ? byId(field).min : "");
const isSet = (field) => (field === "confidence" ? +byId(field).value > +defaultOf(field) : byId(field).value !== "");

function filtered() {
  const [tower, verdict, state, lowest, text] = FIELDS.map((field) => byId(field).value);
  const mentions = (...words) => words.some((word) => word?.toLowerCase().includes(text.trim().toLowerCase()));
  const isInScope = (photo) => (!tower || photo.tower === tower) && PHOTO_STATES[state](photo);
  const passes = (finding) =>
    isDefect(finding) &&
    isInScope(photos.get(finding.photo)) &&
    (verdict ? finding.verdict === verdict : isOpen(finding)) &&
    +(shownConfidence(finding) || 1) >= +lowest &&
    (!text || mentions(finding.photo, finding.id, finding.note, repairOf.get(finding.id).id));
  const ofAnyClass = [...findings.values()].filter(passes);
  const defects = ofAnyClass.filter((finding) => !hiddenClasses.has(finding.name));

  // A confirmed repair is not listed as unreviewed or rejected for one of its views.
  const ownRepairs = [...new Set(defects.map((finding) => repairOf.get(finding.id)))].filter(
    (repair) => !verdict || repair.verdict === verdict,
  );
  const marked = new Set(defects.map((finding) => finding.photo));
  const needsDefect = isSet("verdict") || isSet("confidence") || hiddenClasses.size > 0;
  const ownPhotos = [...photos.values()].filter(
    (photo) => marked.has(photo.id) || (!needsDefect && isInScope(photo) && mentions(photo.id)),
  );
  const isFiltered = FIELDS.some(isSet) || hiddenClasses.size > 0;
  const visited = new Set(ownPhotos.map((photo) => photo.tower));
  const mostUrgentFirst = (a, b) => urgency(b) - urgency(a);
  const lists = {
    repairs: ownRepairs.sort(mostUrgentFirst).map((repair) => ({ finding: repair.views[0], isRepair: true })),
    defects: defects.sort(mostUrgentFirst).map((finding) => ({ finding: finding.id })),
    photos: ownPhotos.map((photo) => ({ photo: photo.id })),
    towers: [...towers.keys()].filter((name) => !isFiltered || visited.has(name)).map((name) => ({ tower: name })),
  };
  return { lists, marked, isFiltered, byClass: groupBy(ofAnyClass, (finding) => finding.name) };
}

function drawClasses() {
  const row = (name) => {
    const toggle = ({ target }) => {
      if (target.checked) hiddenClasses.delete(name);
      else hiddenClasses.add(name);
    };
    const box = html("input", { type: "checkbox", checked: hiddenClasses.has(name) ? undefined : "", oninput: toggle });
    return html("label", {}, box, html("span", {}, name), html("output", {}));
  };
  show("classes", ...report.classes.map(row));
}

function setFilters(values) {
  for (const field of FIELDS) byId(field).value = values.get(field) ?? defaultOf(field);
  for (const select of all("#filters select")) select.selectedIndex = Math.max(select.selectedIndex, 0);
  hiddenClasses.clear();
  for (const name of values.getAll("hide")) hiddenClasses.add(name);
  drawClasses();
}

const photographed = [...towers.values()].filter((tower) => tower.photos);
show("tower", new Option("All", ""), ...photographed.map(({ tower }) => new Option(tower, tower)));
