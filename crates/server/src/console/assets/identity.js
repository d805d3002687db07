// Identity: what an agent loads when a conversation starts, and the card that it is handed.

import { call, troubleOf } from "./api.js";
import { h } from "./dom.js";
import { makePace } from "./pace.js";
import { chooser, empty, heading, labelled, noteLink, paged, problem, region, warning } from "./parts.js";
import { address, counted, size, visible } from "./text.js";

const REFRESH_MS = 5000;
const DOCUMENTS_PAGE = 100;

/** @param {string} label @param {string} value */
const figure = (label, value) => h("div", {}, h("dt", {}, label), h("dd", {}, value));

/** @param {number} share */
function bar(share) {
  const filled = h("span");
  filled.style.width = `${share * 100}%`;
  return h("span", "meter", filled);
}

/** @param {ProjectMemory} memory */
function memoryRow({ title, id, bytes, notes, all_bytes }) {
  const others = notes > 1 && ` · ${counted(notes, "note")} of ${size(all_bytes)} in all`;
  return h("li", "row", h("a", { class: "id grow", href: address("notes", { id }), "data-key": `memory ${id}` }, visible(title)), h("span", "muted", `${size(bytes)} loads`, others));
}

/** @param {Answer<"identity">} identity @param {{ count: number }} listed how many documents the owner has had listed */
function drawIdentity({ note, documents, omissions, held, patterns, projects, card, digest, bytes, crowding, warnings }, listed) {
  const largest = documents.reduce((most, it) => Math.max(most, it.bytes), 1);
  const row = (/** @type {typeof documents[0]} */ { id, bytes }, /** @type {number} */ at) =>
    h("li", "document",
      h("span", "muted", String(at + 1)),
      h("span", {}, noteLink(id), held.includes(id) && h("a", { class: "tag ask", href: address("inbox") }, "edit held")),
      bar(bytes / largest),
      h("span", "muted", size(bytes)),
    );
  const list = paged(h("ol", "card documents"), async (skip) => {
    listed.count = Math.max(listed.count, skip + DOCUMENTS_PAGE);
    return { items: documents.slice(skip, listed.count).map((it, at) => row(it, skip + at)), more: documents.length > listed.count };
  });
  list.load();
  const lacking = omissions.map(({ id, cause }) =>
    h("li", "row", h("span", "id grow", visible(id.replace("soul://", ""))), h("span", "tag deny", cause === "not_text" ? "not text" : "missing")));
  return [
    [...warnings, ...crowding].map(warning),
    h("dl", "card figures", figure("Documents", documents.length.toLocaleString()), figure("Bundle", size(bytes)), figure("Missing", String(omissions.length)), figure("Digest", digest)),
    lacking.length > 0 && h("section", {}, h("h2", "label", "Listed, but not loaded"), h("ul", "card rows", lacking)),
    h("section", {},
      h("h2", "label", "Loads, in this order"),
      list.element,
      h("p", "aside", "Chosen in ", noteLink(note), ". It looks for ", patterns.map((it) => [h("code", {}, visible(it.replace("soul://", ""))), " "])),
    ),
    projects.length > 0 && h("section", "memories", h("h2", "label", "Memory by project"), h("ul", "card rows", projects.map(memoryRow))),
    h("section", {}, h("h2", "label", "The card that the agent is handed"), h("pre", "card", card)),
  ];
}

/** @param {Home} home @returns {View} */
export function identityView(home) {
  const body = h("div");
  let params = new URLSearchParams();
  const pace = makePace(REFRESH_MS);
  const listed = { count: 0 };

  async function load() {
    const { souls } = await call("souls");
    const soul = params.get("soul") || (souls.find((it) => it === home.vault) ?? souls[0]);
    const chosen = { soul, harness: params.get("harness") ?? "", preset: params.get("preset") ?? "", project: params.get("project") ?? "" };
    // A soul that does not load must still leave the way to the others.
    const result = soul ? await call("identity", chosen).then((identity) => ({ identity }), (error) => ({ trouble: troubleOf(error) })) : null;
    return { chosen, souls, result };
  }

  const refresh = region(body, () => pace.run(load), ({ chosen, souls, result }) => {
    if (!result) return empty("identity", "There is no soul yet", "`soulfs init NAME` makes one, and `--from DIR` brings your notes along.");
    const { harnesses = [], presets = [], projects = [] } = "identity" in result ? result.identity : {};
    /** @param {string} label @param {keyof typeof chosen} name @param {string[]} names */
    const field = (label, name, names, none = "") => {
      /** @type {[string, string][]} */
      const options = [...new Set([...(none ? [""] : []), ...names, chosen[name]])].map((it) => [it, it || none]);
      const go = (/** @type {string} */ value) => location.assign(address("identity", { ...chosen, ...(name === "soul" && { preset: "", project: "" }), [name]: value }));
      return labelled(label, chooser(label, options, chosen[name], go));
    };
    const fields = h("div", "fields",
      field("Soul", "soul", souls),
      field("Project", "project", projects.map((it) => it.name), "None"),
      field("Harness", "harness", harnesses, "None"),
      field("Preset", "preset", presets, "Default"),
    );
    if (!("identity" in result)) return [fields, problem(result.trouble)];
    const isPresetUnknown = chosen.preset !== "" && !presets.includes(chosen.preset);
    const unknown = isPresetUnknown && warning(`${chosen.soul} has no preset named ${chosen.preset}, so this is what loads by default`);
    return [fields, unknown, drawIdentity(result.identity, listed)];
  });

  return {
    element: h("div", "page", heading("Identity", "What an agent knows when a conversation starts."), body),
    show(wanted) {
      params = wanted;
      listed.count = 0;
      return refresh();
    },
    tick: async () => pace.isDue() && refresh(),
  };
}
