// Names only ever enter the page through `append`, so they stay text.

const byId = (id) => document.getElementById(id);
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const label = (finding) => `${finding.name} ${finding.confidence.toFixed(2)}`;

function verdict(photo) {
  if (photo.problem) return `Not inspected: ${photo.problem}`;
  return photo.defects.length ? count(photo.defects.length, "defect") : "No defect found";
}
