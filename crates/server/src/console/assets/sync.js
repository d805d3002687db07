// Sync: each peer, and how each vault stands with it.

import { call } from "./api.js";
import { h } from "./dom.js";
import { empty, heading, problem, region, warning } from "./parts.js";
import { address, visible } from "./text.js";

/** @type {Record<string, string>} */
const KINDS = { git: "A git remote", server: "A soulfs server", folder: "An attached folder" };

/** @param {PeerStatus["vaults"][number]} status */
function vaultRow({ vault, unsent, refused, trouble }) {
  const state = unsent === 0 ? "Nothing to send" : `${unsent.toLocaleString()} ${unsent === 1 ? "batch" : "batches"} since the last sync`;
  return h("li", "peer-vault",
    h("div", "row", h("span", "id grow", visible(vault)), h("span", unsent === 0 ? "tag allow" : "tag ask", state)),
    trouble && problem(trouble),
    refused.map(({ path, reason }) => warning(`${vault}/${path} is left where it is: ${reason}`)),
  );
}

/** @param {PeerStatus} peer */
function peerSection({ kind, place, manual, vaults, trouble }) {
  const when = manual ? "syncs when you run soulfs sync" : "syncs by itself";
  return h("section", "peer",
    h("h2", {}, visible(place)),
    h("p", "byline", `${KINDS[kind]} · ${when}`),
    trouble && problem(trouble),
    h("ul", "card rows", vaults.map(vaultRow)),
  );
}

/** @returns {View} */
export function syncView() {
  const body = h("div");
  const refresh = region(body, () => call("peers"), ({ peers }) => {
    if (!peers.length) return empty("sync", "This home syncs with nothing", "`soulfs sync add URL` keeps it in step with another machine, and `soulfs attach` with an Obsidian vault.");
    return [peers.map(peerSection), h("p", "aside", "A note that two machines changed at once waits in the ", h("a", { href: address("inbox") }, "Inbox"), ".")];
  });
  return { element: h("div", "page", heading("Sync", "Where the notes go, and what has yet to be sent."), body), show: refresh, tick: refresh };
}
