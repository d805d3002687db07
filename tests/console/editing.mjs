// Editing a note when something gets in the way.

import assert from "node:assert/strict";
import { MEMORY, editor, localScenario, openNote, press, scenario, see, signIn } from "./scenario.mjs";

/** @typedef {import("playwright-core").Page} Page */

const LIST = "soul://ada/list.md";

/** @param {Page} page @param {string} id @param {string} text */
async function type(page, id, text) {
  await openNote(page, id);
  await press(page, "Edit");
  await editor(page).fill(text);
}

scenario("a clash is marked in the merged text with its actor, and settling it keeps the others' changes", async (page, world) => {
  world.run(["write", LIST], "one\ntwo\nthree\nfour\nfive\n");
  await type(page, LIST, "ONE\ntwo\nmine\nfour\nfive\n");
  const [codex, claude] = [await world.agent("codex"), await world.agent("claude-code")];
  await codex("edit_file", { path: LIST, edits: [{ oldText: "three", newText: "theirs" }] });
  await claude("append_file", { path: LIST, content: "six\n" });
  await press(page, "Save");
  await see(page, "You and codex", ".conflict h2");
  const marked = await editor(page).inputValue();
  assert.match(marked, /^ONE\ntwo\n<{7}.*\nmine\n={7}.*codex.*\ntheirs\n>{7}.*\nfour\nfive\nsix\n$/);
  await press(page, "Save");
  await see(page, "A clash is still marked");
  await editor(page).fill(marked.replace(/<{7}[^]*>{7}.*\n/, "ours\n"));
  await press(page, "Save");
  await see(page, "ours", ".prose");
  assert.equal(world.run(["read", LIST]), "ONE\ntwo\nours\nfour\nfive\nsix\n");
});

localScenario("a slow save that lands while another note is typed in leaves the caret alone", async (page, world) => {
  world.run(["write", LIST], "one\n");
  /** @type {Promise<import("playwright-core").Route>} */
  const saving = new Promise((resolve) => void page.route("**/save", resolve));
  await type(page, MEMORY, "Slow.\n");
  await press(page, "Save");
  await type(page, LIST, "one\ntw");
  await (await saving).continue();
  await see(page, "Saved.");
  await page.getByRole("navigation", { name: "Not saved yet" }).getByText("MEMORY.md").waitFor({ state: "detached" });
  await page.keyboard.type("o");
  assert.equal(await editor(page).inputValue(), "one\ntwo");
});

scenario("a save whose answer was lost is not merged with the next one", async (page, world) => {
  const loseNextAnswer = () => page.route("**/save", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  world.run(["write", LIST], "one\n\nend\n");
  await type(page, LIST, "one\n- Kelp\n\nend\n");
  await loseNextAnswer();
  await press(page, "Save");
  await see(page, "The server did not answer", ".editor");
  await editor(page).fill("one\n- Kelp is green.\n\nend\n");
  await press(page, "Save");
  await see(page, "Kelp is green.", ".prose");
  assert.equal(world.run(["read", LIST]), "one\n- Kelp is green.\n\nend\n");

  await type(page, LIST, "one\n- Kelp is green.\n- Otters\n\nend\n");
  await loseNextAnswer();
  await press(page, "Save");
  await see(page, "The server did not answer", ".editor");
  await (await world.agent("codex"))("append_file", { path: LIST, content: "theirs\n" });
  await editor(page).fill("one\n- Kelp is green.\n- Otters swim.\n\nend\n");
  await press(page, "Save");
  await press(page, "Save both changes");
  await see(page, "Otters swim.", ".prose");
  assert.equal(world.run(["read", LIST]), "one\n- Kelp is green.\n- Otters swim.\n\nend\ntheirs\n");
});

localScenario("a list of a megabyte can be edited", async (page, world) => {
  const text = Array.from({ length: 40_000 }, (_, at) => `- Reading ${at} of the tide\n`).join("");
  world.run(["write", LIST], text);
  await openNote(page, LIST);
  // Filling a field whose direction is automatic takes the square of its lines, so that is refused here in place of timing it.
  await page.evaluate(() => {
    const value = Object.getOwnPropertyDescriptor(HTMLTextAreaElement.prototype, "value");
    Object.defineProperty(HTMLTextAreaElement.prototype, "value", {
      get: value?.get,
      set(text) {
        if (this.dir === "auto") throw new Error("the editor was filled while its direction was automatic");
        value?.set?.call(this, text);
      },
    });
  });
  await press(page, "Edit");
  await page.keyboard.type("x");
  assert.equal(await editor(page).inputValue(), `x${text}`);
});

scenario("a taken name is refused, and saving an unchanged note adds no batch", async (page, world) => {
  await press(page, "New note");
  await page.getByRole("dialog").getByRole("textbox").fill("MEMORY");
  await press(page, "Create");
  await see(page, "Another note has this name", "dialog");
  await press(page, "Cancel");
  const before = world.run(["events", "ada"]);
  await type(page, MEMORY, world.run(["read", MEMORY]));
  await press(page, "Save");
  await see(page, "Nothing had changed.");
  assert.equal(world.run(["events", "ada"]), before);
});

localScenario("a note that is not text can be deleted, and a stale delete is refused in the page's words", async (page, world) => {
  world.run(["write", LIST], Buffer.from("Grüße\n", "latin1"));
  await openNote(page, LIST);
  await see(page, "This note cannot be shown");
  await press(page, "Delete");
  world.run(["write", LIST, "--force"], Buffer.from("Grüße aus Köln\n", "latin1"));
  await press(page, "Delete");
  assert.doesNotMatch(await page.locator("dialog [role=alert]").innerText(), /expect|revision/i);
  await press(page, "Cancel");
  await see(page, "15 B", ".bar");
  await press(page, "Delete");
  await press(page, "Delete");
  await see(page, "Deleted.");
  assert.equal(world.run(["ls", "soul://ada/list"]), "");
});

localScenario("signing out, also in a narrow window, leaves no draft on the page", async (page, world) => {
  await page.setViewportSize({ width: 400, height: 700 });
  await signIn(page, world.run(["token", "create", "owner", "--all"]));
  await type(page, MEMORY, "Private words.\n");
  await press(page, "Sign out");
  await press(page, "Discard and sign out");
  await page.getByRole("heading", { name: "Sign in" }).waitFor();
  assert.equal(await page.locator("textarea").count(), 0);
  assert.doesNotMatch(await page.evaluate(() => JSON.stringify(sessionStorage)), /Private/);
}, ["serve", "--listen", "127.0.0.1:0"]);
