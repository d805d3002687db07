// Values as words, and views as addresses.

/**
 * Spells out the characters that could hide or reorder part of a name or a command.
 * @param {string} text
 */
export function visible(text) {
  const spelled = (/** @type {string} */ it) => `\\u{${it.codePointAt(0)?.toString(16)}}`;
  return text.replace(/(?![\n\t]|\u200c|\u200d)[\p{Cc}\p{Cf}]/gu, spelled);
}

/** @param {string} text */
export const capital = (text) => text.replace(/^[a-z]+(?= )/, (word) => word[0].toUpperCase() + word.slice(1));

/** @param {string} text */
export const sentence = (text) => capital(text) + (/[.?!]$/.test(text) ? "" : ".");

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} bytes */
export function size(bytes) {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** @param {string} time */
export const clock = (time) => new Date(time).toLocaleTimeString([], { timeStyle: "short" });

/** @param {string} time */
export function day(time) {
  const [then, yesterday] = [new Date(time), new Date()];
  if (then.toDateString() === yesterday.toDateString()) return "Today";
  yesterday.setDate(yesterday.getDate() - 1);
  if (then.toDateString() === yesterday.toDateString()) return "Yesterday";
  return then.toLocaleDateString([], { dateStyle: "medium" });
}

/** @param {string} time */
export const moment = (time) => (day(time) === "Today" ? clock(time) : `${day(time)}, ${clock(time)}`);

/** @param {string} id */
export function splitId(id) {
  const [, vault = "", path = id] = /^soul:\/\/((?:guest-souls\/)?[^/]+)\/(.*)$/s.exec(id) ?? [];
  return { vault, path };
}

/** @param {string} path */
export const lastName = (path) => path.slice(path.lastIndexOf("/") + 1) || path;

/**
 * @param {string} view
 * @param {Record<string, string | null | undefined>} params
 */
export function address(view, params = {}) {
  const query = new URLSearchParams(Object.entries(params).flatMap(([name, value]) => (value ? [[name, value]] : [])));
  return `#/${view}${query.size ? `?${query}` : ""}`;
}
