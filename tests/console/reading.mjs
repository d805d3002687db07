// Finding and reading: search, history, the tree, links, and the lists of the other views.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MEMORY, localScenario, openNote, press, scenario, see, visit } from "./scenario.mjs";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {import("./world.mjs").World} World */

/** @param {World} world @param {string[]} paths */
function writeAll(world, paths) {
  world.run(["batch"], JSON.stringify({ changes: paths.map((path) => ({ op: "put", id: `soul://ada/${path}.md`, text: "x" })) }));
}

/** @param {number} count @param {(number: number) => string} name */
const numbered = (count, name) => Array.from({ length: count }, (_, at) => name(at + 1));

/** Waits until the element is wholly in the window. @param {import("playwright-core").Locator} element */
async function inSight(element) {
  const isInSight = (/** @type {Element | null} */ it) => it && it.getBoundingClientRect().top >= 0 && it.getBoundingClientRect().bottom <= innerHeight + 1;
  await element.page().waitForFunction(isInSight, await element.elementHandle());
}

/** @param {Page} page @param {string} query */
async function search(page, query) {
  await page.getByRole("searchbox").fill(query);
  await page.keyboard.press("Enter");
}

scenario("a search can be repeated, shows links as their words, and marks short and Thai words", async (page, world) => {
  await search(page, "CI");
  await see(page, "No note matches");
  world.run(["write", "soul://ada/ci.md"], "The CI has [[tides/Spring|a spring job]] and [a chart](https://example.com/c) of circles.\n");
  world.run(["write", "soul://ada/thai.md"], "วันนี้น้ำทะเลขึ้นสูงมาก\n");
  await search(page, "CI");
  await see(page, "The CI has a spring job and a chart of circles.", ".hit");
  assert.deepEqual(await page.locator(".hit mark").allTextContents(), ["CI"]);
  await search(page, "ทะเล");
  await see(page, "ทะเล", ".hit mark");
});

scenario("a note's history gains each write and a restore made from it, and keeps its pages with no row twice", async (page, world) => {
  const codex = await world.agent("codex");
  const append = (/** @type {string} */ content) => codex("append_file", { path: "soul://ada/log.md", content });
  const rows = page.locator(".sheet .batch");
  for (const line of numbered(55, (number) => `${number}\n`)) await append(line);
  await openNote(page, "soul://ada/log.md");
  await page.getByRole("link", { name: "History" }).click();
  await rows.nth(49).waitFor();
  await append("56\n");
  await press(page, "Show older");
  await rows.nth(55).waitFor();
  await rows.nth(55).locator("summary").first().click();
  await press(page, "Restore this version");
  await press(page, "Restore");
  await rows.nth(56).waitFor();
  assert.equal(await rows.count(), 57);
  assert.match(await rows.first().innerText(), /restore/i);
  assert.equal(await page.locator(".batch[open]").count(), 1);
});

scenario("Activity knows every actor, filters by actor and by note, and lists deleted notes", async (page, world) => {
  await (await world.agent("gemini-cli"))("append_file", { path: MEMORY, content: "- Long ago.\n" });
  world.run(["rm", "soul://ada/core/values.md", "-m", "Not needed"]);
  world.run(["mv", "soul://ada/review/checklist.md", "soul://ada/checklist.md"]);
  const codex = await world.agent("codex");
  for (const content of numbered(31, String)) await codex("append_file", { path: "soul://ada/log.md", content });
  await visit(page, "Activity");
  const rows = page.locator("main [data-actor]");
  await page.getByRole("group", { name: "Actor" }).getByRole("button", { name: "gemini-cli" }).click();
  await see(page, "MEMORY.md", "[data-actor^=gemini-cli]");
  assert.equal(await rows.count(), 1);
  await press(page, "Everyone");
  await page.getByRole("searchbox", { name: "Filter by note" }).fill("VALUES");
  await see(page, "Not needed", ".message");
  assert.equal(await rows.count(), 2);

  await page.getByRole("link", { name: "Deleted notes" }).click();
  await see(page, "core/values.md", ".deleted .message");
  assert.equal(await rows.count(), 1);
  await rows.locator("summary").first().click();
  await press(page, "Bring it back");
  await press(page, "Restore");
  await see(page, "No note is deleted");
  assert.match(world.run(["ls", "soul://ada/core"]), /values/);
});

scenario("the tree sorts numbers as numbers, and shows the open note wherever it is in its folder", async (page, world) => {
  writeAll(world, ["log/v0.10.10", "log/v0.10.2", "log/v0.9", ...numbered(1100, (number) => `many/n${number}`)]);
  for (const name of ["n150", "n999"]) {
    await openNote(page, `soul://ada/many/${name}.md`);
    await see(page, name, ".tree [aria-current]");
    await inSight(page.locator(".tree [aria-current]"));
  }
  await openNote(page, "soul://ada/log/v0.9.md");
  await see(page, "v0.9", ".tree [aria-current]");
  assert.deepEqual(await page.locator(".tree a[data-key^='log/']").allTextContents(), ["v0.9", "v0.10.2", "v0.10.10"]);
});

localScenario("Back returns to the place, and a link to a heading or a block goes there each time", async (page, world) => {
  const filler = numbered(60, (number) => `Paragraph ${number}.\n\n`).join("");
  world.run(["write", "soul://ada/long.md"], `[[#Ebb|down]] [[#^low|block]]\n\n${filler}## Ebb\n\n[[MEMORY|away]]\n\n${filler}Low water. ^low\n\n${filler}`);
  await openNote(page, "soul://ada/long.md");
  const follow = (/** @type {string} */ name) => page.locator(".prose").getByRole("link", { name }).click();
  const [heading, block] = [page.getByRole("heading", { name: "Ebb" }), page.getByText("Low water.", { exact: true })];
  for (const [link, place] of /** @type {const} */ ([["down", heading], ["down", heading], ["block", block]])) {
    await follow(link);
    await page.locator(".prose a").first().waitFor();
    await inSight(place);
  }
  await openNote(page, "soul://ada/long.md");
  await follow("away");
  await see(page, "MEMORY.md", ".crumbs");
  await page.goBack();
  await inSight(heading);
});

localScenario("callouts and embeds are shown as Obsidian shows them", async (page, world) => {
  world.run(["write", "soul://ada/tides.md"], "# Tides\n\n## Spring\n\nVery high.\n\n## Neap\n\nNot so high.\n");
  world.run(["write", "soul://ada/a.md"], "> [!warning]- Mind *the* mud\n> It is deep.\n\n> [!tip]\n> Go early.\n\n![[tides#Spring]]\n\n![[chart.png|200]]\n");
  await openNote(page, "soul://ada/a.md");
  await see(page, "Very high.", ".embed");
  assert.deepEqual(await page.locator(".callout-title").allTextContents(), ["Mind the mud", "Tip"]);
  await see(page, "It is deep.", "[data-callout=warning]");
  await see(page, "chart.png", ".image");
  assert.doesNotMatch(await page.locator(".prose").innerText(), /\[|Not so high/);
});

localScenario("each vault's held changes have their own pages, and one that cannot be accepted says why", async (page, world) => {
  const notes = join(world.home, "store/notes");
  for (const name of numbered(30, (number) => `ada/new${100 + number}.md`)) writeFileSync(join(notes, name), name);
  world.run(["write", "soul://shared/plan.md"], "Sail on Monday.\n");
  writeFileSync(join(notes, "shared/plan.md"), "Sail on Tuesday.\n");
  world.run(["write", "soul://shared/plan.md", "--force"], "Sail on Friday.\n");
  writeFileSync(join(notes, "shared/bad.MD"), "x");
  await visit(page, "Inbox");
  await press(page, "Next");
  await see(page, "new130.md", "article");
  const shared = page.locator("section", { hasText: "Edited by hand in shared" });
  assert.deepEqual(await shared.locator("article", { hasText: "plan.md" }).locator("ins span").allTextContents(), ["Sail on Tuesday.", "Sail on Friday."]);
  assert.equal(await shared.getByText("This cannot be accepted.").count(), 2);
  assert.equal(await shared.getByRole("button", { name: "Accept" }).count(), 0);
});

localScenario("each harness has a colour of its own, an undo starts with its count, and a verdict is one line", async (page, world) => {
  const harnesses = ["claude-code", "codex", "copilot", "cursor", "gemini-cli", "opencode", "pi"];
  for (const actor of harnesses) world.run(["append", MEMORY, "--actor", `${actor}:1`, "-m", `By ${actor}`], `- ${actor}\n`);
  await visit(page, "Activity");
  await page.getByText("By pi").click();
  const colours = await page.locator(".batch .avatar.harness").evaluateAll((all) => all.map((it) => getComputedStyle(it).backgroundColor));
  assert.equal(new Set(colours).size, harnesses.length);
  await press(page, "Undo…");
  await page.locator("dialog .count + .file").waitFor();
  await press(page, "Cancel");

  world.run(["mode", "ask"]);
  await (await world.agent("codex"))("write_file", { path: "a.rs", content: "x" });
  world.run(["approve", JSON.parse(world.run(["approvals", "--json"])).approvals[0].id]);
  await visit(page, "Gate");
  const heightOf = async (/** @type {string} */ tag) => (await page.locator(`.decision > .tag.${tag}`).first().boundingBox())?.height;
  assert.equal(await heightOf("approved"), await heightOf("ask"));
});

localScenario("Gate opens on its newest decisions, lists the rules in force, and lets a project be removed", async (page, world) => {
  writeFileSync(join(world.home, "policy.toml"), '[write]\ndeny = ["**/*.sql"]\n');
  const agent = await world.agent("codex");
  for (const path of numbered(31, (number) => `q${number}.sql`)) await agent("write_file", { path, content: "x" });
  await visit(page, "Gate");
  await press(page, "Next");
  await see(page, "31–31 of 31");
  await visit(page, "Inbox");
  await visit(page, "Gate");
  await see(page, "1–30 of 31");

  await page.getByText("The rules in force").click();
  for (const rule of ["**/*.sql", "force push"]) await see(page, rule, ".rules");

  await press(page, "Plan");
  await press(page, `Remove ${world.project}`);
  await page.getByRole("dialog").getByRole("button", { name: "Remove" }).click();
  await page.locator(".project").waitFor({ state: "detached" });
  assert.match(world.run(["mode"]), /agent/);
  await page.getByRole("textbox", { name: "Project folder" }).fill(world.project);
  await press(page, "Add");
  await see(page, "tidewatch", ".project");
});

scenario("Identity keeps its longer list, shows each project's memory, and names an unknown soul or preset", async (page, world) => {
  writeAll(world, numbered(120, (number) => `core/n${100 + number}`));
  world.run(["remember", "Kelp is green."]);
  await visit(page, "Identity");
  await see(page, "tidewatch", ".memories");
  assert.match(await page.locator(".memories li").innerText(), /\d+ B loads/);
  await press(page, "Show more");
  writeAll(world, ["core/z"]);
  await see(page, "core/z.md", ".documents");
  for (const query of ["soul=nobody", "soul=ada&preset=nothing"]) {
    await page.evaluate((query) => location.assign(`#/identity?${query}`), query);
    await see(page, query.split("=").at(-1) ?? "", "main .notice");
  }
});

localScenario("Sync shows each peer, what has yet to be sent, and why it fails", async (page, world) => {
  await visit(page, "Sync");
  await see(page, "This home syncs with nothing");
  const remote = join(world.root, "remote.git");
  mkdirSync(remote);
  execFileSync("git", ["init", "--quiet", "--bare", remote]);
  world.run(["sync", "add", remote, "--manual"]);
  await see(page, "Nothing to send", ".peer");
  world.run(["append", MEMORY], "- More.\n");
  await see(page, "1 batch since the last sync", ".peer");
  execFileSync("rm", ["-r", remote]);
  assert.throws(() => world.run(["sync"]));
  await page.locator(".peer [role=alert]").waitFor();
});
