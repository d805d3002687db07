// A project's steps, by conversation, with their diffs and the way back.

import { call } from "./api.js";
import { avatar, batchRow, confirming } from "./changes.js";
import { drawDiff } from "./diff.js";
import { fill, h } from "./dom.js";
import { makePace } from "./pace.js";
import { ask, button, empty, guarded, region, toast, warning } from "./parts.js";
import { counted, moment, visible } from "./text.js";

/** The actor of a change that no call made. */
const OUTSIDE = "outside";
const LEAST_REST_MS = 1000;

/** @param {ShownFile} file */
function fileCard({ path, kind, diff }) {
  const header = h("header", {}, h("span", "id", visible(path)), kind !== "modified" && h("span", "tag", kind));
  return h("div", "file", header, drawDiff(diff));
}

/** @param {ShownFile[]} files @param {number} total */
function fileCards(files, total) {
  const rest = total - files.length;
  return [files.map(fileCard), rest > 0 && h("p", "muted", `And ${counted(rest, "more file")}.`)];
}

/**
 * @param {string} title
 * @param {{ project: string, step?: number, actor?: string }} target
 * @param {() => Promise<unknown>} afterwards
 */
function askToUndo(title, target, afterwards) {
  const body = h("div", "stack");
  let confirm = "";
  const load = async () => {
    yes.disabled = true;
    const answer = await call("preview-undo-steps", target);
    confirm = answer.confirm;
    yes.disabled = !answer.total;
    yes.textContent = answer.conflicts && answer.total ? "Undo the rest" : "Undo";
    return answer;
  };
  const preview = region(body, load, ({ files, total, notices }) => [
    notices.map(warning),
    h("p", total ? "count" : "muted", total ? `This changes ${counted(total, "file")}.` : "There is nothing that can be undone."),
    fileCards(files, total),
  ]);
  const yes = ask(title, [h("p", {}, "What others have changed since is kept."), body], "Undo", async () => {
    const { changed } = await confirming(() => call("undo-steps", { ...target, confirm }), preview);
    toast(`Undone: ${counted(changed, "file")} changed.`);
    await afterwards();
  });
  return preview();
}

/** @param {Step} step */
function summaryOf({ changes, total, reservation, or_by }) {
  const paths = total > changes.length ? counted(total, "change") : changes.map(({ path }) => path).join(", ");
  const doubt = reservation && (or_by.length ? `${reservation}; or by ${or_by.join(", ")}` : reservation);
  return [visible(paths), doubt && [" ", h("span", "tag ask", visible(doubt))]];
}

/** @param {Step} step */
function messageOf({ tool, command, actor }) {
  if (actor === OUTSIDE) return "Changed between calls";
  return command ? `${tool}: ${command}` : tool;
}

/** The list for one project. @param {string} project */
export function stepList(project) {
  const [errors, list] = [h("div"), h("div")];
  // Each look at the steps compares the project's whole tree, so it is paced by its cost.
  const pace = makePace(LEAST_REST_MS);
  /** Newest first. @type {Step[]} */
  let steps = [];
  /** A row is made again only when its step has changed, so that one that is open stays so. @type {Map<string, HTMLElement>} */
  let rows = new Map();
  let [more, drawn] = [false, ""];
  /** @type {string[]} */
  let notices = [];

  /** @param {Step} step */
  function inside(step) {
    const body = h("div", "stack");
    region(body, () => call("step", { project, step: step.step }), ({ files }) => fileCards(files, step.total))();
    const unsaved = step.unsaved.length > 0 && warning(`This could not be saved, and cannot be undone: ${step.unsaved.join(", ")}`);
    const undo = button("Undo…", () => askToUndo(`Undo step ${step.step}?`, { project, step: step.step }, refresh), "small");
    return [unsaved, body, h("div", "actions", undo, h("span", "muted small", `Step ${step.step}`))];
  }

  /** @param {Step} step */
  function rowOf(step) {
    const authored = { actor: step.actor, token: null, time: step.time, message: messageOf(step) };
    return batchRow(authored, moment(step.time), summaryOf(step), () => inside(step));
  }

  /** @param {string} actor @param {Step[]} own */
  function conversation(actor, own) {
    const undo = button("Undo all…", () => askToUndo(`Undo all that ${actor} did here?`, { project, actor }, refresh), "quiet small");
    undo.dataset.key += ` ${actor}`;
    const name = actor === OUTSIDE ? "Outside any call" : visible(actor);
    const header = h("header", "conversation", avatar(actor), h("h2", "grow", name), actor !== OUTSIDE && undo);
    return h("section", { "data-conversation": actor }, header, h("ol", "card rows", own.map((it) => rows.get(JSON.stringify(it)))));
  }

  function draw() {
    const state = JSON.stringify([steps, more, notices]);
    if (state === drawn) return;
    drawn = state;
    rows = new Map(steps.map((step) => [JSON.stringify(step), rows.get(JSON.stringify(step)) ?? rowOf(step)]));
    const focused = document.activeElement;
    const sections = [...Map.groupBy(steps, (it) => it.actor)].map(([actor, own]) => conversation(actor, own));
    const nothing = !steps.length && empty("activity", "Nothing has changed here yet", "Each tool call that changes a file appears here as a step.");
    fill(list, notices.map(warning), sections, more && older, nothing);
    if (focused instanceof HTMLElement && list.contains(focused)) focused.focus({ preventScroll: true });
  }

  const older = button("Show older", guarded(errors, async () => {
    const before = steps.at(-1)?.step;
    const page = await call("steps", { project, before });
    if (before !== steps.at(-1)?.step) return;
    [steps, more] = [[...steps, ...page.steps], page.more];
    draw();
  }), "quiet more");

  const refresh = guarded(errors, async () => {
    const page = await pace.run(() => call("steps", { project }));
    // Older steps stay only if this page reaches back to them, so that the list never has a gap.
    const joint = page.more ? steps.findIndex((it) => it.step === page.steps.at(-1)?.step) : -1;
    if (joint < 0) [steps, more] = [page.steps, page.more];
    else steps = [...page.steps, ...steps.slice(joint + 1)];
    notices = [];
    if (page.fault) notices.push(`A call was not recorded: ${page.fault}`);
    if (!page.is_on) notices.push("No history is being kept here; `soulfs changes --on` starts it");
    draw();
  });

  return { project, element: h("div", {}, errors, list), refresh, tick: async () => pace.isDue() && refresh() };
}
