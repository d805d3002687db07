// Activity: a vault's batches, its deleted notes, or a project's steps, newest first, as they arrive.

import { call } from "./api.js";
import { avatar, batchInside, batchRow, changeCard } from "./changes.js";
import { fill, h } from "./dom.js";
import { makeFeed } from "./feed.js";
import { empty, guarded, heading, paged, region, vaultChooser } from "./parts.js";
import { stepList } from "./steps.js";
import { address, clock, counted, day, lastName, moment, splitId, visible } from "./text.js";

/** @typedef {{ element: HTMLElement, catchUp: () => Promise<unknown> }} Listing */

/** @param {Outline} outline */
function summaryOf({ event: { changes }, total }) {
  const kept = changes.filter(({ id }) => !changes.some((other) => other.moved_from === id));
  return total > changes.length || kept.length > 3 ? counted(total, "change") : visible(kept.map(({ id }) => splitId(id).path).join(", "));
}

/** The batches `by` an agent that change a `note`; either may be empty. @param {Home} home @param {string} vault @param {string} by @param {string} note */
function batchFeed(home, vault, by, note) {
  const nothing = by || note
    ? empty("search", "No batch matches", "Try another actor, or a shorter part of the note's path.")
    : empty("activity", "Nothing has been written yet", "Each change to this vault appears here as it happens.");
  return makeFeed({
    load: (range) => call("timeline", { vault, by, note, ...range }).then(({ batches, more }) => ({ items: batches, more })),
    batchOf: (outline) => outline.event,
    rowOf: (outline) => batchRow(outline.event, clock(outline.event.time), summaryOf(outline), () => batchInside(home, vault, outline)),
    arrange(entries) {
      const days = Map.groupBy(entries, (entry) => day(entry.batch.time));
      const sections = [...days].map(([name, ofDay]) => h("section", {}, h("h2", "label", name), h("ol", "card rows", ofDay.map((entry) => entry.row))));
      return entries.length > 0 ? sections : nothing;
    },
  });
}

/** A vault's batches, below their filters. @param {Home} home @param {string} vault @returns {Listing} */
function batchListing(home, vault) {
  const [chips, errors, below] = [h("div", { class: "chips grow", role: "group", "aria-label": "Actor" }), h("div"), h("div")];
  /** Everyone who has written up to the batch `countedUpTo`. @type {Set<string>} */
  const agents = new Set();
  let [by, countedUpTo] = ["", 0];
  let feed = batchFeed(home, vault, "", "");

  function filter() {
    feed = batchFeed(home, vault, by, note.value.trim().normalize());
    fill(below, feed.element);
    return feed.catchUp();
  }
  /** @type {HTMLInputElement} */
  const note = h("input", { type: "search", placeholder: "Filter by note", "aria-label": "Filter by note", "data-shortcut": "/", input: filter });

  /** @param {string} name */
  function chip(name) {
    const click = () => {
      by = name;
      drawChips();
      return filter();
    };
    return h("button", { "aria-pressed": String(by === name), "data-key": `by ${name}`, click }, name && avatar(name), visible(name) || "Everyone");
  }
  const drawChips = () => fill(chips, agents.size > 1 && ["", ...[...agents].sort()].map(chip));

  const countAgents = guarded(errors, async () => {
    const found = await call("writers", { vault, after: countedUpTo });
    countedUpTo = found.newest;
    for (const agent of found.agents) agents.add(agent);
    drawChips();
  });

  below.append(feed.element);
  return {
    element: h("div", {}, h("div", "row filters", chips, note), errors, below),
    catchUp() {
      // This reads the whole history once, and nothing waits for it.
      countAgents();
      return feed.catchUp();
    },
  };
}

/** @param {Home} home @param {string} vault @returns {Listing} */
function deletedListing(home, vault) {
  const element = h("div", "deleted");
  /** @param {Authored & Changed} deletion */
  const rowOf = (deletion) =>
    batchRow({ ...deletion, message: splitId(deletion.id).path }, moment(deletion.time), visible(deletion.message), () => changeCard(home, deletion.seq, deletion, true));
  const catchUp = region(element, () => call("deleted", { vault }), (first) => {
    if (!first.items.length) return empty("check", "No note is deleted", "A deleted note is listed here until it is brought back.");
    const list = paged(h("ol", "card rows"), async (skip) => {
      const { items, more } = skip ? await call("deleted", { vault, skip }) : first;
      return { items: items.map(rowOf), more };
    });
    list.load();
    return list.element;
  });
  return { element, catchUp };
}

/** @param {Home} home @returns {View} */
export function activityView(home) {
  const [controls, shown] = [h("div"), h("div")];
  const places = h("nav", { class: "chips places", "aria-label": "Notes or a project" });
  /** The project that is shown in place of the vault. @type {ReturnType<typeof stepList> | null} */
  let steps = null;
  /** @type {Listing | null} */
  let listing = null;
  let [vault, isOnDeleted, drawnPlaces] = ["", false, ""];
  /** The batch that the listing is known to include. @type {number | null} */
  let seen = null;

  const hasTimeline = () => home.overview.has_history && home.vault !== "";

  function drawPlaces() {
    const current = address("activity", steps ? { project: steps.project } : { tab: isOnDeleted ? "deleted" : null });
    const state = JSON.stringify([home.projects, current]);
    if (state === drawnPlaces) return;
    drawnPlaces = state;
    /** @param {string} label @param {Record<string, string>} params */
    function link(label, params) {
      const href = address("activity", params);
      return h("a", { href, title: params.project, "data-key": href, "aria-current": href === current && "page" }, visible(label));
    }
    const isNameShared = (/** @type {string} */ root) => home.projects.some((it) => it !== root && lastName(it) === lastName(root));
    const projects = home.projects.map((project) => link(isNameShared(project) ? project : lastName(project), { project }));
    fill(places, link("Notes", {}), hasTimeline() && link("Deleted notes", { tab: "deleted" }), projects);
  }

  function catchUp() {
    seen = home.newest;
    return listing?.catchUp();
  }

  /** @param {boolean} wantsDeleted */
  async function showVault(wantsDeleted) {
    const isAsBefore = listing && vault === home.vault && isOnDeleted === wantsDeleted;
    [vault, isOnDeleted] = [home.vault, wantsDeleted];
    if (!hasTimeline()) listing = null;
    else if (!isAsBefore) listing = (isOnDeleted ? deletedListing : batchListing)(home, vault);
    const why = vault ? "A folder store has only the notes as they are now. `soulfs store migrate --to delta` starts a history." : "`soulfs init NAME` makes a soul.";
    fill(shown, listing?.element ?? empty("activity", vault ? "This store keeps no history" : "There is no vault yet", why));
    await catchUp();
  }

  return {
    element: h("div", "page", heading("Activity", "Every change, as it happens, and who made it.", controls), places, shown),
    show(params) {
      const project = params.get("project");
      if (project !== steps?.project) steps = project ? stepList(project) : null;
      fill(controls, !steps && vaultChooser(home, "activity"));
      if (steps) fill(shown, steps.element);
      const loaded = steps ? steps.refresh() : showVault(params.get("tab") === "deleted");
      drawPlaces();
      return loaded;
    },
    async tick() {
      drawPlaces();
      if (steps) await steps.tick();
      else if (seen !== home.newest) await catchUp();
    },
  };
}
