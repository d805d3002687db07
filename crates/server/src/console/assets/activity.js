// Activity: a vault's batches or a project's steps, newest first, as they arrive.

import { call } from "./api.js";
import { avatar, batchInside, batchRow } from "./changes.js";
import { fill, h } from "./dom.js";
import { button, empty, guarded, heading, vaultChooser } from "./parts.js";
import { stepList } from "./steps.js";
import { address, clock, counted, day, lastName, splitId, visible } from "./text.js";

/** @param {Outline} outline */
function summaryOf({ event: { changes }, total }) {
  const kept = changes.filter(({ id }) => !changes.some((other) => other.moved_from === id));
  return total > changes.length || kept.length > 3 ? counted(total, "change") : visible(kept.map(({ id }) => splitId(id).path).join(", "));
}

/** @param {Home} home @returns {View} */
export function activityView(home) {
  const [controls, errors, list] = [h("div"), h("div"), h("div")];
  const filter = h("div", { class: "chips", role: "group", "aria-label": "Actor" });
  /** Newest first. A row is made once, so that one that is open stays so. @type {{ outline: Outline, row: HTMLElement }[]} */
  let loaded = [];
  let [vault, actor, more] = ["", "", false];

  /** @param {Outline} outline */
  function rowOf(outline) {
    const ofVault = vault;
    return { outline, row: batchRow(outline.event, clock(outline.event.time), summaryOf(outline), () => batchInside(home, ofVault, outline)) };
  }

  /** @param {string} name */
  function chip(name) {
    const click = () => {
      actor = name;
      draw();
    };
    return h("button", { "aria-pressed": String(actor === name), "data-key": `by ${name}`, click }, name && avatar(name), visible(name) || "Everyone");
  }

  function draw() {
    const actors = new Set(loaded.map((it) => it.outline.event.actor));
    if (!actors.has(actor)) actor = "";
    fill(filter, actors.size > 1 && ["", ...[...actors].sort()].map(chip));
    const days = Map.groupBy(loaded.filter((it) => !actor || it.outline.event.actor === actor), (it) => day(it.outline.event.time));
    const focused = document.activeElement;
    const sections = [...days].map(([name, rows]) => h("section", {}, h("h2", "label", name), h("ol", "card rows", rows.map((it) => it.row))));
    fill(list, sections, more && older, !loaded.length && empty("activity", "Nothing has been written yet", "Each change to this vault appears here as it happens."));
    if (focused instanceof HTMLElement && list.contains(focused)) focused.focus({ preventScroll: true });
  }

  const older = button("Show older", guarded(errors, async () => {
    const last = loaded.at(-1);
    const page = await call("timeline", { vault, before: last?.outline.event.seq });
    if (last !== loaded.at(-1)) return;
    [loaded, more] = [[...loaded, ...page.batches.map(rowOf)], page.more];
    draw();
  }), "quiet more");

  const catchUp = guarded(errors, async () => {
    const asked = home.vault;
    const page = await call("timeline", { vault: asked });
    // What is loaded stays only if this page reaches back to it, so that the list never has a gap.
    const joint = asked === vault ? page.batches.findIndex((it) => it.event.request_id === loaded[0]?.outline.event.request_id) : -1;
    vault = asked;
    if (joint < 0) [loaded, more] = [page.batches.map(rowOf), page.more];
    else loaded = [...page.batches.slice(0, joint).map(rowOf), ...loaded];
    draw();
  });

  const [places, shown] = [h("nav", { class: "chips places", "aria-label": "Notes or a project" }), h("div")];
  /** The project that is shown in place of the vault. @type {ReturnType<typeof stepList> | null} */
  let steps = null;
  let drawnPlaces = "";

  function drawPlaces() {
    const state = JSON.stringify([home.projects, steps?.project]);
    if (state === drawnPlaces) return;
    drawnPlaces = state;
    const link = (/** @type {string} */ label, /** @type {string | undefined} */ project) =>
      h("a", { href: address("activity", { project }), title: project, "data-key": project ?? label, "aria-current": project === steps?.project && "page" }, visible(label));
    const isNameShared = (/** @type {string} */ root) => home.projects.some((it) => it !== root && lastName(it) === lastName(root));
    const links = home.projects.map((root) => link(isNameShared(root) ? root : lastName(root), root));
    fill(places, links.length > 0 && [link("Notes", undefined), links]);
  }

  const hasTimeline = () => home.overview.has_history && home.vault !== "";
  return {
    element: h("div", "page", heading("Activity", "Every change, as it happens, and who made it.", controls), places, shown),
    async show(params) {
      const project = params.get("project");
      if (project !== steps?.project) steps = project ? stepList(project) : null;
      drawPlaces();
      fill(controls, !steps && vaultChooser(home, "activity"));
      fill(shown, steps?.element ?? [filter, errors, list]);
      if (steps) return steps.refresh();
      if (hasTimeline()) return catchUp();
      const why = home.vault ? "A folder store has only the notes as they are now. `soulfs store migrate --to delta` starts a history." : "`soulfs init NAME` makes a soul.";
      return fill(list, empty("activity", home.vault ? "This store keeps no history" : "There is no vault yet", why));
    },
    async tick() {
      drawPlaces();
      if (steps) await steps.tick();
      else if (hasTimeline() && (vault !== home.vault || home.newest !== (loaded[0]?.outline.event.seq ?? null))) await catchUp();
    },
  };
}
