// Notes: the tree and search beside one note, its history or its editor.

import { Failure, call, troubleOf } from "./api.js";
import { noteHistory } from "./changes.js";
import { fill, focusOn, h, icon } from "./dom.js";
import { draftNews, drafts, keepDraft } from "./drafts.js";
import { makeEditor } from "./editor.js";
import { makeLinks, showHits } from "./finding.js";
import { drawPage } from "./markdown.js";
import { findPlace } from "./obsidian.js";
import { makePace } from "./pace.js";
import { ask, button, empty, labelled, problem, toast, vaultChooser, warning } from "./parts.js";
import { address, lastName, sentence, size, splitId, visible } from "./text.js";
import { makeTree } from "./tree.js";

/** @returns {Draft} */
const newDraft = () => ({ base: null, began: "", text: "" });

/** @param {Home} home @returns {View} */
export function notesView(home) {
  const [top, below, bar, body] = [h("div", "row"), h("div", "scroll"), h("header", "bar"), h("div", "sheet")];
  const search = h("input", { type: "search", placeholder: "Search", "aria-label": "Search", "data-shortcut": "/" });
  let [params, id, turn, tree] = [new URLSearchParams(), "", 0, makeTree("")];
  /** The batch that the tree and the note are known to include. @type {number | null} */
  let seen = null;
  /** The revision on show, or "" for a failure; null while something other than the note is. @type {string | null} */
  let shown = null;
  /** @type {ReturnType<typeof makeLinks> | undefined} */
  let links;
  /** The note's history, while that is on show. @type {ReturnType<typeof noteHistory> | null} */
  let history = null;
  const notices = h("div", "notices");
  let noticed = "";
  /** A store with no history tells of no news, so its tree is read again and again. */
  const rereading = makePace(0);
  const unsaved = h("nav", { class: "tree unsaved", "aria-label": "Not saved yet" });

  function drawUnsaved() {
    const link = (/** @type {string} */ it) => h("a", { href: address("notes", { id: it }), title: it, "data-key": it }, h("span", {}, visible(lastName(it))));
    unsaved.hidden = !drafts.size;
    fill(unsaved, h("h2", "label", "Not saved yet"), [...drafts.keys()].map(link));
  }
  draftNews.addEventListener("change", drawUnsaved);
  drawUnsaved();

  /** @param {Child} title @param {Child[]} actions */
  function setBar(title, ...actions) {
    const back = h("a", { class: "button quiet back", href: address("notes", { vault: home.vault }), "aria-label": "All notes" }, icon("chevron"));
    fill(bar, back, h("h1", "crumbs", title), h("div", "actions", actions));
  }

  function crumbs() {
    const { vault, path } = splitId(id);
    return [h("span", "muted above", visible([vault, ...path.split("/").slice(0, -1), ""].join(" / "))), visible(lastName(path))];
  }

  /** A slow save may end while another note is open, which is then left alone. */
  async function afterWrite(written = id) {
    await Promise.all([written === id && draw(), tree.refresh(), home.poll()]);
    if (document.activeElement === document.body) focusOn(body);
  }

  /** @param {Draft} draft */
  function edit(draft) {
    turn++;
    shown = null;
    setBar(crumbs(), !draft.base && button("Rename…", () => askForName(draft), "quiet"), h("span", "tag", draft.base ? "Editing" : "New note"));
    const edited = id;
    fill(body, makeEditor(edited, draft, () => afterWrite(edited)));
    body.querySelector("textarea")?.focus();
  }

  /** @param {Draft} [renamed] the open new note, whose name only a save may have found fault with */
  function askForName(renamed) {
    const [from, start] = [id, renamed ? splitId(id).path : splitId(id).path.replace(/[^/]*$/, "")];
    const name = h("input", { required: true, value: start, placeholder: "projects/idea.md", spellcheck: "false" });
    ask(renamed ? "Rename the new note" : "New note", labelled(`Its path in ${home.vault}`, name), renamed ? "Rename" : "Create", async () => {
      const wanted = `soul://${home.vault}/${name.value.trim().normalize().replace(/(\.md)?$/, ".md")}`;
      // A name that no note may have is refused before any text is typed under it.
      const isFree = await call("note", { id: wanted }).then(() => false, (error) => troubleOf(error).code === "note_not_found" || Promise.reject(error));
      const isOwnName = renamed !== undefined && wanted === from;
      const isTaken = !isFree || drafts.has(wanted);
      if (isTaken && !isOwnName) throw new Failure({ code: "taken", message: "another note has this name", hint: "choose a different one" });
      if (renamed) keepDraft(from, null);
      keepDraft(wanted, renamed ?? newDraft());
      if (wanted === id) draw();
      location.assign(address("notes", { id: wanted }));
    });
    name.setSelectionRange(start.length, start.length);
  }

  /** @param {string} base */
  function askToDelete(base) {
    const [doomed, fate] = [id, home.overview.has_history ? "You can bring it back from Activity." : "This store keeps no history, so it cannot be brought back."];
    ask(`Delete ${splitId(id).path}?`, h("p", {}, fate), "Delete", async () => {
      await call("delete", { id: doomed, base });
      toast("Deleted.");
      location.assign(address("notes", { vault: home.vault }));
      await afterWrite();
    }, "danger");
  }

  const historyLink = () => home.overview.has_history && h("a", { class: "button quiet", href: address("notes", { id, tab: "history" }), "data-key": "History" }, "History");

  /** @param {Trouble} trouble */
  async function drawMissing({ hint }) {
    const missing = id;
    const { to } = await call("moved", { id }).catch(() => ({ to: null }));
    const isOnShow = () => id === missing && shown === "";
    if (!isOnShow()) return;
    const next = to ? h("a", { class: "button", href: address("notes", { id: to }) }, "Open it") : button("Start it", () => isOnShow() && edit(newDraft()));
    // The tree is in sight, so only a hint at another spelling helps.
    const why = hint.startsWith("`soulfs ls ") ? "It has been deleted, or was never written." : sentence(hint);
    fill(body, to ? empty("notes", "This note has moved", `It is now ${splitId(to).path}.`, next) : empty("notes", "There is no such note", why, next));
  }

  async function drawNote() {
    const mine = ++turn;
    try {
      const { revision, text, page, warnings, size: bytes } = await call("note", { id, has: shown });
      if (mine !== turn) return;
      // A hand edit is held, or answered, with no new revision.
      if (noticed !== warnings.join()) fill(notices, warnings.map(warning));
      noticed = warnings.join();
      if (revision === shown) return;
      shown = revision;
      // While the next note loads, these buttons are still in sight, and must not act on it.
      const remove = button("Delete", () => shown === revision && askToDelete(revision), "quiet");
      if (text === null || page === null) {
        links = undefined;
        setBar(crumbs(), h("span", "muted small size", size(bytes)), historyLink(), remove);
        fill(body, notices, empty("notes", "This note cannot be shown", "It is not UTF-8 or UTF-16 text. Save it as UTF-8 in an editor, or delete it."));
        return;
      }
      const sheet = h("div", {}, drawPage(page));
      const start = button("Edit", () => shown === revision && edit({ base: revision, began: text, text }), "primary");
      [start.dataset.shortcut, start.title] = ["e", "Press E"];
      setBar(crumbs(), h("span", "muted small size", size(bytes)), historyLink(), remove, start);
      links = makeLinks(id, revision, sheet);
      fill(body, notices, sheet, links.element);
      links.tick(true);
    } catch (error) {
      // The banner tells of a server that has gone, and the note can still be read.
      if (mine !== turn || shown === "" || (shown && troubleOf(error).code === "unreachable")) return;
      shown = "";
      setBar(crumbs(), historyLink());
      if (troubleOf(error).code === "note_not_found") await drawMissing(troubleOf(error));
      else fill(body, problem(troubleOf(error)));
    }
  }

  /** @param {string} query */
  function drawHits(query) {
    const results = h("div");
    setBar([h("span", "muted", `${home.vault} / `), `Notes about “${query}”`]);
    fill(body, results);
    return showHits(results, home.vault, query);
  }

  function drawHistory() {
    history = noteHistory(home, id);
    setBar([crumbs(), h("span", "muted", " / History")], h("a", { class: "button", href: address("notes", { id }), "data-key": "History" }, "Back to the note"));
    fill(body, history.element);
    return history.catchUp();
  }

  async function draw() {
    const [query, draft] = [params.get("q"), drafts.get(id)];
    turn++;
    shown = null;
    history = null;
    if (query) return drawHits(query);
    if (draft) return edit(draft);
    if (id) return params.has("tab") ? drawHistory() : drawNote();
    setBar(home.vault);
    const [title, text] = home.vault ? ["Choose a note", "Pick one from the list, search, or start a new one."] : ["There is no vault yet", "`soulfs init NAME` makes a soul."];
    return fill(body, empty("notes", title, text));
  }

  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    home.go(address("notes", { vault: home.vault, q: search.value.trim() }));
  }

  const side = h("aside", "side", top, h("form", { class: "search", role: "search", submit }, icon("search"), search), below, unsaved);
  const pane = h("section", "pane", bar, body);
  const element = h("div", "notes", side, pane);
  return {
    element,
    scroller: pane,
    async show(wanted) {
      params = wanted;
      id = params.has("q") ? "" : (params.get("id") ?? home.overview.vaults.find((it) => it.name === home.vault)?.front ?? "");
      // A narrow window has room for the list or for what was chosen from it.
      element.classList.toggle("chosen", params.has("id") || params.has("q"));
      search.value = params.get("q") ?? "";
      side.hidden = !home.vault;
      const add = h("button", { class: "button square", "aria-label": "New note", title: "New note", "data-key": "New", click: () => askForName() }, icon("plus"));
      fill(top, vaultChooser(home, "notes"), add);
      if (tree.vault !== home.vault) fill(below, (tree = makeTree(home.vault)).element);
      seen = home.newest;
      const listed = home.vault && tree.reveal(id);
      await draw();
      if (params !== wanted) return;
      pane.scrollTo(0, 0);
      // A narrow window has just hidden the half that had the keyboard.
      const focused = document.activeElement;
      if (element.isConnected && (focused === document.body || !focused?.checkVisibility())) focusOn(pane.checkVisibility() ? body : below);
      if (params.has("heading")) findPlace(body, params.get("heading") ?? "")?.scrollIntoView();
      await listed;
    },
    async tick() {
      const hasNews = seen !== home.newest;
      seen = home.newest;
      if (shown) links?.tick(hasNews);
      await Promise.all([
        home.vault && (home.overview.has_history ? hasNews && tree.refresh() : rereading.isDue() && rereading.run(tree.refresh)),
        shown !== null && drawNote(),
        hasNews && history?.catchUp(),
      ]);
    },
  };
}
