// The box in which the owner tries the policy, as one of their agents.

import { call, troubleOf } from "./api.js";
import { fill, h } from "./dom.js";
import { chooser, problem, region, verdictRow, warning } from "./parts.js";

/** @type {Record<string, [name: string, example: string]>} */
const KINDS = {
  shell: ["Run", "git push --force"],
  read: ["Read", "~/.ssh/id_ed25519"],
  write: ["Write", "src/main.rs"],
  tool: ["Call", "mcp__github__delete_repo"],
};

/** soulfs's own tools, which any harness may call. @type {Record<string, string[]>} */
const OWN_TOOLS = { read: ["read_text_file", "grep"], write: ["write_file", "edit_file", "append_file", "write_notes"] };

/** @param {Child} where the chooser of the project @param {() => string} project */
export function trialBox(where, project) {
  const [answer, who] = [h("div", { "aria-live": "polite" }), h("div", "row who")];
  /** @type {Answers["agents"]} */
  let agents = { connected: [], souls: [], harnesses: [], tools: {} };
  const as = { harness: "", soul: "", tool: "" };
  let isAsked = false;

  const subject = h("input", { class: "mono", required: true, "aria-label": "Command or path", placeholder: KINDS.shell[1], spellcheck: "false", autocapitalize: "off", "data-shortcut": "/" });
  const kind = chooser("Kind", Object.entries(KINDS).map(([value, [name]]) => [value, name]), "shell", (value) => {
    subject.placeholder = KINDS[value][1];
    as.tool = "";
    drawChoosers();
  });

  /** @param {string} harness */
  function chooseHarness(harness) {
    Object.assign(as, { harness, tool: "", soul: agents.connected.find((it) => it.harness === harness)?.soul ?? as.soul });
    drawChoosers();
  }

  function drawChoosers() {
    const tools = [...new Set([...(agents.tools[as.harness]?.[kind.value] ?? []), ...(OWN_TOOLS[kind.value] ?? [])])];
    if (!tools.includes(as.tool)) as.tool = tools[0] ?? "";
    /** @param {string[]} values @param {string} word @returns {[string, string][]} */
    const options = (values, word) => values.map((value) => [value, `${word} ${value}`]);
    fill(who,
      chooser("Harness", options(agents.harnesses, "by"), as.harness, chooseHarness),
      chooser("Soul", [["", "as no soul"], ...options(agents.souls, "as")], as.soul, (soul) => (as.soul = soul)),
      tools.length > 0 && chooser("Tool", options(tools, "with"), as.tool, (tool) => (as.tool = tool)),
    );
  }

  async function loadVerdict() {
    if (!isAsked) return null;
    if (!project()) return "no project";
    await whenKnown;
    const { verdict, reason, rule } = await call("check", { project: project(), query: { [kind.value]: subject.value }, ...as });
    return { verdict, reason, rule };
  }

  /** It is asked again at each poll, since a mode or a policy may change while its answer is shown. */
  const refresh = region(answer, loadVerdict, (loaded) => {
    if (loaded === "no project") return warning("Add a project above first: rules and paths depend on its folder");
    return loaded && h("ul", "rows", verdictRow(loaded.verdict, loaded.reason, loaded.rule, null));
  });

  /** @type {Promise<unknown>} */
  let whenKnown = Promise.resolve();
  async function loadAgents() {
    try {
      agents = await call("agents");
      if (as.harness) drawChoosers();
      else chooseHarness(agents.connected[0]?.harness ?? agents.harnesses[0]);
    } catch (error) {
      fill(who, problem(troubleOf(error)));
    }
  }

  /** @param {boolean} asks */
  const setAsked = (asks) => (/** @type {Event} */ event) => {
    if (asks) event.preventDefault();
    isAsked = asks;
    return refresh();
  };
  const form = h("form", { submit: setAsked(true), input: setAsked(false) }, h("div", "row", kind, subject, where, h("button", "button primary", "Check")), who);
  return { element: h("div", "card trial", form, answer), refresh, show: () => (whenKnown = loadAgents()) };
}
