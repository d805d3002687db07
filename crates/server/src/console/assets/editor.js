// Editing a note. Only a save that succeeded, or the owner's own word, drops the text.

import { Failure, call } from "./api.js";
import { drawDiff } from "./diff.js";
import { fill, focusOn, h } from "./dom.js";
import { drafts, isChanged, keepDraft } from "./drafts.js";
import { drawPage } from "./markdown.js";
import { ask, button, guarded, toast } from "./parts.js";
import { address, splitId, visible } from "./text.js";

/**
 * @param {string} id
 * @param {Draft} draft
 * @param {() => unknown} done
 */
export function makeEditor(id, draft, done) {
  const [errors, conflict, preview] = [h("div"), h("div"), h("div", { class: "preview", hidden: true })];
  const update = (/** @type {Partial<Draft>} */ fields) => keepDraft(id, Object.assign(draft, fields));
  /** @type {HTMLTextAreaElement} */
  const area = h("textarea", { "aria-label": "Text", dir: "auto", spellcheck: "false", input: () => update({ text: area.value.toWellFormed() }) });
  /** @type {HTMLInputElement} */
  const message = h("input", { "aria-label": "Message", dir: "auto", placeholder: "Why? (optional)", value: draft.message, input: () => update({ message: message.value }) });
  area.value = draft.text;
  area.setSelectionRange(0, 0);
  update({});

  function close() {
    keepDraft(id, null);
    return done();
  }

  async function store() {
    // Nothing may be typed between what is sent and the editor's end.
    area.readOnly = true;
    const sent = draft.text;
    try {
      await call("save", { id, base: draft.base, text: sent, message: message.value });
    } catch (error) {
      if (!(error instanceof Failure) || error.trouble.code !== "revision_conflict") throw error;
      const found = await call("conflict", { id, began: draft.began, text: draft.text });
      const movedTo = found.theirs === null ? (await call("moved", { id })).to : null;
      // If it is the same, an earlier save arrived and only its answer was lost.
      if (found.theirs !== sent) return showConflict(found, error.trouble.actor, movedTo);
    } finally {
      area.readOnly = false;
    }
    toast("Saved.");
    // The owner may have left a slow save, come back, and typed on in another editor.
    if ((drafts.get(id)?.text ?? sent) === sent) await close();
  }

  /** @param {string} to */
  function follow(to) {
    keepDraft(to, draft);
    keepDraft(id, null);
    location.assign(address("notes", { id: to }));
  }

  /** @param {Answers["conflict"]} found @param {string | null | undefined} actor @param {string | null} movedTo */
  function showConflict({ revision, theirs, merged, their_change, my_change }, actor, movedTo) {
    const [who, judged] = [visible(actor ?? "Someone else"), draft.text];
    const saveOver = (/** @type {string} */ text) => {
      update({ base: revision, began: theirs ?? "", text });
      area.value = text;
      conflict.replaceChildren();
      return store();
    };
    // What was typed since is not in the merge, which is then made again.
    const both = merged !== null && button("Save both changes", guarded(errors, () => (draft.text === judged ? saveOver(merged) : store())), "primary");
    const there = movedTo !== null && !drafts.has(movedTo) && button("Take my text there", () => follow(movedTo), "primary");
    const mine = button(theirs === null ? "Save it here again" : "Save mine over theirs", guarded(errors, () => saveOver(draft.text)));
    const fit = both ? "The two changes touch different lines, so both can be kept." : "Both changes touch the same lines, or lines that have moved: edit your text below, or choose one.";
    const outlook = movedTo ? `It is now ${visible(splitId(movedTo).path)}.` : theirs === null ? "" : fit;
    const verb = movedTo ? "moved" : theirs === null ? "removed" : draft.base === null ? "created" : "changed";
    const side = (/** @type {string} */ title, /** @type {Diff} */ diff) => h("div", "file", h("header", {}, title), drawDiff(diff));
    const panel = h("section", { class: "conflict stack", role: "alert" },
      h("div", {}, h("h2", {}, `${who} ${verb} this note while you were editing`), h("p", {}, `Nothing has been saved. ${outlook}`)),
      h("div", "sides", !movedTo && side("Their change", their_change), side("Your change", my_change)),
      h("div", "actions", both, there, mine, button("Discard mine", cancel, "quiet")),
    );
    fill(conflict, panel);
    panel.scrollIntoView({ block: "nearest" });
    focusOn(panel);
  }

  function cancel() {
    if (!isChanged(draft)) return close();
    return ask("Discard your changes?", h("p", {}, "The text that you typed has not been saved."), "Discard", close, "danger");
  }

  const save = guarded(errors, store);
  const toggle = button("Preview", guarded(errors, async () => {
    if (preview.hidden) fill(preview, drawPage((await call("preview", { id, text: draft.text })).page));
    [area.hidden, preview.hidden] = [preview.hidden, area.hidden];
    toggle.textContent = area.hidden ? "Write" : "Preview";
  }), "quiet");

  /** @param {KeyboardEvent} event */
  function keydown(event) {
    if ((event.ctrlKey || event.metaKey) && (event.key === "s" || event.key === "Enter")) return save(event);
    if (event.key !== "Escape" || event.isComposing) return;
    event.preventDefault();
    return cancel();
  }

  const footer = h("footer", "actions", message, toggle, button("Cancel", cancel), h("button", { class: "button primary", title: "Ctrl+S or ⌘S" }, "Save"));
  return h("form", { class: "editor", submit: save, keydown }, errors, conflict, area, preview, footer);
}
