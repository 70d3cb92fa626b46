// The tab, the filters and the open item are kept in the address, so they outlive a reload and Back closes the viewer.

let isGoingBack = false;

function writeAddress() {
  if (isGoingBack) return;
  const values = new URLSearchParams(tab === "repairs" ? {} : { tab });
  for (const field of FIELDS.filter(isSet)) values.set(field, byId(field).value);
  for (const name of hiddenClasses) values.append("hide", name);
  const hasOwnEntry = history.state?.viewer;
  if (!viewer.open && hasOwnEntry) {
    isGoingBack = true;
    return history.back();
  }
  if (!hasOwnEntry) history.replaceState(null, "", `#${values}`);
  if (!viewer.open) return;
  const item = viewing.items[viewing.index];
  values.set("open", item.finding ?? item.photo);
  history[hasOwnEntry ? "replaceState" : "pushState"]({ viewer: true }, "", `#${values}`);
}

function restoreFromAddress() {
  const values = new URLSearchParams(location.hash.slice(1));
  tab = Object.hasOwn(TABS, values.get("tab")) ? values.get("tab") : "repairs";
  setFilters(values);
  drawGallery(byId("cards").childElementCount);
  const wanted = values.get("open");
  const index = items.findIndex((item) => holds(item, { finding: wanted, photo: wanted }));
  if (index >= 0) openViewer(items, index);
  else if (photos.has(wanted)) openViewer([{ photo: wanted }], 0);
  else if (findings.has(wanted)) openViewer([{ finding: wanted }], 0);
  else viewer.close();
}

onpopstate = () => {
  if (!isGoingBack) return restoreFromAddress();
  isGoingBack = false;
  writeAddress();
};
