// Building a note's elements from the server's steps. Only the elements named here can be made.

import { h } from "./dom.js";
import { applyObsidianMarks, imagePlaceholder } from "./obsidian.js";
import { address } from "./text.js";

/** @type {(keyof HTMLElementTagNameMap)[]} */
const PLAIN = [
  "p", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "pre", "code", "ul", "li", "table", "tr", "em", "strong", "del",
  "sup", "br", "hr",
];

/** @param {string} name @param {Details} details */
function element(name, { url = "", id, heading, embed, label, align, start, done }) {
  switch (name) {
    case "web":
      if (!/^(https?:\/\/|mailto:)/i.test(url)) break;
      return h("a", { href: url, title: url, class: "web", target: "_blank", rel: "noopener noreferrer" });
    case "note":
      if (!id) return h("span", { class: "dangling", title: "No note has this name" });
      return h("a", { href: address("notes", { id, heading }), title: id, "data-embeds": embed && id, "data-place": embed && heading });
    case "pending":
      return h("span", "pending");
    case "image":
      return imagePlaceholder(url);
    case "task":
      return h("input", { type: "checkbox", disabled: true, checked: done });
    case "front":
      return h("pre", "front");
    case "footnote":
      return h("aside", "footnote", h("sup", {}, label));
    case "ol":
      return h("ol", { start });
    case "th":
    case "td":
      return h(name, `align-${align}`);
  }
  return h(PLAIN.find((tag) => tag === name) ?? "span");
}

/** @param {Page} page */
export function drawPage({ steps, cut }) {
  const open = [h("article", "prose")];
  for (const step of steps) {
    const parent = open[open.length - 1];
    if (step === null) applyObsidianMarks(open.pop() ?? parent);
    else if (typeof step === "string") parent.append(step);
    else open.push(parent.appendChild(element(...step)));
  }
  for (const block of open[0].children) block.setAttribute("dir", "auto");
  if (cut) open[0].append(h("p", "notice", "Only the first 1 MiB is shown here. The editor has all of it."));
  if (!steps.length) open[0].append(h("p", "muted", "This note is empty."));
  return open[0];
}
