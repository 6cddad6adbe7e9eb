const PAGE_SIZE = 25;
const filters = document.getElementById("filters");
const moreButton = document.getElementById("more");
const sentences = [...document.querySelectorAll(".sentence")].map((element) => ({
  element,
  errors: [...element.querySelectorAll(".error")].map((row) => ({ row, ...JSON.parse(row.dataset.error) })),
}));
let limit = PAGE_SIZE;

function markError(sentence, error) {
  const text = sentence.element.querySelector(".text");
  // Offsets count code points.
  const characters = [...text.textContent];
  const marks = Object.entries(error.marks);
  const cuts = [...new Set([0, characters.length, ...marks.flatMap(([, span]) => span)])].sort((a, b) => a - b);
  const parts = cuts.slice(0, -1).map((start, index) => {
    const part = document.createElement("span");
    part.textContent = characters.slice(start, cuts[index + 1]).join("");
    part.className = marks.filter(([, span]) => span[0] <= start && start < span[1]).map(([name]) => name).join(" ");
    return part;
  });
  text.replaceChildren(...parts);
  for (const other of sentence.errors) other.row.classList.toggle("active", other === error);
}

function filterErrors() {
  const conditions = [...new FormData(filters)].filter(([, value]) => value);
  let sentenceCount = 0;
  for (const sentence of sentences) {
    const matches = sentence.errors.filter((error) => conditions.every(([key, value]) => error[key].includes(value)));
    if (matches.length) sentenceCount += 1;
    sentence.element.hidden = !matches.length || sentenceCount > limit;
    if (sentence.element.hidden) continue;
    for (const error of sentence.errors) error.row.hidden = !matches.includes(error);
    markError(sentence, matches[0]);
  }
  document.getElementById("error-count").value = `${Math.min(limit, sentenceCount)} of ${sentenceCount} sentences`;
  moreButton.hidden = sentenceCount <= limit;
}

function sortTable(header) {
  const body = header.closest("table").tBodies[0];
  const column = header.cellIndex;
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const getText = (row) => row.cells[column].textContent;
  // An undefined score sorts last in both directions.
  const getKey = (row) => (getText(row) === "-" ? Number.MAX_VALUE : sign * Number(getText(row)));
  const compare = (a, b) => (column ? getKey(a) - getKey(b) : sign * getText(a).localeCompare(getText(b)));
  body.append(...[...body.rows].sort(compare));
}

for (const sentence of sentences) {
  for (const error of sentence.errors) error.row.onmouseenter = error.row.onfocus = () => markError(sentence, error);
}
for (const header of document.querySelectorAll(".sortable th")) header.onclick = () => sortTable(header);
for (const button of document.querySelectorAll("[data-filter]")) {
  button.onclick = () => {
    filters.reset();
    filters.elements.section.value = button.dataset.section;
    filters.elements[button.dataset.filter].value = button.textContent;
    filters.onchange();
    filters.elements[button.dataset.filter].focus({ preventScroll: true });
    filters.scrollIntoView();
  };
}
filters.onchange = () => {
  limit = PAGE_SIZE;
  filterErrors();
};
moreButton.onclick = () => {
  limit += 4 * PAGE_SIZE;
  filterErrors();
};
filterErrors();
