// Gate: each project's mode, a box to try the policy, and the latest decisions.

import { call } from "./api.js";
import { fill, h } from "./dom.js";
import { button, chooser, gateReason, guarded, heading, pager, region, toast, warning } from "./parts.js";
import { counted, lastName, moment, visible } from "./text.js";

/** @type {Record<string, [name: string, meaning: string]>} */
const MODES = {
  ask: ["Ask", "Every change needs your approval."],
  plan: ["Plan", "Agents may write Markdown, and no code."],
  agent: ["Agent", "Agents may do what the policy allows."],
};

/** @type {Record<string, [name: string, example: string]>} */
const KINDS = {
  shell: ["Run", "git push --force"],
  read: ["Read", "~/.ssh/id_ed25519"],
  write: ["Write", "src/main.rs"],
  tool: ["Call", "mcp__github__delete_repo"],
};

/** @param {string} verdict @param {string} reason @param {string | null} rule @param {Child} byline @param {Child} time */
function verdictRow(verdict, reason, rule, byline, time = null) {
  const under = h("span", "byline", byline, byline && rule && " · ", rule && h("code", {}, visible(rule)));
  return h("li", "decision", h("span", `tag ${verdict}`, verdict), h("span", "grow", h("span", {}, gateReason(reason, rule)), under), time);
}

/** @param {Decision} decision */
function decisionRow({ time, verdict, harness, project, tool, reason, rule, by, scope }) {
  const answered = by && `by ${by}${{ once: ", once", conversation: ", for the conversation" }[scope ?? ""] ?? ""}`;
  const byline = visible([answered, harness, tool, lastName(project)].filter(Boolean).join(" · "));
  return verdictRow(verdict, reason, rule, byline, h("time", { datetime: time }, moment(time)));
}

/** @returns {View} */
export function gateView() {
  const [projects, log, errors, where] = [h("div"), h("div"), h("div"), h("span", "where")];
  const answer = h("div", { "aria-live": "polite" });
  let [skip, project] = [0, ""];

  /** @param {string} root @param {string} mode */
  function projectRow(root, mode) {
    const option = (/** @type {string} */ value) => {
      const click = guarded(errors, async () => {
        await call("project", { project: root, mode: value });
        toast(`${lastName(root)} is in ${MODES[value][0]} mode.`);
        answer.replaceChildren();
        await refresh();
      });
      return h("button", { class: value, "aria-pressed": String(value === mode), title: MODES[value][1], "data-key": `${value} ${root}`, click }, MODES[value][0]);
    };
    return h("li", "row project",
      h("div", "grow", h("h3", {}, visible(lastName(root))), h("span", "byline", visible(root))),
      h("span", "muted small meaning", MODES[mode][1]),
      h("div", { class: "switch", role: "group", "aria-label": `Mode of ${root}` }, Object.keys(MODES).map(option)),
    );
  }

  /** @type {Promise<Answers["gate"]>} */
  let latest;
  const refreshProjects = region(projects, () => latest.then(({ modes, here }) => ({ modes, here })), ({ modes, here }) => {
    const roots = Object.keys(modes);
    if (!roots.includes(project)) project = here ?? roots[0] ?? "";
    const choose = (/** @type {string} */ root) => (project = root);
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
  /** @returns {Promise<unknown>} */
  function refresh() {
    latest = call("gate", { skip });
    return Promise.all([refreshProjects(), refreshLog()]);
  }

  const folder = h("input", { required: true, "aria-label": "Project folder", placeholder: "Add a project by its folder, such as ~/code/app", spellcheck: "false" });
  const add = guarded(errors, async () => {
    ({ project } = await call("project", { project: folder.value.trim() }));
    folder.value = "";
    await refresh();
  });

  const subject = h("input", { class: "mono", required: true, "aria-label": "Command or path", placeholder: KINDS.shell[1], spellcheck: "false", autocapitalize: "off", "data-shortcut": "/" });
  const kind = chooser("Kind", Object.entries(KINDS).map(([value, [name]]) => [value, name]), "shell", (value) => {
    subject.placeholder = KINDS[value][1];
  });
  const check = guarded(answer, async () => {
    if (!project) return fill(answer, warning("Add a project above first: rules and paths depend on its folder"));
    const { verdict, reason, rule } = await call("check", { project, query: { [kind.value]: subject.value } });
    return fill(answer, h("ul", "rows", verdictRow(verdict, reason, rule, null)));
  });

  const element = h("div", "page",
    heading("Gate", "What agents may do, and what they were stopped from doing."),
    h("section", {}, h("h2", "label", "Projects"), h("div", "card", projects, h("form", { class: "row add", submit: add }, folder, button("Add", add, "quiet"))), errors),
    h("section", {}, h("h2", "label", "Try the policy"), h("div", "card trial", h("form", { class: "row", submit: check, input: () => answer.replaceChildren() }, kind, subject, where, h("button", "button primary", "Check")), answer)),
    h("section", {}, h("h2", "label", "Recent decisions"), log),
  );
  return { element, show: refresh, tick: refresh };
}
