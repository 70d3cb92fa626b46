// One item as a card, and the towers as a table.

const TOWER_STATUSES = {
  none_found: "No defect found",
  partly_judged: "Partly judged",
  not_judged: "Not judged",
  no_photos: "No photos",
};

const line = (...parts) => html("span", { class: "quiet" }, parts.filter(Boolean).join(" · "));
const verdictBadges = (judged) => [
  isOpen(judged) && badge((repairOf.get(judged.id) ?? judged).severity),
  badge(judged.verdict),
];
const orderAddress = (part) => `work_order.html#${new URLSearchParams(part)}`; // See excerpt.js.

function card(item, loading, onclick) {
  const finding = findings.get(item.finding);
  const photo = photos.get(finding?.photo ?? item.photo);
  const source = finding ? finding.crop : photo.preview;
  const picture = source ? html("img", { loading, src: source, alt: "" }) : html("i", {}, "?");
  if (!finding) {
    const checked = html("span", { class: "badges" }, photo.checked && badge("checked"));
    const words = [html("b", {}, outcome(photo)), line(photo.id), line(photo.tower)];
    return html("button", { class: `card photo ${tone(photo)}`, title: photo.id, onclick }, picture, ...words, checked);
  }
  const judged = item.isRepair ? repairOf.get(finding.id) : finding;
  const place = judged.location ?? photo;
  const position = isPlaced(place) ? `${judged.location ? "Defect" : "Camera"} at ${coordinates(place)}` : "No GPS";
  return html(
    "button",
    { class: `card ${judged.verdict}`, title: judged.note ?? photo.id, onclick },
    picture,
    html("b", {}, label(judged)),
    line(repairOf.get(finding.id).tower, judged.id),
    line(judged.views?.length > 1 ? count(judged.views.length, "view") : fileName(photo.id), discOf(finding)),
    judged.note && line(`“${judged.note}”`),
    html("span", { class: "quiet in-print" }, position),
    html("span", { class: "badges" }, ...verdictBadges(judged)),
  );
}

function towerTable(shown) {
  const headings = [
    "Tower",
    "Result",
    "Confirmed repairs",
    "Unreviewed repairs",
    "Photos",
    "Photos not judged",
    "Photos checked",
    "",
  ];
  const row = (tower) => {
    const open = () => chooseTower(tower.tower, tower.repairs ? "repairs" : "photos");
    const counts = [tower.confirmed, tower.unreviewed, tower.photos, tower.photos - tower.judged, tower.checked];
    return html(
      "tr",
      {},
      html(
        "th",
        {},
        tower.photos || tower.repairs ? html("button", { class: "link", onclick: open }, tower.tower) : tower.tower,
      ),
      html(
        "td",
        {},
        tower.repairs ? count(tower.repairs, "repair") : TOWER_STATUSES[tower.status],
        " ",
        badge(tower.severity),
      ),
      ...counts.map((value) => html("td", {}, number(value))),
      html("td", {}, tower.repairs && html("a", { href: orderAddress({ tower: tower.tower }) }, "Print")),
    );
  };
  const head = html("thead", {}, html("tr", {}, ...headings.map((heading) => html("th", {}, heading))));
  return html("table", {}, head, html("tbody", {}, ...shown.map((item) => row(towers.get(item.tower)))));
}
