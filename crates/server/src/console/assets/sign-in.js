// What is shown to a browser that is not signed in.

import { signInWithToken, signals } from "./api.js";
import { fill, h } from "./dom.js";
import { drafts, isChanged } from "./drafts.js";
import { brand, guarded, labelled, problem, worded } from "./parts.js";
import { visible } from "./text.js";

/** @param {Trouble} trouble @param {() => unknown} done */
export function signInForm(trouble, done) {
  if (!trouble.sign_in) return problem(trouble);
  if (trouble.sign_in === "link") {
    signals.signedInElsewhere = done;
    return h("p", {}, worded("This browser is not signed in. Open the link that `soulfs console` printed. A link works once, and for ten minutes: run it again for a new one."));
  }
  const [errors, token] = [h("div"), h("input", { type: "password", required: true, autocomplete: "off", placeholder: "soulfs_…" })];
  const submit = guarded(errors, () => signInWithToken(token.value.trim()).then(done));
  const help = h("p", "aside", worded("`soulfs token create NAME --all` makes one. It is kept until this tab closes."));
  return h("form", { class: "stack", submit }, labelled("A token with full rights", token), errors, h("button", "button primary", "Sign in"), help);
}

/** Replaces the whole page. There may be no way back in, so what was typed can be copied from here. @param {Trouble} trouble */
export function showDoor(trouble) {
  const title = h("h1", {}, trouble.sign_in ? "Sign in" : "The console cannot start");
  const typed = [...drafts].filter(([, draft]) => isChanged(draft)).map(([id, { text }]) =>
    labelled(`Not saved yet: ${visible(id)}`, h("textarea", { class: "mono small", readonly: true, rows: 6, dir: "auto" }, text)));
  document.title = "soulfs";
  fill(document.body, h("main", "door", h("div", "card stack", brand(), title, signInForm(trouble, () => location.reload()), typed)));
  document.querySelector("input")?.focus();
}
