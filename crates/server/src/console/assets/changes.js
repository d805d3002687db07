// Batches and their changes, with the ways back: restore and undo.

import { Failure, call } from "./api.js";
import { drawDiff } from "./diff.js";
import { h, icon } from "./dom.js";
import { makeFeed } from "./feed.js";
import { ask, button, noteLink, paged, region, toast, warning } from "./parts.js";
import { capital, counted, moment, splitId, visible } from "./text.js";

/** The harnesses, which share the colour wheel among them. @type {string[]} */
let harnesses = [];

/** @param {string[]} names */
export const setHarnesses = (names) => (harnesses = names);

/** An actor's initial. Each harness has a colour of its own, in all its conversations; other actors have pale ones. @param {string} actor */
export function avatar(actor) {
  const agent = actor.split(":")[0];
  const place = harnesses.indexOf(agent);
  const hash = [...agent].reduce((sum, it) => (sum * 31 + (it.codePointAt(0) ?? 0)) % 9973, 0);
  const element = h("span", { class: place < 0 ? "avatar" : "avatar harness", "aria-hidden": "true" }, /[\p{L}\p{N}]/u.exec(actor)?.[0] ?? "?");
  element.style.setProperty("--hue", String(place < 0 ? hash % 360 : 45 + (360 * place) / harnesses.length));
  return element;
}

/**
 * A row that loads its inside when it is first opened.
 * @param {Omit<Authored, "seq" | "request_id">} batch
 * @param {string} when
 * @param {Child} what
 * @param {() => Child} inside
 */
export function batchRow({ actor, token, time, message }, when, what, inside) {
  const by = [h("strong", {}, visible(actor)), token !== null && token !== actor && ` with the token ${token}`];
  const summary = h("summary", {},
    avatar(actor),
    h("span", "grow", h("span", "message", visible(capital(message))), h("span", "byline", by, what && " · ", what)),
    h("time", { datetime: time, title: new Date(time).toLocaleString() }, when),
    icon("chevron"),
  );
  const toggle = () => details.children.length === 1 && details.append(h("div", "inside stack", inside()));
  const details = h("details", { class: "batch", toggle }, summary);
  return h("li", { "data-actor": actor }, details);
}

/** @param {Preview["notes"][number]} note */
function previewCard({ id, diff, removes }) {
  return h("div", "file", h("header", {}, h("span", "id", visible(splitId(id).path)), removes && h("span", "tag", "will be removed")), drawDiff(diff));
}

/**
 * Runs `work`, which confirms a preview. If that is refused because the preview is out of date, a fresh one is drawn.
 * @template T
 * @param {() => Promise<T>} work @param {() => Promise<unknown>} preview
 */
export async function confirming(work, preview) {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof Failure) || error.trouble.cause !== "preview") throw error;
    await preview();
    throw new Failure({ ...error.trouble, hint: "nothing was done; the preview above is new, so look at it and confirm again" });
  }
}

/** @param {Home} home @param {string} id @param {string} revision */
function askToRestore(home, id, revision) {
  const body = h("div", "stack");
  let confirm = "";
  const load = async () => {
    yes.disabled = true;
    const answer = await call("preview-restore", { id, revision });
    confirm = answer.confirm;
    yes.disabled = !answer.notes[0].diff.text;
    return answer;
  };
  const preview = region(body, load, ({ notes: [note] }) => [
    note.id !== id && h("p", {}, `The note has moved to ${visible(splitId(note.id).path)}, and is restored there.`),
    note.diff.text ? previewCard(note) : h("p", "muted", "The note is at this version now."),
  ]);
  const yes = ask(`Restore ${splitId(id).path}?`, [h("p", {}, "This is written as a new change, which you can undo."), body], "Restore", async () => {
    await confirming(() => call("restore", { id, revision, confirm }), preview);
    toast("Restored.");
    await home.poll();
  });
  return preview();
}

/**
 * What a batch did to one note. `note` is where a version is restored to, if the note has moved since.
 * @param {Home} home @param {number} seq @param {Changed} change @param {boolean} open
 */
export function changeCard(home, seq, { id, revision, moved_from }, open, note = id) {
  const body = h("div");
  const toggle = region(body, () => call("change", { id, seq }), ({ diff, before, after }) => {
    const restore = (/** @type {string} */ label, /** @type {string} */ to) => button(label, () => askToRestore(home, note, to), "quiet small");
    const earlier = before !== null && before !== after && restore(after ? "Restore the version before" : "Bring it back", before);
    return [drawDiff(diff), h("footer", {}, earlier, after && restore("Restore this version", after), after && h("a", { class: "button quiet small", href: noteLink(note).hash }, "Open"))];
  });
  const tag = moved_from ? `moved from ${splitId(moved_from).path}` : revision === null && "removed";
  const summary = h("summary", {}, icon("chevron"), h("span", "id", visible(splitId(id).path)), tag && h("span", "tag", visible(tag)));
  return h("details", { class: "file", open, toggle }, summary, body);
}

/** @param {Home} home @param {string} vault @param {Authored} batch */
function askToUndo(home, vault, { actor, time, message, request_id }) {
  const [body, one] = [h("div", "stack"), { vault, request: request_id }];
  /** @type {object} */
  let target = one;
  let [confirm, loads] = ["", 0];
  const load = async () => {
    const mine = ++loads;
    yes.disabled = true;
    const answer = await call("preview-undo", target);
    // Only the latest is drawn.
    if (mine === loads) [confirm, yes.disabled] = [answer.confirm, !answer.total];
    return answer;
  };
  const preview = region(body, load, ({ notes, total, warnings }) => [
    warnings.map(warning),
    h("p", total ? "count" : "muted", total ? `This changes ${counted(total, "note")}.` : "There is nothing left to undo."),
    notes.map(previewCard),
    total > notes.length && h("p", "muted", `And ${counted(total - notes.length, "more note")}.`),
  ]);
  const choice = (/** @type {string} */ label, /** @type {object} */ chosen) => {
    const change = () => {
      target = chosen;
      return preview();
    };
    return h("label", "choice", h("input", { type: "radio", name: "target", checked: chosen === one, change }), label);
  };
  const choices = h("div", {}, choice("Only this batch", one), choice(`This and everything later by ${visible(actor)}`, { vault, actor, since: time }));
  const yes = ask(`Undo ${actor}’s work?`, [h("p", {}, "What others have written since is kept."), choices, body], "Undo", async () => {
    const what = target === one ? `“${capital(/^.{0,200}/u.exec(message)?.[0] ?? "")}”` : `the latest work of ${actor}`;
    const { changed } = await confirming(() => call("undo", { ...target, confirm, message: `Undo ${what}` }), preview);
    toast(changed ? `Undone: ${counted(changed, "note")} changed.` : "There was nothing left to undo.");
    await home.poll();
  });
  return preview();
}

/** @param {Home} home @param {string} vault @param {Outline} outline */
export function batchInside(home, vault, { event, total }) {
  const changes = paged(h("div", "stack"), async (skip) => {
    const { items, more } = await call("batch", { vault, seq: event.seq, skip });
    return { items: items.map((change) => changeCard(home, event.seq, change, total <= 4)), more };
  });
  changes.load();
  const undo = button("Undo…", () => askToUndo(home, vault, event), "small");
  return [changes.element, h("div", "actions", undo, h("span", "muted small", `Batch ${event.seq.toLocaleString()} of ${vault}`))];
}

/** @param {Home} home @param {string} id */
export function noteHistory(home, id) {
  return makeFeed({
    load: ({ before }) => call("history", { id, before }),
    batchOf: (entry) => entry,
    rowOf: (entry) => batchRow(entry, moment(entry.time), null, () => changeCard(home, entry.seq, entry, true, id)),
    arrange: (entries) => h("ol", "card rows", entries.map((entry) => entry.row)),
  });
}
