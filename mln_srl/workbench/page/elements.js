export const $ = (id) => document.getElementById(id);

/** Returns a new element. Strings among `children` become text, never markup, and false ones are dropped. */
export function createElement(tag, { dataset, ...properties }, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  Object.assign(element.dataset, dataset);
  element.append(...flattenChildren(children));
  return element;
}

export const createNote = (...children) => createElement("p", { className: "faint" }, ...children);
export const createCode = (text) => createElement("code", {}, text);

/** Returns a button. `key` identifies it from one rendering to the next. */
export const createButton = (key, onclick, label, properties = {}) =>
  createElement("button", { type: "button", onclick, dataset: { key }, ...properties }, label);

export const findByKey = (key) => document.querySelector(`[data-key="${CSS.escape(key)}"]`);

/** Replaces the content of `container`, and gives the focus back to the element with the same `data-key`. */
export function replaceContent(container, ...children) {
  const key = container.contains(document.activeElement) && document.activeElement.dataset.key;
  container.replaceChildren(...flattenChildren(children));
  if (key) (findByKey(key) ?? container.closest("[tabindex]"))?.focus({ preventScroll: true });
}

export const formatSigned = (number, digits) => (number < 0 ? "−" : "+") + Math.abs(number).toFixed(digits);
export const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

const flattenChildren = (children) => children.flat(Infinity).filter((child) => child || child === 0);
