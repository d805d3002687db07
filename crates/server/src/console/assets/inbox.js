// Inbox: the calls that wait for approval, the hand edits that are held, and what a sync has met.

import { call } from "./api.js";
import { avatar } from "./changes.js";
import { drawDiff } from "./diff.js";
import { h } from "./dom.js";
import { makePace } from "./pace.js";
import { ask, button, empty, gateReason, guarded, heading, pager, problem, region, tellFailure, toast, worded } from "./parts.js";
import { address, counted, moment, sentence, splitId, visible } from "./text.js";

const SWEEP_MS = 4000;
const SETTLE_MS = 400;
const HOLDS_ALL = 'outside_edits is "hold"';

/** Says why some changes were not accepted with the rest. @param {string} count @param {Answers["answer-held"]["left"]} left */
function leftNotice(count, left) {
  const reasons = left.map(({ id, error }) => h("li", {}, h("span", "id", visible(splitId(id).path)), ": ", worded(sentence(error.message))));
  return h("div", { class: "notice", role: "alert" }, h("strong", {}, `${count} These cannot be notes, and are still held:`), h("ul", {}, reasons));
}

/** @param {Proposed} change */
function proposedChange({ path, kind, to, diff, cut }) {
  const name = (/** @type {string} */ text) => h("span", "id", visible(text));
  const title = h("span", {}, { write: "Write ", move: "Move ", remove: "Remove " }[kind], name(path), to !== null && [" to ", name(to)]);
  const isUnseen = cut && !diff.includes("\n@@");
  const body = isUnseen ? h("p", "diff-note", "This call changes too much to show it all.") : (diff !== "" || to === null) && drawDiff({ text: diff, cut });
  return h("div", "file", h("header", {}, title), body);
}

/** @param {Home} home @returns {View & { sweep(): Promise<void>, count(): number }} */
export function inboxView(home) {
  const [questions, changes, clashes, errors] = [h("div"), h("div"), h("div"), h("div")];
  const nothing = empty("check", "Nothing is waiting", "Calls that need your approval, and hand edits that were held, appear here.");
  const [cards, pace] = [h("div", {}, errors, questions, changes, clashes), makePace(SWEEP_MS)];
  let [held, unsettled, settling] = [0, 0, 0];
  /** Where each vault's page of held changes starts. @type {Record<string, number>} */
  const skips = {};

  const isRemote = () => home.overview.store === "remote";

  /** When the cards have just moved, a click was aimed at whatever was there before. */
  function settle() {
    cards.ariaDisabled = "true";
    clearTimeout(settling);
    settling = setTimeout(() => (cards.ariaDisabled = null), SETTLE_MS);
  }

  /**
   * @param {string} item what it answers, so that the keyboard never lands on another item's answer
   * @param {string} label @param {HTMLElement} failure @param {() => unknown} work @param {string} kind
   */
  function answerButton(item, label, failure, work, kind) {
    const answer = guarded(failure, work);
    const control = button(label, (event) => cards.ariaDisabled || answer(event), kind);
    control.dataset.key += ` ${item}`;
    return control;
  }

  /** @param {string} id @param {"once" | "conversation" | "reject"} answer */
  async function answerQuestion(id, answer) {
    errors.replaceChildren();
    try {
      const { denied } = await call("answer", { id, answer });
      if (denied) errors.append(h("div", { class: "notice", role: "alert" }, h("strong", {}, "Approved, but the call would now be denied."), " ", gateReason(denied)));
      else toast(answer === "reject" ? "Rejected for that conversation. You can take that back under Gate." : "Approved. Tell the agent to try again.");
    } catch (error) {
      // The card may be gone by the next poll, as when another tab has answered it.
      tellFailure(errors, error);
    }
    await home.poll();
  }

  /** @param {Question} question */
  function questionCard(question) {
    const { id, time, harness, conversation, folder, tool, command, reason, patterns, changes: proposed, rejected_before } = question;
    const failure = h("div");
    /** @param {string} label @param {"once" | "conversation" | "reject"} answer */
    const answerWith = (label, answer, kind = "") => answerButton(id, label, failure, () => answerQuestion(id, answer), kind);
    const who = harness ?? "An agent";
    const byline = [`Question ${id}`, conversation !== null && `conversation ${conversation}`, `in ${folder}`].filter(Boolean).join(" · ");
    const covered = patterns.length > 0 ? patterns.map((it) => [h("code", {}, visible(it)), " "]) : "only this very call.";
    return h("article", "card request stack",
      h("header", "row", avatar(who), h("div", "grow", h("h3", {}, visible(who), h("span", "muted", " asks to use "), visible(tool)), h("span", "byline", visible(byline))), h("time", {}, moment(time))),
      [command, question.arguments].map((text) => text !== null && h("pre", {}, visible(text))),
      proposed.map(proposedChange),
      h("p", {}, gateReason(reason)),
      rejected_before.length > 0 && h("div", "notice", `You rejected something like it in this conversation (${rejected_before.join(", ")}).`),
      failure,
      h("div", "actions",
        answerWith("Approve once", "once", "primary"),
        conversation !== null && answerWith("For the conversation", "conversation"),
        answerWith("Reject", "reject"),
      ),
      conversation !== null && h("p", "aside", "For the conversation, that covers ", covered),
    );
  }

  /** @param {{ vault: string, stamp: string, id?: string }} which @param {"accept" | "discard"} answer */
  async function answerHeld(which, answer) {
    errors.replaceChildren();
    try {
      const { answered, left } = await call("answer-held", { ...which, answer });
      const count = `Accepted ${answered.toLocaleString()} of ${(answered + left.length).toLocaleString()}.`;
      if (left.length) errors.append(leftNotice(count, left));
      if (answer === "discard") toast("Discarded. `soulfs held list --past` can still find it.");
      else toast(left.length ? count : "Accepted.");
    } finally {
      await refreshChanges();
      await home.poll();
    }
  }

  /** @param {string} vault @param {HeldNote} note */
  function heldCard(vault, { id, stamp, changes, obstacle, other_change }) {
    const parts = changes.map(({ reason, other_half, diff, error }) => [
      h("p", "muted", reason === HOLDS_ALL ? "This home holds every hand edit until you answer." : ["Held: ", worded(sentence(reason))]),
      other_half && h("p", {}, "Renamed from ", h("span", "id", visible(splitId(other_half).path)), ". Its text is the same, and its history follows it."),
      diff && h("div", "file", drawDiff(diff)),
      error && !isRemote() && problem(error),
    ]);
    const failure = h("div");
    // A card that has changed is drawn anew, and its failure is then told above the list.
    const work = (/** @type {"accept" | "discard"} */ answer) =>
      answerHeld({ vault, stamp, id }, answer).catch((error) => (failure.isConnected ? Promise.reject(error) : tellFailure(errors, error)));
    const answerWith = (/** @type {string} */ label, /** @type {"accept" | "discard"} */ answer, kind = "") => answerButton(stamp, label, failure, () => work(answer), kind);
    const open = changes.some((it) => it.kind !== "added") && h("a", { class: "button quiet", href: address("notes", { id }) }, "Open the note");
    return h("article", "card request stack",
      h("header", "row", h("h3", "id grow", visible(splitId(id).path)), changes.map(({ kind, other_half }) => h("span", "tag", other_half ? "renamed" : kind))),
      parts,
      other_change && h("div", "file", h("header", {}, "What was written to the note meanwhile"), drawDiff(other_change)),
      obstacle && h("div", "notice", h("strong", {}, "This cannot be accepted."), " ", worded(sentence(obstacle)), " ", other_change ? "Make the edit again in the note, and discard this." : "Mend the file, or discard it."),
      failure,
      isRemote() ? h("p", "aside", worded("See and answer it on the server, in its console or with `soulfs held`."))
        : h("div", "actions", !obstacle && answerWith("Accept", "accept", "primary"), answerWith("Discard", "discard"), open),
    );
  }

  /** @param {HeldVault} vault @param {number} page */
  function heldSection({ name, total, skip, stamp, notes }, page) {
    const all = (/** @type {string} */ verb, /** @type {"accept" | "discard"} */ answer) => {
      const body = h("p", {}, `This answers the changes to ${counted(total, "note")} in ${name}.`);
      return button(`${verb} all…`, () => ask(`${verb} them all?`, body, verb, () => answerHeld({ vault: name, stamp }, answer)), "quiet small");
    };
    const turn = (/** @type {number} */ to) => {
      skips[name] = to;
      return refreshChanges();
    };
    const canAcceptSome = total > notes.length || notes.some((note) => !note.obstacle);
    const title = h("div", "row", h("h2", "label grow", `Edited by hand in ${name}`), total > 1 && !isRemote() && [canAcceptSome && all("Accept", "accept"), all("Discard", "discard")]);
    return h("section", {}, title, h("div", "stack", notes.map((note) => heldCard(name, note))), pager(skip, page, total, turn));
  }

  /** @param {Answers["conflicts"]["conflicts"][number]} conflict */
  function conflictCard({ id, record, outcome }) {
    const failure = h("div");
    async function settleIt() {
      await call("settle", { record });
      toast("Settled, on every machine from its next sync.");
      await refreshClashes();
    }
    const open = (/** @type {string} */ note, /** @type {string} */ label) => h("a", { class: "button quiet", href: address("notes", { id: note }) }, label);
    return h("article", "card request stack",
      h("header", "row", h("h3", "id grow", visible(id))),
      h("p", "muted", sentence(outcome)),
      failure,
      h("div", "actions", answerButton(record, "Settle", failure, settleIt, "primary"), open(id, "Open the note"), id !== record && open(record, "Open the record")),
    );
  }

  const refreshClashes = region(clashes, () => call("conflicts", {}), ({ conflicts, total, troubles }) => {
    unsettled = total + troubles.length;
    const notices = troubles.map((trouble) => h("div", { class: "notice", role: "alert" }, worded(sentence(trouble))));
    const rest = total > conflicts.length && h("p", "aside", `${counted(total - conflicts.length, "more conflict")} will show as these are settled.`);
    return unsettled > 0 && h("section", {}, h("h2", "label", "Sync"), h("div", "stack", notices, conflicts.map(conflictCard)), rest);
  });

  const refreshChanges = region(changes, () => pace.run(() => call("held", { skips })), ({ vaults, page }) => {
    settle();
    held = vaults.reduce((sum, it) => sum + it.total, 0);
    return vaults.map((it) => heldSection(it, page));
  });
  const refreshQuestions = region(questions, async () => home.approvals, (all) => {
    settle();
    // The banner says why they cannot be read.
    nothing.hidden = all === null;
    return all !== null && all.length > 0 && h("section", {}, h("h2", "label", "Waiting for approval"), h("div", "stack", all.map(questionCard)));
  });

  changes.append(h("p", "muted", "Looking for hand edits…"));
  return {
    element: h("div", "page inbox", heading("Inbox", "What is waiting for your answer."), cards, nothing),
    show() {
      errors.replaceChildren();
      return Promise.all([refreshQuestions(), refreshChanges(), refreshClashes()]);
    },
    tick: refreshQuestions,
    sweep: async () => (pace.isDue() ? void (await Promise.all([refreshChanges(), refreshClashes()])) : undefined),
    count: () => held + unsettled + (home.approvals?.length ?? 0),
  };
}
