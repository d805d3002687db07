// Building elements. A string only ever becomes a text node or an attribute's value.

/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function nodes(child) {
  return Array.isArray(child) ? child.flatMap(nodes) : child ? [child] : [];
}

/**
 * A function among the attributes listens for the event of its name.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} attributes a string is the class
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== null && value !== undefined) element.setAttribute(name, String(value));
  }
  for (const node of nodes(children)) element.append(node);
  return element;
}

/**
 * Replaces an element's children. The keyboard stays on what has the same `data-key`, or else in the element.
 * @param {HTMLElement} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  const focused = document.activeElement;
  const hadFocus = focused instanceof HTMLElement && focused !== element && element.contains(focused);
  element.replaceChildren(...nodes(children));
  if (!hadFocus) return;
  const twin = focused.isConnected ? focused : element.querySelector(`[data-key="${CSS.escape(focused.dataset.key ?? "")}"]`);
  if (twin instanceof HTMLElement) twin.focus({ preventScroll: true });
  else focusOn(element);
}

/** @param {HTMLElement} element */
export function focusOn(element) {
  element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

const ICONS = {
  notes: "M6 3h9l4 4v14H6zM14 3v5h5M9.5 12.5h6M9.5 16.5h6",
  activity: "M3 12h4l3-7 4 14 3-7h4",
  identity: "M12 12a4 4 0 1 0 0-8 4 4 0 0 0 0 8zM4.5 20.5a7.5 6 0 0 1 15 0",
  inbox: "M3.5 13l3-8h11l3 8v6h-17zM3.5 13H9l1 2.5h4l1-2.5h5.5",
  gate: "M12 3l7.5 3v6c0 4.5-3 7.5-7.5 9-4.5-1.5-7.5-4.5-7.5-9V6z",
  sync: "M4.5 11a7.5 7.5 0 0 1 13.5-3.5M18.5 3.5V8H14M19.5 13A7.5 7.5 0 0 1 6 16.5M5.5 20.5V16H10",
  chevron: "M9.5 6l6 6-6 6",
  search: "M10.5 17a6.5 6.5 0 1 0 0-13 6.5 6.5 0 0 0 0 13zM15.5 15.5L20 20",
  plus: "M12 5v14M5 12h14",
  check: "M5 12.5l4.5 4.5L19 7.5",
  image: "M4 5h16v14H4zM4 16l5-5 4 4 2.5-2.5L20 17",
};

/** @typedef {keyof typeof ICONS} Icon */

/** @param {Icon} name */
export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  path.setAttribute("d", ICONS[name]);
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.classList.add("icon");
  svg.append(path);
  return svg;
}
