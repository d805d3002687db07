// Text that has been typed and not saved. It is kept for the tab, and so outlives other views and reloads.

import { inTab } from "./api.js";

/** Storing a long note at every key would make typing slow. */
const STORE_MS = 300;

/** By note. @type {Map<string, Draft>} */
export const drafts = new Map(JSON.parse(inTab.get("drafts") ?? "[]"));
/** It has a `change` event when a draft begins or ends. */
export const draftNews = new EventTarget();

let timer = 0;
const store = () => inTab.set("drafts", JSON.stringify([...drafts]));

/** @param {Draft} draft */
export const isChanged = (draft) => draft.text !== draft.began;

/** An untouched note needs no draft, and would only be shown out of date by one. @param {string} id @param {Draft | null} draft */
export function keepDraft(id, draft) {
  const before = drafts.size;
  if (draft && (isChanged(draft) || draft.base === null || draft.unanswered?.length)) drafts.set(id, draft);
  else drafts.delete(id);
  clearTimeout(timer);
  timer = setTimeout(store, STORE_MS);
  if (drafts.size !== before) draftNews.dispatchEvent(new Event("change"));
}

export function dropDrafts() {
  drafts.clear();
  store();
}

addEventListener("pagehide", store);
addEventListener("beforeunload", (event) => [...drafts.values()].some(isChanged) && event.preventDefault());
