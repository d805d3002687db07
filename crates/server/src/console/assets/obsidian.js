// What Obsidian adds to Markdown: callouts, the ids of blocks, embeds, and links to a place in a note.

import { h, icon } from "./dom.js";

const CALLOUT = /^\[!([\w-]+)\][+-]?[ \t]*/;
const BLOCK_ID = /(?:^|\s)\^([a-z\d-]+)$/i;
const ATTACHMENT = /!\[\[([^\]|\n]+)[^\]\n]*\]\]/;
const HEADINGS = "h1, h2, h3, h4, h5, h6";

/** @param {string} address */
export const imagePlaceholder = (address) => h("span", { class: "image", title: "Images and attachments are not loaded" }, icon("image"), h("small", {}, address));

/** Turns the marks in a finished element's own text into what they mean. @param {HTMLElement} element */
export function applyObsidianMarks(element) {
  if (element.localName === "blockquote") return makeCallout(element);
  if (!["p", "li", "td"].includes(element.localName)) return;
  // The parser hands text over in pieces, which it cuts at brackets.
  if (element.childNodes.length > 1) element.normalize();
  const texts = [...element.childNodes].filter((node) => node instanceof Text);
  takeBlockId(element, texts.at(-1));
  texts.forEach(showAttachments);
}

/** @param {HTMLElement} block @param {Text | undefined} last */
function takeBlockId(block, last) {
  const found = last && BLOCK_ID.exec(last.data);
  if (!found) return;
  block.dataset.block = found[1].toLowerCase();
  last.data = last.data.slice(0, found.index);
}

/** An embed that is still text names no note. @param {Text} text */
function showAttachments(text) {
  if (!ATTACHMENT.test(text.data)) return;
  text.replaceWith(...text.data.split(ATTACHMENT).map((part, at) => (at % 2 ? imagePlaceholder(part) : part)));
}

/** A quote that starts with `[!warning] Title` is a callout of that kind. @param {HTMLElement} quote */
function makeCallout(quote) {
  const paragraph = quote.firstElementChild;
  const start = paragraph?.localName === "p" && paragraph.firstChild;
  const found = start instanceof Text && CALLOUT.exec(start.data);
  if (!found || !paragraph) return;
  start.data = start.data.slice(found[0].length);
  const title = h("p", "callout-title");
  for (let node = paragraph.firstChild; node; node = paragraph.firstChild) {
    const lineEnd = node instanceof Text ? node.data.indexOf("\n") : -1;
    if (node instanceof Text && lineEnd >= 0) node.splitText(lineEnd);
    title.append(node);
    if (lineEnd >= 0) break;
  }
  if (!title.textContent.trim()) title.append(found[1][0].toUpperCase() + found[1].slice(1).toLowerCase());
  if (!paragraph.hasChildNodes()) paragraph.remove();
  quote.dataset.callout = found[1].toLowerCase();
  quote.prepend(title);
}

/**
 * The heading or the block that a link names after its `#`. A heading is taken as it is written, or as its slug.
 * @param {HTMLElement} within @param {string} place
 */
export function findPlace(within, place) {
  const name = place.split("#").at(-1) ?? "";
  if (name.startsWith("^")) {
    const block = within.querySelector(`[data-block="${CSS.escape(name.slice(1).toLowerCase())}"]`);
    // The id of a table or a quote stands by itself below it.
    return block?.textContent ? block : block?.previousElementSibling;
  }
  const key = (/** @type {string} */ text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
  return [...within.querySelectorAll(HEADINGS)].find((heading) => !heading.closest(".embed") && key(heading.textContent) === key(name));
}

/** What an embed of `place` shows of a note's page: a block, a heading with its section, or all. @param {HTMLElement} page @param {string | undefined} place */
export function excerpt(page, place) {
  if (!place) return [...page.children].filter((block) => !block.matches(".front"));
  const first = findPlace(page, place);
  if (!first?.matches(HEADINGS)) return first ? [first] : [];
  const section = [first];
  const endsSection = (/** @type {Element} */ block) => block.matches(HEADINGS) && block.localName <= first.localName;
  for (let next = first.nextElementSibling; next && !endsSection(next); next = next.nextElementSibling) section.push(next);
  return section;
}
