// One photo with all its boxes, whatever the filters hide.

const viewer = byId("viewer");

/** `items` are what Previous and Next step through: each a photo, and perhaps one of its defects. */
function openViewer(items, index) {
  const { photo, defect } = items[index];
  byId("viewer-title").replaceChildren(photo.photo);
  const others = photo.defects.filter((other) => other !== defect);
  drawPhoto(photo, defect, others);
  byId("details").replaceChildren(...describe(photo, defect ? [defect, ...others] : others));
  byId("details").scrollTop = 0;
  for (const [id, target] of [["previous", index - 1], ["next", index + 1]]) {
    byId(id).setAttribute("aria-disabled", !items[target]); // A disabled button would swallow the arrow keys.
    byId(id).onclick = () => items[target] && openViewer(items, target);
  }
  if (!viewer.open) viewer.showModal();
}

function drawPhoto(photo, chosen, others) {
  const { width, height } = photo;
  byId("photo").replaceChildren();
  if (photo.problem) return;
  const fontSize = Math.max(width, 1.4 * height) / 70;
  const outline = ({ box: [x, y, x2, y2] }, kind, text) =>
    svg(
      "g",
      { class: kind },
      svg("rect", { x, y, width: x2 - x, height: y2 - y }),
      svg("text", { x, y: Math.max(y - fontSize / 3, fontSize), "font-size": fontSize }, text),
    );
  fill(byId("photo"), { viewBox: `0 0 ${width} ${height}` }, [
    svg("image", { href: photo.preview, width, height, preserveAspectRatio: "none" }),
    ...photo.insulators.map((found, index) => outline(found, "insulator", `${found.name} ${index + 1}`)),
    // Labels of neighbouring boxes would cover the chosen one's.
    ...others.map((found) => outline(found, "defect", chosen ? "" : label(found))),
    ...(chosen ? [outline(chosen, "chosen", label(chosen))] : []),
  ]);
}

function describe(photo, defects) {
  const { latitude, longitude, altitude, time } = photo.camera;
  const facts = [
    ["Result", verdict(photo)],
    ["Camera position", latitude === null ? "No GPS" : `${latitude.toFixed(6)}, ${longitude.toFixed(6)}`],
    ["Camera altitude", altitude !== null && `${altitude.toFixed(1)} m`],
    ["Taken", time?.replace("T", " ")],
  ].filter(([, value]) => value);
  return [
    html("dl", {}, ...facts.flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)])),
    ...defects.map((defect) => {
      const place = defect.insulator === null ? "on no detected insulator" : `on insulator ${defect.insulator + 1}`;
      const crop = html("img", { loading: "lazy", src: defect.crop, alt: "" });
      return html("figure", {}, crop, html("figcaption", {}, html("b", {}, label(defect)), ` ${place}`));
    }),
  ];
}

byId("close").onclick = () => viewer.close();
byId("show-boxes").onchange = (event) => byId("photo").classList.toggle("bare", !event.target.checked);
viewer.onkeydown = (event) => byId({ ArrowLeft: "previous", ArrowRight: "next" }[event.key])?.click();
