// Gate: each project's mode, a box to try the policy, the answers that still hold, and the latest decisions.

import { call } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { ask, button, chooser, guarded, heading, pager, problem, region, toast, verdictRow, warning } from "./parts.js";
import { counted, lastName, moment, visible } from "./text.js";
import { trialBox } from "./trial.js";

/** @type {Record<string, [name: string, meaning: string]>} */
const MODES = {
  ask: ["Ask", "Every change needs your approval."],
  plan: ["Plan", "Agents may write Markdown, and no code."],
  agent: ["Agent", "Agents may do what the policy allows."],
};

const ANSWERS = { once: "once, and not used yet", conversation: "for the conversation", rejected: "for the conversation" };

/** @param {Decision} decision */
function decisionRow({ time, verdict, harness, project, tool, reason, rule, by, scope }) {
  const answered = by && `by ${by}${{ once: ", once", conversation: ", for the conversation" }[scope ?? ""] ?? ""}`;
  const byline = visible([answered, harness, tool, lastName(project)].filter(Boolean).join(" · "));
  return verdictRow(verdict, reason, rule, byline, h("time", { datetime: time }, moment(time)));
}

/** @type {Record<string, string>} */
const SOURCES = { "built-in": "Built in", default: "Defaults" };

/** @param {[source: string, rules: Rule[]]} group */
function sourceSection([source, rules]) {
  /** @param {Rule} listed */
  function ruleRow({ verdict, rule, about, in_force }) {
    const state = !in_force && h("span", "tag", "not in force until the file is trusted");
    return h("li", "decision", h("span", `tag ${verdict}`, verdict), h("span", "grow", h("code", {}, visible(rule)), " ", state, about && h("span", "byline", visible(about))));
  }
  return h("section", {}, h("h3", {}, SOURCES[source] ?? visible(source)), h("ul", "rows", rules.map(ruleRow)));
}

/** @returns {View} */
export function gateView() {
  const [projects, log, errors, where] = [h("div"), h("div"), h("div"), h("span", "where")];
  const [notices, answers] = [h("div"), h("div")];
  // Adding a project chooses it, so the chooser is drawn again even if that one was listed already.
  let [skip, project, added] = [0, "", 0];
  const trial = trialBox(where, () => project);

  /** @param {string} root @param {string} mode */
  function projectRow(root, mode) {
    const option = (/** @type {string} */ value) => {
      const click = guarded(errors, async () => {
        await call("project", { project: root, mode: value });
        toast(`${lastName(root)} is in ${MODES[value][0]} mode.`);
        await refresh();
      });
      return h("button", { class: value, "aria-pressed": String(value === mode), title: MODES[value][1], "data-key": `${value} ${root}`, click }, MODES[value][0]);
    };
    return h("li", "row project",
      h("div", "grow", h("h3", {}, visible(lastName(root))), h("span", "byline", visible(root))),
      h("span", "muted small meaning", MODES[mode][1]),
      h("div", { class: "switch", role: "group", "aria-label": `Mode of ${root}` }, Object.keys(MODES).map(option)),
      h("button", { type: "button", class: "button quiet small", "aria-label": `Remove ${root}`, "data-key": `Remove ${root}`, click: () => askToRemove(root, mode) }, "Remove"),
    );
  }

  /** @param {string} root @param {string} mode */
  function askToRemove(root, mode) {
    const fate = `It leaves this list until you add it again${mode === "agent" ? "" : `, and is no longer in ${MODES[mode][0]} mode by a choice of its own`}. Its files, rules and history stay.`;
    ask(`Remove ${lastName(root)}?`, h("p", {}, fate), "Remove", async () => {
      await call("remove-project", { project: root });
      await refresh();
    }, "danger");
  }

  /** @param {Standing} standing */
  function standingRow({ id, answer, harness, conversation, project: root, reason, patterns, overruled }) {
    const revoke = button("Revoke", guarded(errors, async () => {
      await call("revoke", { id });
      toast("Revoked.");
      await refresh();
    }), "quiet small");
    revoke.dataset.key += ` ${id}`;
    const covered = patterns.map((it) => (overruled.includes(it) ? `${it} (out of force, because of a rejection)` : it));
    const byline = visible([ANSWERS[answer], ...covered, harness, conversation, lastName(root), id].filter(Boolean).join(" · "));
    return verdictRow(answer === "rejected" ? answer : "approved", reason, null, byline, revoke);
  }

  /** @type {Promise<Answers["gate"]>} */
  let latest;
  // A failure to load is told once, in place of the projects.
  const refreshNotices = region(notices, () => latest.then((it) => it.blocking, () => []), (blocking) =>
    blocking.map((trouble) => problem({ ...trouble, message: `the gate blocks every call: ${trouble.message}` })));
  const refreshAnswers = region(answers, () => latest.then((it) => it.standing, () => []), (standing) =>
    standing.length > 0 && h("section", "standing", h("h2", "label", "Answers that still hold"), h("ul", "card rows", standing.map(standingRow))));
  const refreshProjects = region(projects, () => latest.then(({ modes, here }) => ({ modes, here, added })), ({ modes, here }) => {
    const roots = Object.keys(modes);
    if (!roots.includes(project)) project = roots.find((root) => root === here) ?? roots[0] ?? "";
    const choose = (/** @type {string} */ root) => {
      project = root;
      return refreshRules();
    };
    const name = (/** @type {string} */ root) => (roots.filter((it) => lastName(it) === lastName(root)).length > 1 ? root : lastName(root));
    fill(where, roots.length > 0 && chooser("Project", roots.map((root) => [root, `in ${name(root)}`]), project, choose));
    return h("ul", "rows", roots.map((root) => projectRow(root, modes[root])));
  });
  const refreshLog = region(log, () => latest, ({ decisions, total, page, damaged }) => {
    const turn = (/** @type {number} */ to) => {
      skip = to;
      return refresh();
    };
    return [
      damaged > 0 && warning(`Left out: ${counted(damaged, "line")} of the log that could not be understood`),
      total ? h("ol", "card rows", decisions.map(decisionRow)) : h("p", "card muted blank", "The gate has not had to ask or deny anything."),
      pager(skip, page, total, turn),
    ];
  });
  const rules = h("div", "inside");
  /** @type {HTMLDetailsElement} */
  const rulesInForce = h("details", { class: "card rules", toggle: () => refreshRules() }, h("summary", "row", icon("chevron"), "The rules in force in that project"), rules);
  const loadRules = async () => (rulesInForce.open && project ? (await call("rules", { project })).rules : []);
  const refreshRules = region(rules, loadRules, (listed) => [...Map.groupBy(listed, (rule) => rule.source)].map(sourceSection));

  /** @returns {Promise<unknown>} */
  async function refresh() {
    latest = call("gate", { skip });
    await Promise.all([refreshNotices(), refreshProjects(), refreshAnswers(), refreshLog()]);
    return Promise.all([trial.refresh(), refreshRules()]);
  }

  const folder = h("input", { required: true, "aria-label": "Project folder", placeholder: "Add a project by its folder, such as ~/code/app", spellcheck: "false" });
  const add = guarded(errors, async () => {
    ({ project } = await call("project", { project: folder.value.trim() }));
    folder.value = "";
    added++;
    await refresh();
  });

  const element = h("div", "page",
    heading("Gate", "What agents may do, and what they were stopped from doing."),
    notices,
    h("section", {}, h("h2", "label", "Projects"), h("div", "card", projects, h("form", { class: "row add", submit: add }, folder, button("Add", add, "quiet"))), errors),
    h("section", {}, h("h2", "label", "Try the policy"), h("div", "stack", trial.element, rulesInForce)),
    answers,
    h("section", {}, h("h2", "label", "Recent decisions"), log),
  );
  return {
    element,
    show() {
      skip = 0;
      return Promise.all([trial.show(), refresh()]);
    },
    tick: refresh,
  };
}
