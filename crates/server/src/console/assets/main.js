// The frame: signing in, the address, the keyboard, and polling for news.

import { activityView } from "./activity.js";
import { call, forgetToken, hasToken, signInWithPass, signals, troubleOf } from "./api.js";
import { setHarnesses } from "./changes.js";
import { fill, focusOn, h, icon } from "./dom.js";
import { drafts, dropDrafts, isChanged } from "./drafts.js";
import { gateView } from "./gate.js";
import { identityView } from "./identity.js";
import { inboxView } from "./inbox.js";
import { notesView } from "./notes.js";
import { ask, brand, button, problem, toasts, warning } from "./parts.js";
import { enterAddress } from "./scrolling.js";
import { showDoor, signInForm } from "./sign-in.js";
import { syncView } from "./sync.js";
import { address, splitId, visible } from "./text.js";

const POLL_MS = 1500;
const TITLES = { notes: "Notes", activity: "Activity", identity: "Identity", inbox: "Inbox", gate: "Gate", sync: "Sync" };
const NAMES = /** @type {(keyof typeof TITLES)[]} */ (Object.keys(TITLES));

/** Whoever comes to this tab next must not find what was typed in it. */
function signOut() {
  const leave = () => {
    dropDrafts();
    forgetToken();
    location.reload();
  };
  if (![...drafts.values()].some(isChanged)) return leave();
  return ask("Sign out?", h("p", {}, "The text that you have typed and not saved will be discarded."), "Discard and sign out", leave, "danger");
}

/** @param {Answers["overview"]} overview */
async function showConsole(overview) {
  /** @type {Home} */
  const home = { overview, vault: "", newest: null, projects: [], approvals: [], poll, go };
  setHarnesses(overview.harnesses);
  const inbox = inboxView(home);
  /** @type {Record<keyof typeof TITLES, View>} */
  const views = { notes: notesView(home), activity: activityView(home), identity: identityView(home), inbox, gate: gateView(), sync: syncView() };
  const [main, banner, badge] = [h("main"), h("div", "banner"), h("span", "badge")];
  const links = NAMES.map((name, at) =>
    h("a", { href: address(name), title: `Press ${at + 1}`, "data-shortcut": at + 1, "aria-keyshortcuts": at + 1 }, icon(name), h("span", {}, TITLES[name]), name === "inbox" && badge));
  let [open, told, isSignedOut, polls] = [NAMES[0], "", false, 0];

  /** @param {HTMLElement | null} notice */
  function tell(notice) {
    if (told === (notice?.textContent ?? "") || isSignedOut) return;
    told = notice?.textContent ?? "";
    fill(banner, notice);
  }

  function showCount() {
    badge.textContent = inbox.count() ? inbox.count().toLocaleString() : "";
    if (!isSignedOut) document.title = `${inbox.count() ? `(${inbox.count()}) ` : ""}${TITLES[open]} · soulfs`;
  }

  async function route() {
    const [, name, query] = /^#\/(\w+)\??(.*)/s.exec(location.hash) ?? [];
    const params = new URLSearchParams(query);
    const { vaults } = home.overview;
    const usual = vaults.find((it) => it.front && !it.is_doctrine) ?? vaults.find((it) => !it.is_doctrine) ?? vaults[0];
    const wanted = [splitId(params.get("id") ?? "").vault, params.get("vault"), params.get("soul"), home.vault];
    home.vault = wanted.find((vault) => vaults.some((it) => it.name === vault)) ?? usual?.name ?? "";
    open = NAMES.find((it) => it === name) ?? "notes";
    const scrollBack = enterAddress(views[open].scroller ?? main);
    links.forEach((link, at) => (link.ariaCurrent = NAMES[at] === open ? "page" : null));
    if (main.firstChild !== views[open].element) {
      main.replaceChildren(views[open].element);
      main.scrollTo(0, 0);
      focusOn(main);
    }
    showCount();
    await views[open].show(params);
    scrollBack();
  }

  /** Opens an address, also if it is the one that is open. @param {string} hash */
  function go(hash) {
    if (hash === location.hash) route();
    else location.assign(hash);
  }

  /** The browser tells of no click on a link to the open address, as to a heading that was scrolled away from. @param {MouseEvent} event */
  function followAgain(event) {
    const link = event.target instanceof Element && event.target.closest("a[href^='#']");
    const isPlainClick = !event.ctrlKey && !event.metaKey && !event.shiftKey;
    if (!(link instanceof HTMLAnchorElement) || link.hash !== location.hash || !isPlainClick || !link.closest(".prose")) return;
    event.preventDefault();
    route();
  }

  async function poll() {
    const mine = ++polls;
    try {
      const { trouble, approvals, vaults, newest, projects, offline } = await call("pulse", { vault: home.vault });
      if (mine !== polls) return;
      Object.assign(home, { approvals, projects, newest: trouble ? home.newest : newest });
      tell(offline ? warning(offline) : trouble && problem(trouble));
      if (vaults && vaults.join() !== home.overview.vaults.map((it) => it.name).join()) {
        home.overview = await call("overview");
        if (!main.querySelector(".editor")) await route();
      }
      if (!document.hidden) await views[open].tick();
    } catch (error) {
      tell(problem(troubleOf(error)));
    }
    showCount();
  }

  signals.offline = (notice) => tell(warning(notice));
  signals.signedOut = (trouble) => {
    if (isSignedOut) return;
    isSignedOut = true;
    if (!main.querySelector(".editor")) return showDoor(trouble);
    // Text that is being edited stays, to be saved after signing in again, or copied.
    return fill(banner, h("div", { class: "notice bad stack", role: "alert" }, h("strong", {}, "You have been signed out. Your text is still here."), signInForm(trouble, () => {
      [isSignedOut, told] = [false, ""];
      banner.replaceChildren();
      if (document.activeElement === document.body) main.querySelector("textarea")?.focus();
    })));
  };

  const who = h("footer", {}, h("strong", {}, visible(overview.owner)), h("span", {}, `${overview.store} store`), hasToken() && button("Sign out", signOut, "small"));
  fill(document.body, h("div", "frame", h("div", "rail", brand(), h("nav", { "aria-label": "Views" }, links), who), h("div", "stage", banner, main)), toasts);
  addEventListener("hashchange", () => isSignedOut || route());
  main.addEventListener("click", followAgain);
  addEventListener("focus", () => isSignedOut || poll());
  await route();
  for (;;) {
    if (!isSignedOut) await poll();
    if (!isSignedOut && !document.hidden) inbox.sweep().then(showCount);
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const control = document.querySelector(`[data-shortcut="${CSS.escape(event.key)}"]`);
  if (!(control instanceof HTMLElement)) return;
  event.preventDefault();
  if (!(control instanceof HTMLInputElement)) return control.click();
  control.focus();
  control.select();
});

const passInAddress = () => /^#pass=(\w*)/.exec(location.hash)?.[1];
addEventListener("hashchange", () => passInAddress() && location.reload());

async function start() {
  const pass = passInAddress();
  if (pass !== undefined) {
    history.replaceState(null, "", location.pathname);
    // A used link is no harm in a browser that it has signed in before.
    await signInWithPass(pass).catch(() => {});
  }
  await call("overview").then(showConsole, (error) => showDoor(troubleOf(error)));
}

start();
