// The notes that match a search, and those that link to a note.

import { call } from "./api.js";
import { fill, h } from "./dom.js";
import { drawPage } from "./markdown.js";
import { excerpt } from "./obsidian.js";
import { makePace } from "./pace.js";
import { empty, noteLink, paged, region, warning } from "./parts.js";

/** Scripts that put no spaces between words. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
const LETTER = "[\\p{L}\\p{M}\\p{N}]";
/** A word of this length is also found by its first few letters. */
const LONG_WORD = 4;
const STEM = 6;
const MOST_EMBEDS = 20;

/** What to mark for `query`, as one group. In a whole question, short words such as "is" and "the" are left out. @param {string} query */
function patternOf(query) {
  const pieces = [...new Intl.Segmenter(undefined, { granularity: "word" }).segment(query.normalize())];
  const words = pieces.flatMap(({ segment }) => segment.match(new RegExp(`${LETTER}+`, "gu")) ?? []);
  const isFiller = (/** @type {string} */ word) => words.length > 2 && word.length < LONG_WORD && /^.[a-z]*$/.test(word) && /^[a-z]/i.test(word);
  const ways = words.filter((word) => !isFiller(word)).map((word) => {
    if (UNSPACED.test(word)) return word;
    const rest = word.length < LONG_WORD ? `(?!${LETTER})` : `${LETTER}*`;
    return `(?<!${LETTER})${[...word].slice(0, STEM).join("")}${rest}`;
  });
  return ways.length > 0 ? new RegExp(`(${ways.join("|")})`, "iu") : null;
}

/** @param {string} id @param {string} text @param {RegExp | null} marked */
function hit(id, text, marked = null) {
  const parts = marked ? text.normalize().split(marked) : [text];
  return h("li", "hit", noteLink(id), h("p", { dir: "auto" }, parts.map((part, at) => (at % 2 ? h("mark", {}, part) : part))));
}

/** Shows below each embed what it names. The embeds in that stay as they are. @param {HTMLElement} sheet */
async function showEmbeds(sheet) {
  const links = /** @type {HTMLElement[]} */ ([...sheet.querySelectorAll("a[data-embeds]")]);
  for (const link of links.slice(0, MOST_EMBEDS)) {
    // If it cannot be read, its link leads to the reason.
    const { page } = await call("note", { id: link.dataset.embeds }).catch(() => ({ page: null }));
    if (!page || !link.isConnected) continue;
    const embed = h("div", "embed");
    link.replaceWith(embed);
    embed.append(link, ...excerpt(drawPage(page), link.dataset.place));
  }
}

/** @param {HTMLElement} results @param {string} vault @param {string} query */
export function showHits(results, vault, query) {
  fill(results, h("p", "muted", "Searching…"));
  return region(results, () => call("search", { vault, query }), ({ hits, more, warnings }) => [
    warnings.map(warning),
    hits.length ? h("ol", "hits", hits.map((it) => hit(it.id, it.snippet, patternOf(query)))) : empty("search", "No note matches", "Try other words, or another vault."),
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
      showEmbeds(sheet);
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
