// The marks that stand in the editor's text around each clash, until the owner has settled it.

const [MINE, THEIRS, END] = ["<<<<<<< Your lines", "======= The lines of ", ">>>>>>> End of the clash"];
const CLASH = new RegExp(`^${MINE}\\n([^]*?)^${THEIRS}.*\\n([^]*?)^${END}$\\n?`, "gm");
const MARK = new RegExp(`^(${MINE}|${THEIRS}|${END})`, "gm");

/** The merged text, with both sides of each clash between marks. @param {MergePart[]} parts */
export function markClashes(parts) {
  const marked = (/** @type {Clash} */ { mine, theirs, actor }) => `${MINE}\n${mine}${THEIRS}${actor ?? "the other writer"}\n${theirs}${END}\n`;
  return parts.map((part) => (typeof part === "string" ? part : marked(part))).join("");
}

/** Keeps one side of each clash that is still marked. @param {string} text @param {"mine" | "theirs"} side */
export const settleClashes = (text, side) => text.replace(CLASH, (_, mine, theirs) => (side === "mine" ? mine : theirs));

/** Whether a draft has marks that were not in the note. @param {Draft} draft */
export function hasOpenClash({ began, text }) {
  const count = (/** @type {string} */ within) => within.match(MARK)?.length ?? 0;
  return count(text) > count(began);
}

/** Where the first mark is. @param {string} text */
export const firstClashAt = (text) => Math.max(text.search(MARK), 0);
