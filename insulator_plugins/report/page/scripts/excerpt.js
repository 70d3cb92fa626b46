// With `#tower=NAME` or `#repairs=ID,ID` in its address, the work order shows only those, and says that it is a part.

function drawExcerpt() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const [tower, ids] = [asked.get("tower"), asked.has("repairs") ? new Set(asked.get("repairs").split(",")) : null];
  const isPart = tower !== null || ids !== null;
  const within = (element, selector) => [...element.querySelectorAll(selector)];
  const idsIn = (element, selector) => new Set(within(element, selector).map((repair) => repair.dataset.repair));
  for (const old of within(document, ".left-out")) old.remove();
  for (const section of within(document, "[data-tower]")) {
    const isAsked = tower === null || section.dataset.tower === tower;
    for (const repair of within(section, "[data-repair]"))
      repair.hidden = !isAsked || ids?.has(repair.dataset.repair) === false;
    section.hidden = isPart && !section.querySelector("[data-repair]:not([hidden])");
  }
  // A crew may be handed one tower's pages alone.
  for (const section of ids ? within(document, "[data-tower]:not([hidden])") : []) {
    const own = within(document, "[data-tower]").filter((other) => other.dataset.tower === section.dataset.tower);
    const left = own.flatMap((other) => within(other, "[data-repair][hidden]")).length;
    const textContent = `This print leaves out ${left} of this tower's repairs.`;
    if (left) section.append(Object.assign(document.createElement("p"), { className: "notice left-out", textContent }));
  }
  for (const summary of within(document, ".whole-report")) summary.hidden = isPart;
  const [shown, total] = ["[data-repair]:not([hidden])", "[data-repair]"].map(
    (selector) => idsIn(document, selector).size,
  );
  const notice = document.getElementById("excerpt");
  notice.hidden = !isPart;
  notice.textContent = `A part of the work order: ${shown} of its ${total} repairs${tower === null ? "" : `, those at ${tower}`}.`;
}

onhashchange = drawExcerpt;
drawExcerpt();
