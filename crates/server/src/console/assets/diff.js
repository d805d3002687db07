// A unified diff as rows, with the part of a line that changed marked.

import { h } from "./dom.js";
import { visible } from "./text.js";

/** @typedef {{ sign: string, number: number, text: string, twin?: string }} Row */

/** @param {string[]} lines */
function parse(lines) {
  /** @type {Row[]} */
  const rows = [];
  let [before, after] = [0, 0];
  for (const line of lines) {
    const [sign, hunk] = [line[0], /^@@ -(\d+)\S* \+(\d+)/.exec(line)];
    if (hunk) {
      [before, after] = [Number(hunk[1]), Number(hunk[2])];
      if (rows.length) rows.push({ sign: "gap", number: 0, text: "" });
    } else if (sign === " " || sign === "-" || sign === "+") {
      rows.push({ sign, number: sign === "-" ? before : after, text: visible(line.slice(1)) });
      before += Number(sign !== "+");
      after += Number(sign !== "-");
    }
  }
  // As many added lines as were just removed are taken for those lines, edited.
  for (const run of rows.map((row) => row.sign[0]).join("").matchAll(/(-+)(\+*)/g)) {
    const count = run[1].length;
    for (let at = run.index; count === run[2].length && at < run.index + count; at++) {
      [rows[at].twin, rows[at + count].twin] = [rows[at + count].text, rows[at].text];
    }
  }
  return rows;
}

/**
 * A note's lines are often whole paragraphs, so one on each side of a change is enough.
 * @param {Row[]} rows
 */
function nearChanges(rows) {
  const isChange = (/** @type {number} */ at) => ["-", "+"].includes(rows[at]?.sign);
  const isNear = (/** @type {number} */ at) => isChange(at) || [-1, 1].some((way) => isChange(at + way) || (rows[at + way]?.text === "" && isChange(at + 2 * way)));
  const kept = rows.flatMap((row, at) => (isNear(at) ? [row] : isNear(at - 1) ? [{ ...row, sign: "gap" }] : []));
  return kept.at(-1)?.sign === "gap" ? kept.slice(0, -1) : kept;
}

/** @param {Row} row */
function marked({ text, twin }) {
  if (twin === undefined) return text;
  if (twin === text) return [text, h("mark", { title: "Only the line's ending differs" }, "↵")];
  const [own, other] = [text, twin].map((it) => it.match(/[\p{L}\p{M}\p{N}]+|./gsu) ?? []);
  let [start, end] = [0, 0];
  const shorter = Math.min(own.length, other.length);
  while (start < shorter && own[start] === other[start]) start++;
  while (start + end < shorter && own.at(-1 - end) === other.at(-1 - end)) end++;
  const [head, middle, tail] = [own.slice(0, start), own.slice(start, own.length - end), own.slice(own.length - end)];
  return start + end < 3 ? text : [head.join(""), middle.length > 0 && h("mark", {}, middle.join("")), tail.join("")];
}

/** @param {Diff} diff @returns {HTMLElement} */
export function drawDiff({ text, cut }) {
  // A project file's change of mode is told on a line before its diff.
  const [, mode, rest] = /^([^\n]*: the mode goes from \d+ to \d+)\n(.+)$/s.exec(text) ?? [];
  if (mode) return h("div", {}, h("p", "diff-note", visible(mode)), drawDiff({ text: rest, cut }));
  const lines = text.split(/\r\n|\r|\n/);
  const body = lines.slice(text.startsWith("--- ") ? 2 : 0);
  if (!body[0]?.startsWith("@@")) return h("p", "diff-note", visible(body.join(" ").trim()) || "No line differs.");
  const rows = nearChanges(parse(body)).map((row) => {
    if (row.sign === "gap") return h("div", "gap");
    const tag = row.sign === "+" ? "ins" : row.sign === "-" ? "del" : "div";
    return h(tag, {}, h("i", {}, String(row.number)), h("b", {}, row.sign), h("span", {}, marked(row)));
  });
  return h("div", "diff", rows, cut && h("p", "diff-note", "This diff is long, and only its start is shown."));
}
