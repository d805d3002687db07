// The pieces that several views are made of.

import { troubleOf } from "./api.js";
import { fill, focusOn, h, icon } from "./dom.js";
import { address, capital, sentence, splitId, visible } from "./text.js";

/**
 * The server's words, with what it put in backticks as code.
 * @param {string} text
 */
export const worded = (text) => visible(text).split(/`([^`]*)`/).map((part, at) => (at % 2 ? h("code", {}, part) : part));

export const brand = () => h("div", "brand", h("img", { src: "console/icon.svg", alt: "" }), "soulfs");

/** @param {Trouble} trouble */
export function problem({ message, hint }) {
  return h("div", { class: "notice bad", role: "alert" }, h("strong", {}, worded(sentence(message))), " ", worded(sentence(hint)));
}

/**
 * A reason from the gate, without the words for the agent that an older log has, or a `rule` that is shown beside it.
 * @param {string} reason @param {string | null} rule
 */
export function gateReason(reason, rule = null) {
  const own = /^approval_needed: (.*)\. Ask the user to run `soulfs approve \w+`[^`]*$/s.exec(reason)?.[1] ?? reason;
  const text = capital(rule ? own.replace(` (${rule})`, "") : own);
  // A command may have backticks of its own, which must stay in sight.
  return text.split("`").length === 3 ? worded(text) : visible(text);
}

/** @param {string} verdict @param {string} reason @param {string | null} rule @param {Child} byline @param {Child} last */
export function verdictRow(verdict, reason, rule, byline, last = null) {
  const under = h("span", "byline", byline, byline && rule && " · ", rule && h("code", {}, visible(rule)));
  return h("li", "decision", h("span", `tag ${verdict}`, verdict), h("span", "grow", h("span", {}, gateReason(reason, rule)), under), last);
}

/** One about a held change points to the Inbox, and not to the command line. @param {string} text */
export function warning(text) {
  const held = /^an outside change to (.*?) is held \(.*; see `soulfs held`$/s.exec(text)?.[1].replaceAll("soul://", "");
  const inbox = h("a", { href: address("inbox") }, "waits in the Inbox");
  return h("div", "notice", held ? [`A hand edit to ${visible(held)} `, inbox, ". It is not shown here, or to agents."] : worded(sentence(text)));
}

/**
 * @param {import("./dom.js").Icon} name
 * @param {string} title
 * @param {string} text
 * @param {Child} next
 */
export const empty = (name, title, text, next = null) => h("div", "empty", icon(name), h("h2", {}, title), h("p", {}, worded(text)), next);

/** @param {string} title @param {string} lead @param {Child[]} controls */
export function heading(title, lead, ...controls) {
  return h("header", "heading", h("div", {}, h("h1", {}, title), h("p", {}, lead)), controls);
}

export const toasts = h("div", { class: "toasts", role: "status" });

/** @param {string} text */
export function toast(text) {
  const element = h("div", {}, worded(text));
  toasts.replaceChildren(element);
  setTimeout(() => element.remove(), 5000);
}

/**
 * Makes a function that loads something and draws it, unless it is as it was or a later load has begun.
 * @template T
 * @param {HTMLElement} element
 * @param {() => Promise<T>} load
 * @param {(loaded: T) => Child} draw
 */
export function region(element, load, draw) {
  let [turn, drawn] = [0, ""];
  return async () => {
    const mine = ++turn;
    const result = await load().then((loaded) => ({ loaded }), (error) => ({ trouble: troubleOf(error) }));
    if (mine !== turn || JSON.stringify(result) === drawn) return;
    drawn = JSON.stringify(result);
    fill(element, "trouble" in result ? problem(result.trouble) : draw(result.loaded));
  };
}

/** For what the owner has just asked for, whose failure must be in sight. @param {HTMLElement} errors @param {unknown} error */
export function tellFailure(errors, error) {
  fill(errors, problem(troubleOf(error)));
  errors.scrollIntoView({ block: "nearest" });
}

/**
 * Makes a listener that runs `work` once at a time, and tells of its failure in `errors`.
 * @param {HTMLElement} errors
 * @param {() => unknown} work
 */
export function guarded(errors, work) {
  let isBusy = false;
  return async (/** @type {Event | undefined} */ event = undefined) => {
    event?.preventDefault();
    if (isBusy) return;
    const control = event?.currentTarget instanceof HTMLElement ? event.currentTarget : null;
    isBusy = true;
    control?.setAttribute("aria-busy", "true");
    errors.replaceChildren();
    try {
      await work();
    } catch (error) {
      if (event) tellFailure(errors, error);
      else fill(errors, problem(troubleOf(error)));
    } finally {
      isBusy = false;
      control?.removeAttribute("aria-busy");
    }
  };
}

/** @param {Child} label @param {(event: Event) => unknown} click */
export function button(label, click, kind = "") {
  return h("button", { type: "button", class: `button ${kind}`, "data-key": typeof label === "string" && label, click }, label);
}

/**
 * Fills `list` a page at a time. `next` gives a page's elements, and whether there are more.
 * @param {HTMLElement} list
 * @param {(shown: number) => Promise<{ items: HTMLElement[], more: boolean }>} next
 */
export function paged(list, next, label = "Show more") {
  const errors = h("div");
  const load = guarded(errors, async () => {
    const { items, more } = await next(list.children.length);
    list.append(...items);
    if (document.activeElement === control) /** @type {HTMLElement | null} */ (items[0]?.querySelector("summary, a"))?.focus();
    control.hidden = !more;
  });
  const control = button(label, load, "quiet more");
  control.hidden = true;
  return { element: h("div", {}, list, errors, control), load };
}

/**
 * Buttons that move a list of `total` by one `page`.
 * @param {number} skip @param {number} page @param {number} total
 * @param {(skip: number) => unknown} go
 */
export function pager(skip, page, total, go) {
  if (!skip && total <= page) return null;
  const range = `${(skip + 1).toLocaleString()}–${Math.min(skip + page, total).toLocaleString()} of ${total.toLocaleString()}`;
  const back = skip > 0 && button("Previous", () => go(Math.max(skip - page, 0)), "small");
  return h("div", "pager", h("span", "muted", range), back, skip + page < total && button("Next", () => go(skip + page), "small"));
}

/**
 * @param {string} label
 * @param {[value: string, text: string][]} options
 * @param {string} chosen
 * @param {(value: string) => unknown} change
 */
export function chooser(label, options, chosen, change = () => {}) {
  const items = options.map(([value, text]) => h("option", { value, selected: value === chosen }, visible(text)));
  /** @type {HTMLSelectElement} */
  const select = h("select", { "aria-label": label, "data-key": label, change: () => change(select.value) }, items);
  return select;
}

/** @param {Home} home @param {string} view */
export function vaultChooser(home, view) {
  /** @type {[string, string][]} */
  const options = home.overview.vaults.map(({ name }) => [name, name]);
  return options.length > 0 && chooser("Vault", options, home.vault, (vault) => location.assign(address(view, { vault })));
}

/** @param {string} label @param {Child} control */
export const labelled = (label, control) => h("label", "field", h("span", {}, label), control);

/** @param {string} id */
export function noteLink(id) {
  const { vault, path } = splitId(id);
  return h("a", { class: "id", href: address("notes", { id }), "data-key": id }, h("span", "muted", `${vault}/`), visible(path));
}

/**
 * A modal question. It stays open, with the error in it, if `confirm` fails.
 * @param {string} title
 * @param {Child} body
 * @param {string} label
 * @param {() => unknown} confirm
 */
export function ask(title, body, label, confirm, kind = "primary") {
  const errors = h("div");
  const submit = guarded(errors, async () => {
    await confirm();
    dialog.close();
  });
  const yes = h("button", `button ${kind}`, label);
  const footer = h("footer", {}, button("Cancel", () => dialog.close()), yes);
  const form = h("form", { submit }, h("h2", {}, visible(title)), h("div", "body stack", body), errors, footer);
  const close = () => {
    dialog.remove();
    // What opened it may have gone with the answer.
    const view = document.querySelector(".sheet") ?? document.querySelector("main");
    if (document.activeElement === document.body && view instanceof HTMLElement) focusOn(view);
  };
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { "aria-label": title, close }, form);
  document.body.append(dialog);
  dialog.showModal();
  return yes;
}
