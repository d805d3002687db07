// Notes: the tree and search beside one note, its history or its editor.

import { call, troubleOf } from "./api.js";
import { noteHistory } from "./changes.js";
import { fill, focusOn, h, icon } from "./dom.js";
import { draftNews, drafts, keepDraft } from "./drafts.js";
import { makeEditor } from "./editor.js";
import { drawPage, scrollToHeading } from "./markdown.js";
import { makePace } from "./pace.js";
import { ask, button, empty, labelled, noteLink, paged, problem, region, toast, vaultChooser, warning } from "./parts.js";
import { address, lastName, sentence, size, splitId, visible } from "./text.js";
import { makeTree } from "./tree.js";

/** @returns {Draft} */
const newDraft = () => ({ base: null, began: "", text: "" });

/** Marks the words of `text` that start as one of `query`'s does. @param {string} id @param {string} text */
function hit(id, text, query = "") {
  const stems = (query.toLowerCase().match(/[\p{L}\p{N}]{4,}/gu) ?? []).map((word) => word.slice(0, 6));
  const marked = (/** @type {string} */ part) => (stems.some((stem) => part.toLowerCase().startsWith(stem)) ? h("mark", {}, part) : part);
  return h("li", "hit", noteLink(id), h("p", { dir: "auto" }, text.split(/([\p{L}\p{N}]+)/u).map(marked)));
}

/** @param {Home} home @returns {View} */
export function notesView(home) {
  const [top, below, bar, body] = [h("div", "row"), h("div", "scroll"), h("header", "bar"), h("div", "sheet")];
  const search = h("input", { type: "search", placeholder: "Search", "aria-label": "Search", "data-shortcut": "/" });
  let [params, id, turn, tree] = [new URLSearchParams(), "", 0, makeTree("")];
  /** The batch that the tree and the note are known to include. @type {number | null} */
  let seen = null;
  /** The revision on show, or "" for a failure; null while something other than the note is. @type {string | null} */
  let shown = null;
  /** @type {Promise<unknown>} */
  let linking = Promise.resolve();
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

  async function afterWrite() {
    await Promise.all([draw(), tree.refresh(), home.poll()]);
    if (document.activeElement === document.body) focusOn(body);
  }

  /** @param {Draft} draft */
  function edit(draft) {
    turn++;
    shown = null;
    setBar(crumbs(), h("span", "tag", draft.base ? "Editing" : "New note"));
    fill(body, makeEditor(id, draft, afterWrite));
    body.querySelector("textarea")?.focus();
  }

  function askForName() {
    const folder = splitId(id).path.replace(/[^/]*$/, "");
    const name = h("input", { required: true, value: folder, placeholder: "projects/idea.md", spellcheck: "false" });
    ask("New note", labelled(`Its path in ${home.vault}`, name), "Create", async () => {
      const wanted = `soul://${home.vault}/${name.value.trim().normalize().replace(/(\.md)?$/, ".md")}`;
      // A name that no note may have is refused before any text is typed under it.
      await call("note", { id: wanted }).catch((error) => {
        if (troubleOf(error).code !== "note_not_found") throw error;
        keepDraft(wanted, drafts.get(wanted) ?? newDraft());
      });
      if (wanted === id) draw();
      location.assign(address("notes", { id: wanted }));
    });
    name.setSelectionRange(folder.length, folder.length);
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

  /**
   * Asks for a note's links, one note at a time, since in a large vault each answer takes a while. Nothing waits for it.
   * @param {string} revision @param {HTMLElement} page
   */
  function backlinks(revision, page) {
    const [target, title] = [id, h("h2", { class: "label", hidden: true }, "Linked from")];
    const list = paged(h("ul", "hits"), async (skip) => {
      const asked = linking.then(() => (id === target ? call("links", { id: target, skip }) : null));
      linking = asked.catch(() => {});
      const links = await asked;
      if (!links) return { items: [], more: false };
      if (!skip && links.page && links.revision === revision) fill(page, drawPage(links.page));
      title.hidden = !skip && !links.items.length;
      return { items: links.items.map((it) => hit(it.id, it.context)), more: links.more };
    });
    list.load();
    return h("section", "backlinks", title, list.element);
  }

  /** @param {Trouble} trouble */
  async function drawMissing({ hint }) {
    const missing = id;
    const { to } = await call("moved", { id }).catch(() => ({ to: null }));
    const isOnShow = () => id === missing && shown === "";
    if (!isOnShow()) return;
    const next = to ? h("a", { class: "button", href: address("notes", { id: to }) }, "Open it") : button("Start it", () => isOnShow() && edit(newDraft()));
    fill(body, to ? empty("notes", "This note has moved", `It is now ${splitId(to).path}.`, next) : empty("notes", "There is no such note", sentence(hint), next));
  }

  async function drawNote() {
    const mine = ++turn;
    try {
      const { revision, text, page, warnings, size: bytes } = await call("note", { id, has: shown });
      if (mine !== turn || revision === shown) return;
      const sheet = h("div", {}, drawPage(page));
      shown = revision;
      // While the next note loads, these buttons are still in sight, and must not act on it.
      const start = button("Edit", () => shown === revision && edit({ base: revision, began: text, text }), "primary");
      const remove = button("Delete", () => shown === revision && askToDelete(revision), "quiet");
      [start.dataset.shortcut, start.title] = ["e", "Press E"];
      setBar(crumbs(), h("span", "muted small size", size(bytes)), historyLink(), remove, start);
      fill(body, warnings.map(warning), sheet, backlinks(revision, sheet));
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
    const results = h("div", {}, h("p", "muted", "Searching…"));
    setBar([h("span", "muted", `${home.vault} / `), `Notes about “${query}”`]);
    fill(body, results);
    return region(results, () => call("search", { vault: home.vault, query }), ({ hits, more, warnings }) => [
      warnings.map(warning),
      hits.length ? h("ol", "hits", hits.map((it) => hit(it.id, it.snippet, query))) : empty("search", "No note matches", "Try other words, or another vault."),
      more && h("p", "muted", "These are the best matches. Add a word to narrow them."),
    ])();
  }

  function drawHistory() {
    const history = noteHistory(home, id);
    setBar([crumbs(), h("span", "muted", " / History")], h("a", { class: "button", href: address("notes", { id }), "data-key": "History" }, "Back to the note"));
    fill(body, history.element);
    return history.load();
  }

  async function draw() {
    const [query, draft] = [params.get("q"), drafts.get(id)];
    turn++;
    shown = null;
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
    location.assign(address("notes", { vault: home.vault, q: search.value.trim() }));
  }

  const side = h("aside", "side", top, h("form", { class: "search", role: "search", submit }, icon("search"), search), unsaved, below);
  const pane = h("section", "pane", bar, body);
  const element = h("div", "notes", side, pane);
  return {
    element,
    async show(wanted) {
      params = wanted;
      id = params.has("q") ? "" : (params.get("id") ?? home.overview.vaults.find((it) => it.name === home.vault)?.front ?? "");
      // A narrow window has room for the list or for what was chosen from it.
      element.classList.toggle("chosen", params.has("id") || params.has("q"));
      search.value = params.get("q") ?? "";
      side.hidden = !home.vault;
      const add = h("button", { class: "button square", "aria-label": "New note", title: "New note", "data-key": "New", click: askForName }, icon("plus"));
      fill(top, vaultChooser(home, "notes"), add);
      if (tree.vault !== home.vault) fill(below, (tree = makeTree(home.vault)).element);
      tree.reveal(id);
      seen = home.newest;
      const listed = home.vault && tree.refresh();
      await draw();
      if (params !== wanted) return;
      pane.scrollTo(0, 0);
      // A narrow window has just hidden the half that had the keyboard.
      const focused = document.activeElement;
      if (element.isConnected && (focused === document.body || !focused?.checkVisibility())) focusOn(pane.checkVisibility() ? body : below);
      if (params.has("heading")) scrollToHeading(body, params.get("heading") ?? "");
      await listed;
    },
    async tick() {
      const hasNews = seen !== home.newest;
      seen = home.newest;
      const isOnHistory = params.has("tab") && !drafts.has(id);
      await Promise.all([
        home.vault && (home.overview.has_history ? hasNews && tree.refresh() : rereading.isDue() && rereading.run(tree.refresh)),
        shown !== null && drawNote(),
        isOnHistory && hasNews && !body.querySelector("details[open]") && drawHistory(),
      ]);
    },
  };
}
