// The panel beside the photo: the chosen finding, its repair's other views, and the photo's facts.

function thumbnail(finding, caption, onclick) {
  const isChosen = finding.id === viewing.finding?.id;
  const attributes = { class: finding.verdict, title: finding.photo, "aria-pressed": isChosen, onclick };
  const picture = finding.crop && html("img", { loading: "lazy", src: finding.crop, alt: "" });
  return html("button", attributes, picture, caption);
}

function strip(heading, shown, caption) {
  const buttons = shown.map((finding) => thumbnail(finding, caption(finding), () => choose(finding.id)));
  return [html("h3", {}, heading), html("div", { class: "thumbnails" }, ...buttons)];
}

function facts(pairs) {
  const known = pairs.filter(([, value]) => value);
  return html("dl", {}, ...known.flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
}

const inMetres = (value, rest = "") => typeof value === "number" && `${value.toFixed(1)} m${rest}`;
const membersOf = (repair) => repair.members.map((id) => findings.get(id));

function drawDetails() {
  const { photo, finding } = viewing;
  const repair = repairOf.get(finding?.id);
  const defects = defectsIn(photo);
  const note = repair?.note;
  show(
    "details",
    finding?.crop && html("img", { src: finding.crop, alt: "" }),
    note && !report.review && html("p", { class: "note" }, note),
    ...(repair?.members.length > 1
      ? strip("Views of this defect", membersOf(repair), (view) => fileName(view.photo))
      : []),
    repair && repairFacts(repair, finding),
    ...(defects.some((other) => other !== finding) ? strip("Findings in this photo", defects, label) : []),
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

function repairFacts({ id, location, tower, side, height_above_ground: height, ...said }, finding) {
  const found = finding.insulator ? `on insulator ${finding.insulator}` : "on no detected insulator";
  return facts([
    ["Repair", id],
    ["At", [tower, towers.get(tower)?.asset_id, towers.get(tower)?.line, side].filter(Boolean).join(" · ")],
    ...(report.review
      ? []
      : [
          ["Circuit", said.circuit],
          ["Phase", said.phase],
          ["Action", said.action],
        ]),
    ["Finding", `${finding.id}, ${finding.confidence === undefined ? "drawn in review" : found}`],
    ["Disc", finding.disc && `${finding.disc} of ${finding.discs}, from the ${finding.counted_from} end`],
    ["Defect at", location ? coordinates(location) : "Not known: only the camera's position is"],
    [
      "Height",
      location &&
        (inMetres(height, " above ground") ||
          inMetres(location.height, " above take-off") ||
          inMetres(location.altitude, " altitude")),
    ],
    ["Views agree", location && `within ${location.residual.toFixed(2)} m`],
  ]);
}
