// The panel beside the photo: the chosen finding, its repair's other views, and the photo's facts.

function thumbnail(mark, caption, onclick) {
  const attributes = { class: mark.verdict, title: mark.photo, "aria-pressed": mark.id === viewing.mark?.id, onclick };
  return html("button", attributes, mark.crop && html("img", { loading: "lazy", src: mark.crop, alt: "" }), caption);
}

function strip(heading, shown, caption) {
  const buttons = shown.map((mark) => thumbnail(mark, caption(mark), () => choose(mark.id)));
  return [html("h3", {}, heading), html("div", { class: "thumbnails" }, ...buttons)];
}

function facts(pairs) {
  const known = pairs.filter(([, value]) => value);
  return html("dl", {}, ...known.flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
}

const inMetres = (value, rest = "") => typeof value === "number" && `${value.toFixed(1)} m${rest}`;
const membersOf = (repair) => repair.members.map((id) => marks.get(id));

function drawDetails() {
  const { photo, mark } = viewing;
  const repair = repairOf.get(mark?.id);
  const findings = findingsIn(photo);
  const note = judgedNow()?.note;
  show(
    "details",
    mark?.crop && html("img", { src: mark.crop, alt: "" }),
    note && !report.review && html("p", { class: "note" }, note),
    ...(repair?.members.length > 1
      ? strip("Views of this defect", membersOf(repair), (view) => view.photo.split("/").at(-1))
      : []),
    repair && repairFacts(repair, mark),
    ...(findings.some((other) => other !== mark) ? strip("Findings in this photo", findings, label) : []),
    html("h3", {}, "Photo"),
    facts([
      ["Result", outcome(photo)],
      ["Tower", photo.tower],
      ["Taken", photo.time?.replace("T", " ")],
      [
        "Camera at",
        isPlaced(photo)
          ? coordinates(photo)
          : `No position${photo.positionProblem ? `: ${photo.positionProblem}` : ""}`,
      ],
      ["Its altitude", inMetres(photo.altitude)],
      ["Its heading", photo.heading !== undefined && `${Math.round(photo.heading)}°`],
    ]),
  );
}

function repairFacts({ id, location }, mark) {
  const found = mark.insulator ? `on insulator ${mark.insulator}` : "on no detected insulator";
  return facts([
    ["Repair", id],
    ["Finding", `${mark.id}, ${mark.confidence === undefined ? "drawn in review" : found}`],
    ["Defect at", location ? coordinates(location) : "Not known: only the camera's position is"],
    ["Height", location && (inMetres(location.height, " above take-off") || inMetres(location.altitude, " altitude"))],
    ["Rays meet", location && `within ${location.residual.toFixed(2)} m`],
  ]);
}
