// The notes that match a search, and those that link to a note.

import { call } from "./api.js";
import { fill, h } from "./dom.js";
import { drawPage } from "./markdown.js";
import { makePace } from "./pace.js";
import { empty, noteLink, paged, region, warning } from "./parts.js";

/** Marks the words of `text` that start as one of `query`'s does. @param {string} id @param {string} text */
function hit(id, text, query = "") {
  const stems = (query.toLowerCase().match(/[\p{L}\p{N}]{4,}/gu) ?? []).map((word) => word.slice(0, 6));
  const marked = (/** @type {string} */ part) => (stems.some((stem) => part.toLowerCase().startsWith(stem)) ? h("mark", {}, part) : part);
  return h("li", "hit", noteLink(id), h("p", { dir: "auto" }, text.split(/([\p{L}\p{N}]+)/u).map(marked)));
}

/** @param {HTMLElement} results @param {string} vault @param {string} query */
export function showHits(results, vault, query) {
  fill(results, h("p", "muted", "Searching…"));
  return region(results, () => call("search", { vault, query }), ({ hits, more, warnings }) => [
    warnings.map(warning),
    hits.length ? h("ol", "hits", hits.map((it) => hit(it.id, it.snippet, query))) : empty("search", "No note matches", "Try other words, or another vault."),
    more && h("p", "muted", "These are the best matches. Add a word to narrow them."),
  ])();
}

/** Links are asked for one note at a time, since in a large vault each answer takes a while. @type {Promise<unknown>} */
let linking = Promise.resolve();

/**
 * A note's backlinks. The links in its `sheet` are made to work when they arrive, and nothing waits for that.
 * @param {string} id @param {string} revision @param {HTMLElement} sheet
 */
export function makeLinks(id, revision, sheet) {
  const [element, pace] = [h("section", "backlinks"), makePace(0)];
  let [isStale, drawn] = [true, ""];

  /** @param {number} skip */
  function load(skip) {
    const asked = linking.then(() => (element.isConnected ? call("links", { id, skip }) : null));
    linking = asked.catch(() => {});
    return asked;
  }

  const refresh = region(element, () => pace.run(() => load(0)), (first) => {
    if (first?.page && first.revision === revision && JSON.stringify(first.page) !== drawn) {
      drawn = JSON.stringify(first.page);
      fill(sheet, drawPage(first.page));
    }
    if (!first?.items.length) return null;
    const list = paged(h("ul", "hits"), async (skip) => {
      const { items, more } = (skip ? await load(skip) : first) ?? { items: [], more: false };
      return { items: items.map((it) => hit(it.id, it.context)), more };
    });
    list.load();
    return [h("h2", "label", "Linked from"), list.element];
  });

  return {
    element,
    /** @param {boolean} hasNews whether any note has changed */
    tick(hasNews) {
      isStale ||= hasNews;
      if (!isStale || !pace.isDue()) return;
      isStale = false;
      refresh();
    },
  };
}
