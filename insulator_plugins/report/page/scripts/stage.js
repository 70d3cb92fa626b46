// The open photo with all its boxes, whatever the filters hide.

const stage = new PanZoom(byId("photo"), drawBoxes, (target) => {
  const id = target.closest("[data-finding]")?.dataset.finding;
  if (id) choose(id);
});

let stagedPhoto, wholeScale, hasAskedForOriginal;
let isFocused = false; // On the chosen box. It lasts from one item to the next.

function stagePhoto() {
  const { photo } = viewing;
  if (stagedPhoto === photo.id) return drawBoxes();
  [stagedPhoto, hasAskedForOriginal] = [photo.id, false];
  show("picture", photo.preview && picture(photo, photo.preview));
  show("resolution");
  frameStage();
}

const picture = ({ width, height }, href) => svg("image", { href, width, height, preserveAspectRatio: "none" });

function frameStage() {
  const { photo, finding } = viewing;
  press(byId("focus"), isFocused);
  if (!photo.preview) return show("boxes");
  const [width, height] = stage.size;
  wholeScale = Math.min(width / photo.width, height / photo.height);
  stage.limits = [wholeScale, Math.max(8, wholeScale)];
  if (!isFocused || !finding) return stage.fit([0, 0, photo.width, photo.height]);
  const [x1, y1, x2, y2] = finding.box;
  const margin = Math.max(x2 - x1, y2 - y1, 60) * (isDefect(finding) ? 1.5 : 0.1);
  stage.fit([x1 - margin, y1 - margin, x2 + margin, y2 + margin]);
}

function toggleFocus() {
  isFocused = !isFocused;
  frameStage();
}

/** `draft` is a box that is being moved or drawn, in place of the chosen one. */
function drawBoxes(draft) {
  const { photo, finding: chosen } = viewing;
  byId("scene").setAttribute("transform", `translate(${stage.shift}) scale(${stage.scale})`);
  const area = ({ box: [x1, y1, x2, y2] }) => (x2 - x1) * (y2 - y1);
  const shown = findingsIn(photo).map((finding) => (finding.id === draft?.id ? draft : finding));
  if (draft && !draft.id) shown.push(draft);
  // The smallest lie on top, so that each can be clicked.
  shown.sort((a, b) => area(b) - area(a));
  show("boxes", ...shown.map((finding) => outline(finding, finding.id === (draft ?? chosen)?.id, Boolean(chosen))));
  if (stage.scale > 1.05 * wholeScale && !hasAskedForOriginal) loadOriginal(photo);
}

function outline(finding, isChosen, isOneChosen) {
  const [x, y, x2, y2] = finding.box;
  const pixel = 1 / stage.scale;
  const isInsulator = report.insulatorClasses.includes(finding.name);
  const obstacle = finding.obstacle ? ` (${report.statuses[finding.obstacle]})` : "";
  const discs = finding.discs ? `, ${finding.discs} discs` : "";
  // Labels of neighbouring defects would cover the chosen one's.
  const text = isInsulator
    ? `${finding.name} ${finding.insulator ?? ""}${discs}${obstacle}`
    : (isChosen || !isOneChosen) && label(finding);
  const isAtRight = x > 0.75 * viewing.photo.width;
  const isBelow = isInsulator ? y2 + 20 * pixel < viewing.photo.height : y < 32 * pixel; // Out of a defect's way.
  const place = { x: isAtRight ? x2 : x, y: isBelow ? y2 + 16 * pixel : y - (isChosen ? 14 : 7) * pixel };
  return svg(
    "g",
    {
      class: `${isChosen ? "chosen" : isInsulator ? "insulator" : "defect"} ${finding.verdict}`,
      "data-finding": finding.id,
    },
    svg("rect", { x, y, width: x2 - x, height: y2 - y }),
    svg("text", { ...place, "text-anchor": isAtRight ? "end" : "start", "font-size": 13 * pixel }, text),
    ...(isChosen && report.review && Math.max(x2 - x, y2 - y) > 16 * pixel ? handles(finding.box, pixel) : []),
  );
}

/** Only the review server can reach the photos. The preview stays underneath until one has arrived. */
function loadOriginal(photo) {
  if (!report.review || !photo.preview) return;
  hasAskedForOriginal = true;
  const original = picture(photo, `original?${new URLSearchParams({ photo: photo.id })}`);
  const tell = (text) => () => original.isConnected && show("resolution", text);
  original.addEventListener("load", tell("Full resolution"));
  original.addEventListener("error", tell("Preview: the original is not at hand"));
  original.addEventListener("error", () => original.remove());
  byId("picture").append(original);
}

new ResizeObserver(() => viewer.open && frameStage()).observe(byId("stage"));
