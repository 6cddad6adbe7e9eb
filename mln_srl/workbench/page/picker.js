// A list of names that the user filters by typing, and chooses from with Enter or a click.
import { $, createButton, createElement, createNote, replaceContent } from "./elements.js";

const MAX_OPTIONS = 60;

export function closePicker() {
  $("picker").hidden = true;
}

/** Shows `options`, each with a `name`, a `gloss` and a `className`. `onClose` gets the one chosen, or null. */
export function openPicker(title, options, onClose) {
  const finish = (option) => {
    closePicker();
    onClose(option);
  };
  const findMatches = () => {
    const query = $("picker-filter").value.trim().toLowerCase();
    const getRank = ({ name, gloss }) => (name.toLowerCase() === query || gloss === query ? 0 : 1);
    const matches = options.filter(({ name, gloss }) => `${name} ${gloss}`.toLowerCase().includes(query));
    return query ? matches.toSorted((a, b) => getRank(a) - getRank(b)) : matches;
  };
  const render = () => {
    const createOption = (option) => {
      const label = [createElement("b", {}, option.name), ` ${option.gloss}`];
      return createButton(`option ${option.name}`, () => finish(option), label, { className: `chip ${option.className}` });
    };
    const matches = findMatches();
    const note = !matches.length ? "Nothing matches." : matches.length > MAX_OPTIONS && "Type to see the others.";
    replaceContent($("picker-options"), matches.slice(0, MAX_OPTIONS).map(createOption), note && createNote(note));
  };
  Object.assign($("picker-filter"), { value: "", placeholder: `${title}: type, then Enter`, ariaLabel: title, oninput: render });
  $("picker").onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey) return;
    event.stopPropagation();
    if (event.key === "Escape") finish(null);
    if (event.key !== "Enter" || event.target !== $("picker-filter")) return;
    event.preventDefault();
    if (event.target.value.trim() && findMatches().length) finish(findMatches()[0]);
  };
  render();
  $("picker").hidden = false;
  $("picker-filter").focus();
}
