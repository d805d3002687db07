// A vault's folders, each loaded when it is opened and a page at a time.

import { call } from "./api.js";
import { h, icon } from "./dom.js";
import { button, region } from "./parts.js";
import { address, splitId, visible } from "./text.js";

/** @typedef {{ element: HTMLElement, refresh: () => Promise<unknown> }} Folder */

const ROW = "a, summary, button";
/** How many names of a folder are shown at first, and added by "Show more". */
const ROWS = 100;
const collator = new Intl.Collator(undefined, { numeric: true });

/** Folders first, and `v0.2` before `v0.10`. @param {string} one @param {string} other */
function inReadingOrder(one, other) {
  const stem = (/** @type {string} */ name) => name.replace(/(\.md|\/)$/, "");
  return Number(other.endsWith("/")) - Number(one.endsWith("/")) || collator.compare(stem(one), stem(other));
}

/**
 * The first `count` names of a folder, and also `open` if it has that. The server gives about a thousand at a time, and
 * each such page is sorted by itself, so that a later one adds no name above what is being read.
 * @param {string} vault @param {string} folder @param {number} count @param {string | undefined} open
 */
async function listFolder(vault, folder, count, open) {
  /** @type {string[]} */
  const loaded = [];
  let page = { names: [""], more: true };
  while (page.more && loaded.length < count) {
    page = await call("folder", { vault, folder, after: page.names.at(-1) });
    loaded.push(...page.names.toSorted(inReadingOrder));
  }
  const names = loaded.slice(0, count);
  if (open && !names.includes(open)) {
    const around = page.more && !loaded.includes(open) ? (await call("folder", { vault, folder, after: open.slice(0, -1) })).names : loaded;
    if (around.includes(open)) names.push(open);
  }
  return { names, more: page.more || loaded.length > names.length };
}

/** @param {string} vault */
export function makeTree(vault) {
  /** @type {Map<string, Folder>} */
  const folders = new Map();
  const opened = new Set([""]);
  let current = "";
  let isCurrentUnseen = false;

  /** @param {string} path @returns {Folder} */
  function folder(path) {
    const element = h("ul");
    let wanted = ROWS;
    const showMore = async () => {
      const firstNew = wanted;
      wanted += ROWS;
      await refresh();
      /** @type {HTMLElement | null} */ (element.children[firstNew]?.querySelector(ROW))?.focus();
    };
    const load = () => listFolder(vault, path, wanted, current.startsWith(path) ? /^[^/]*\/?/.exec(current.slice(path.length))?.[0] : "");
    const refresh = region(element, load, ({ names, more }) => {
      const items = names.map((name) => (name.endsWith("/") ? branch(path + name, name) : leaf(path + name, name)));
      return [items, more && h("li", {}, button("Show more", showMore, "quiet small")), !names.length && h("li", "muted", "No notes")];
    });
    folders.set(path, { element, refresh });
    return { element, refresh };
  }

  /** @param {string} path @param {string} name */
  function leaf(path, name) {
    const href = address("notes", { id: `soul://${vault}/${path}` });
    const attributes = { href, title: name, "data-key": path, "aria-current": path === current && "page" };
    return h("li", {}, h("a", attributes, h("span", {}, visible(name.slice(0, -".md".length)))));
  }

  /** @param {string} path @param {string} name */
  function branch(path, name) {
    const summary = h("summary", { title: name, "data-key": path }, icon("chevron"), h("span", {}, visible(name.slice(0, -1))));
    const toggle = () => {
      if (!details.open) return opened.delete(path);
      const inside = folders.get(path) ?? folder(path);
      opened.add(path);
      if (inside.element.parentNode !== details) details.append(inside.element);
      return inside.refresh();
    };
    const details = h("details", { open: opened.has(path), toggle }, summary, folders.get(path)?.element);
    return h("li", {}, details);
  }

  const allRows = () => /** @type {HTMLElement[]} */ ([...element.querySelectorAll(ROW)]);
  const shownRows = () => allRows().filter((row) => !row.closest("details:not([open]) ul"));

  /** The tree is one stop for the Tab key, however long it is. */
  function placeTabStop() {
    const rows = shownRows();
    const stop = rows.find((row) => row === document.activeElement) ?? rows.find((row) => row.ariaCurrent) ?? rows[0];
    for (const row of allRows()) row.tabIndex = row === stop ? 0 : -1;
  }

  /** @param {KeyboardEvent} event */
  function keydown(event) {
    const rows = shownRows();
    const row = /** @type {HTMLElement} */ (event.target);
    const details = row.localName === "summary" ? row.closest("details") : null;
    const at = rows.indexOf(row);
    const above = row.closest("ul")?.closest("details")?.querySelector("summary");
    const next = { ArrowDown: rows[at + 1], ArrowUp: rows[at - 1], Home: rows[0], End: rows.at(-1), ArrowLeft: above, ArrowRight: details && rows[at + 1] }[event.key];
    if (event.altKey || event.metaKey || event.ctrlKey) return;
    if (details && event.key === (details.open ? "ArrowLeft" : "ArrowRight")) details.open = !details.open;
    else if (next instanceof HTMLElement) next.focus();
    else return;
    event.preventDefault();
  }

  const element = h("nav", { class: "tree", "aria-label": "Notes", keydown, focusin: placeTabStop }, folder("").element);
  const refresh = () => Promise.all([...opened].map((path) => folders.get(path)?.refresh()));

  /** The open note's row may come only when the folders above it have loaded. */
  function scrollToCurrent() {
    const row = isCurrentUnseen && shownRows().find((it) => it.ariaCurrent);
    if (!row) return;
    isCurrentUnseen = false;
    row.scrollIntoView({ block: "nearest" });
  }

  new MutationObserver(() => {
    placeTabStop();
    scrollToCurrent();
  }).observe(element, { subtree: true, childList: true, attributeFilter: ["open", "aria-current"] });
  return {
    vault,
    element,
    refresh,
    /** Marks a note, opens the folders above it, and scrolls to it. @param {string} id */
    reveal(id) {
      current = splitId(id).path;
      isCurrentUnseen = true;
      for (const slash of current.matchAll(/\//g)) opened.add(current.slice(0, slash.index + 1));
      for (const row of element.querySelectorAll("a, summary")) {
        const path = row.getAttribute("data-key") ?? "";
        row.ariaCurrent = path === current ? "page" : null;
        if (opened.has(path)) row.closest("details")?.setAttribute("open", "");
      }
      return refresh();
    },
  };
}
