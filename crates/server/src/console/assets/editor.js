// Editing a note. Only a save that succeeded, or the owner's own word, drops the text.

import { Failure, call, troubleOf } from "./api.js";
import { firstClashAt, hasOpenClash, markClashes, settleClashes } from "./clashes.js";
import { drawDiff } from "./diff.js";
import { fill, focusOn, h } from "./dom.js";
import { drafts, isChanged, keepDraft } from "./drafts.js";
import { drawPage } from "./markdown.js";
import { ask, button, guarded, toast } from "./parts.js";
import { address, splitId, visible } from "./text.js";

/** The failures after which a save may be in the store all the same. */
const MAY_HAVE_LANDED = ["unreachable", "outcome_unknown"];

const newRequestId = () => `console-${crypto.getRandomValues(new BigUint64Array(2)).join("-")}`;

/**
 * While the direction is automatic, Chromium works it out again for each line that it adds, which freezes the tab for a long note.
 * @param {HTMLTextAreaElement} area @param {string} text
 */
function setText(area, text) {
  area.removeAttribute("dir");
  area.value = text;
  area.dir = "auto";
}

/** @param {string} title @param {Diff} diff */
const changePanel = (title, diff) => h("div", "file", h("header", {}, title), drawDiff(diff));

/**
 * @param {string} id
 * @param {Draft} draft
 * @param {() => unknown} done
 */
export function makeEditor(id, draft, done) {
  const [errors, conflict, preview] = [h("div"), h("div"), h("div", { class: "preview", hidden: true })];
  const update = (/** @type {Partial<Draft>} */ fields) => keepDraft(id, Object.assign(draft, fields));
  /** @type {HTMLTextAreaElement} */
  const area = h("textarea", { "aria-label": "Text", spellcheck: "false", input: () => update({ text: area.value.toWellFormed() }) });
  /** @type {HTMLInputElement} */
  const message = h("input", { "aria-label": "Message", dir: "auto", placeholder: "Why? (optional)", value: draft.message, input: () => update({ message: message.value }) });
  setText(area, draft.text);
  area.setSelectionRange(0, 0);
  update({});

  function close() {
    keepDraft(id, null);
    return done();
  }

  /** Goes on from the note as it now is. @param {string | null} base @param {string} began @param {string} text */
  function rebase(base, began, text) {
    update({ base, began, text, unanswered: [] });
    if (area.value !== text) setText(area, text);
  }

  /** Sends the text. Until an answer comes, the draft remembers that this save may have landed. */
  async function send() {
    const save = { request: newRequestId(), text: draft.text };
    const earlier = draft.unanswered ?? [];
    update({ unanswered: [...earlier, save] });
    try {
      return await call("save", { id, base: draft.base, message: message.value, ...save });
    } catch (error) {
      if (!MAY_HAVE_LANDED.includes(troubleOf(error).code)) update({ unanswered: earlier });
      throw error;
    }
  }

  /** @returns {Promise<unknown>} */
  async function store() {
    if (hasOpenClash(draft)) {
      showFirstClash();
      throw new Failure({ code: "clash", message: "a clash is still marked in the text", hint: "keep the lines that you want, and remove its marks" });
    }
    // Nothing may be typed between what is sent and the editor's end.
    area.readOnly = true;
    const sent = draft.text;
    let saved;
    try {
      saved = await send();
    } catch (error) {
      if (troubleOf(error).code !== "revision_conflict") throw error;
      return await meetChange(troubleOf(error).actor);
    } finally {
      area.readOnly = false;
    }
    toast(saved.is_changed ? "Saved." : "Nothing had changed.");
    // The owner may have left a slow save, come back, and typed on in another editor.
    const later = drafts.get(id);
    if (!later || later.text === sent) return close();
    return keepDraft(id, Object.assign(later, { base: saved.revision, began: sent, unanswered: [] }));
  }

  /** The note is no longer the one that the edit began with. @param {string | null | undefined} actor its last writer */
  async function meetChange(actor) {
    const found = await call("conflict", { id, began: draft.began, text: draft.text, unanswered: draft.unanswered });
    if (found.is_own_save) {
      rebase(found.revision, found.theirs ?? "", draft.text);
      return store();
    }
    if (found.parts) return showClashes(found, found.parts);
    const movedTo = found.theirs === null ? (await call("moved", { id })).to : null;
    return showConflict(found, actor, movedTo);
  }

  /** @param {string} to */
  function follow(to) {
    keepDraft(to, draft);
    keepDraft(id, null);
    location.assign(address("notes", { id: to }));
  }

  /** @param {string} title @param {string} outlook @param {Child} changes @param {Child[]} actions */
  function showPanel(title, outlook, changes, ...actions) {
    const panel = h("section", { class: "conflict stack", role: "alert" },
      h("div", {}, h("h2", {}, visible(title)), h("p", {}, `Nothing has been saved. ${outlook}`)),
      h("div", "sides", changes),
      h("div", "actions", actions, button("Discard mine", cancel, "quiet")),
    );
    fill(conflict, panel);
    panel.scrollIntoView({ block: "nearest" });
    focusOn(panel);
  }

  /** For changes that merge, and for a note that is gone. @param {Answers["conflict"]} found @param {string | null | undefined} actor @param {string | null} movedTo */
  function showConflict({ revision, theirs, merged, their_change, my_change }, actor, movedTo) {
    const judged = draft.text;
    const saveOver = (/** @type {string} */ text) => {
      rebase(revision, theirs ?? "", text);
      conflict.replaceChildren();
      return store();
    };
    // What was typed since is not in the merge, which is then made again.
    const both = merged !== null && button("Save both changes", guarded(errors, () => (draft.text === judged ? saveOver(merged) : store())), "primary");
    const there = movedTo !== null && !drafts.has(movedTo) && button("Take my text there", () => follow(movedTo), "primary");
    const mine = button(theirs === null ? "Save it here again" : "Save mine over theirs", guarded(errors, () => saveOver(draft.text)));
    const outlook = movedTo ? `It is now ${visible(splitId(movedTo).path)}.` : both ? "The two changes touch different lines, so both can be kept." : "";
    const verb = movedTo ? "moved" : theirs === null ? "removed" : draft.base === null ? "created" : "changed";
    const changes = [!movedTo && changePanel("Their change", their_change), changePanel("Your change", my_change)];
    showPanel(`${actor ?? "Someone else"} ${verb} this note while you were editing`, outlook, changes, both, there, mine);
  }

  /** Puts the merged text in the editor, with what is left to settle. @param {Answers["conflict"]} found @param {MergePart[]} parts */
  function showClashes({ revision, theirs, their_change, my_change }, parts) {
    const clashes = parts.filter((part) => typeof part !== "string");
    const actors = [...new Set(clashes.map((clash) => clash.actor ?? "someone else"))].join(" and ");
    rebase(revision, theirs ?? "", markClashes(parts));
    /** @param {string} label @param {"mine" | "theirs"} side */
    const keep = (label, side) => button(label, guarded(errors, () => {
      rebase(draft.base, draft.began, settleClashes(draft.text, side));
      conflict.replaceChildren();
      return store();
    }));
    const outlook = `The text below has both changes, with ${clashes.length === 1 ? "one clash" : `${clashes.length} clashes`} marked. Settle it there and save, or choose a side. All else is kept either way.`;
    const changes = [changePanel("Their change", their_change), changePanel("Your change", my_change)];
    showPanel(`You and ${actors || "someone else"} changed the same lines`, outlook, changes, keep("Keep my lines", "mine"), keep("Keep their lines", "theirs"));
    showFirstClash();
  }

  function showFirstClash() {
    const start = firstClashAt(area.value);
    area.setSelectionRange(start, start);
    area.focus();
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
