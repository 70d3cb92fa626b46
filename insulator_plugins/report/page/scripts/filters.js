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

const folded = (text) => text.normalize("NFKC").toLowerCase();

function filtered() {
  const [tower, verdict, state, lowest] = FIELDS.map((field) => byId(field).value);
  const text = folded(byId("name").value).trim();
  const mentions = (...words) => !text || words.some((word) => word && folded(word).includes(text));
  const isTowerFound = (name) => mentions(name, towers.get(name)?.asset_id, towers.get(name)?.line);
  const isInScope = (photo, at = photo.tower) => (!tower || at === tower) && PHOTO_STATES[state](photo);
  const hasVerdict = (judged) => (verdict ? judged.verdict === verdict : isOpen(judged));
  const passes = (finding) => {
    const { id, tower: at, note, circuit, phase, action } = repairOf.get(finding.id);
    const isFound =
      mentions(finding.photo, finding.id, finding.name, id, note, circuit, phase, action) || isTowerFound(at);
    return isFound && isInScope(photos.get(finding.photo), at) && +(shownConfidence(finding) || 1) >= +lowest;
  };
  const passing = new Set([...findings.values()].filter(isDefect).filter(passes));
  const defects = [...passing].filter((finding) => hasVerdict(finding) && !hiddenClasses.has(finding.name));
  const ofAnyClass = [...repairs.values()].filter(
    (repair) => hasVerdict(repair) && repair.views.some((id) => passing.has(findings.get(id))),
  );
  const ownRepairs = ofAnyClass.filter((repair) => !hiddenClasses.has(repair.class));

  const marked = new Set(defects.map((finding) => finding.photo));
  const needsDefect = isSet("verdict") || isSet("confidence") || hiddenClasses.size > 0;
  const ownPhotos = [...photos.values()].filter(
    (photo) =>
      marked.has(photo.id) || (!needsDefect && isInScope(photo) && (mentions(photo.id) || isTowerFound(photo.tower))),
  );
  const visited = new Set([...ownPhotos, ...ownRepairs].map((one) => one.tower));
  const isListed = (name) => visited.has(name) || (!needsDefect && !tower && !state && isTowerFound(name));
  const mostUrgentFirst = (a, b) => urgency(b) - urgency(a);
  const lists = {
    repairs: ownRepairs.sort(mostUrgentFirst).map(repairItem),
    defects: defects.sort(mostUrgentFirst).map((finding) => ({ finding: finding.id })),
    photos: ownPhotos.map((photo) => ({ photo: photo.id })),
    towers: [...towers.keys()].filter(isListed).map((name) => ({ tower: name })),
  };
  return {
    lists,
    shown: new Set([...ownPhotos, ...ownRepairs]),
    byClass: groupBy(ofAnyClass, (repair) => repair.class),
  };
}

const repairItem = (repair) => ({ finding: repair.views[0], isRepair: true });

/** Each filter that is on: its words, and how to turn it off. */
function activeFilters() {
  const wordsFor = (control) =>
    control.selectedOptions?.[0].text ??
    (control.type === "range" ? `confidence from ${control.value}` : `“${control.value}”`);
  const fields = FIELDS.filter(isSet).map((field) => [
    wordsFor(byId(field)),
    () => (byId(field).value = defaultOf(field)),
  ]);
  return [...fields, ...[...hiddenClasses].map((name) => [`without ${name}`, () => hiddenClasses.delete(name)])];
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

function drawTowerFilter() {
  const chosen = byId("tower").value;
  const names = [...towers.values()].filter((tower) => tower.photos || tower.repairs).map((tower) => tower.tower);
  show("tower", new Option("All", ""), ...names.map((name) => new Option(name, name, false, name === chosen)));
}
drawTowerFilter();
