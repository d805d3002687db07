// The console as its owner uses it, in Chromium, beside real agents' writes.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import "./editing.mjs";
import "./reading.mjs";
import { MEMORY, browser, editor, localScenario, openNote, press, scenario, see, visit } from "./scenario.mjs";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {import("./world.mjs").World} World */

/** Another site, on loopback, which answers everything with `html` and records what it is asked for. */
async function otherSite(html = "") {
  /** @type {(string | undefined)[]} */
  const asked = [];
  const site = createServer((request, response) => {
    asked.push(request.url);
    response.setHeader("content-type", "text/html").end(html);
  });
  await once(site.listen(0, "127.0.0.1").unref(), "listening");
  return { url: `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (site.address()).port}`, asked };
}

scenario("a note is read and edited by keyboard, and keeps its BOM and CRLF", async (page, world) => {
  world.run(["write", "soul://ada/Zed.md"], "\ufeff# Zed\r\n\r\nOne.\r\n");
  await page.getByRole("link", { name: "Zed" }).waitFor();
  await page.getByRole("searchbox").focus();
  for (const key of ["Tab", "End", "Enter"]) await page.keyboard.press(key);
  await page.locator(".prose").getByRole("heading", { name: "Zed" }).waitFor();
  for (const key of ["e", "Control+End"]) await page.keyboard.press(key);
  await page.keyboard.type("Two, *typed*.\n");
  await page.keyboard.press("Control+s");
  await see(page, "typed", ".prose em");
  assert.equal(world.run(["read", "soul://ada/Zed.md"]), "\ufeff# Zed\r\n\r\nOne.\r\nTwo, *typed*.\r\n");
  for (const key of ["e", "x", "Escape", "Tab", "Enter"]) await page.keyboard.press(key);
  await see(page, "typed", ".sheet:focus .prose em");
  await page.keyboard.press("3");
  await see(page, "You are Ada", "pre");
});

scenario("search finds a note, and links and backlinks lead on", async (page, world) => {
  const text = "# Surge\r\n\r\nSee [[values|what_she *holds*]], [a list](../review/checklist.md), soul://ada/MEMORY.md and [[Nobody]].\r\n";
  world.run(["write", "soul://ada/projects/surge.md"], `${text}\r\n\`[[values]]\` is about barometers.\r\n`);
  await see(page, "You are Ada");
  await page.keyboard.press("/");
  await page.keyboard.type("barometer\n");
  await page.locator(".hits").getByRole("link", { name: "surge.md" }).click();
  await see(page, "Nobody", ".dangling");
  assert.deepEqual(await page.locator(".prose a").allTextContents(), ["what_she *holds*", "a list", MEMORY]);
  assert.equal(await page.locator(".prose p").first().textContent(), `See what_she *holds*, a list, ${MEMORY} and Nobody.`);
  for (const [link, name] of [["holds", "values.md"], ["a list", "checklist.md"], [MEMORY, "MEMORY.md"]]) {
    await page.locator(".prose").getByRole("link", { name: link }).click();
    await see(page, name, ".crumbs");
    await page.locator(".backlinks").getByRole("link", { name: "surge.md" }).click();
    await see(page, "surge.md", ".crumbs");
  }
  await see(page, "Nobody", ".dangling");
  world.run(["write", "soul://ada/Nobody.md"], "Back to [[surge]].\n");
  await see(page, "Nobody", ".prose a");
  await see(page, "Back to surge.", ".backlinks");
});

scenario("a conflict shows both changes and loses neither", async (page, world) => {
  const original = world.run(["read", MEMORY]);
  await openNote(page, MEMORY);
  await press(page, "Edit");
  await editor(page).fill(original.replace("Tuesdays", "Fridays"));
  world.run(["append", MEMORY, "--actor", "codex"], "- Added meanwhile.\n");
  await press(page, "Save");
  await see(page, "codex changed this note while you were editing");
  await see(page, "Added meanwhile", ".conflict ins");
  await press(page, "Save both changes");
  await see(page, "Fridays", ".prose");
  const merged = `${original.replace("Tuesdays", "Fridays")}- Added meanwhile.\n`;
  assert.equal(world.run(["read", MEMORY]), merged);

  await press(page, "Edit");
  await editor(page).fill(merged.replace("Fridays", "Mondays"));
  world.run(["edit", MEMORY, "--old", "Fridays", "--new", "Sundays"]);
  await press(page, "Save");
  await see(page, "changed the same lines");
  assert.match(world.run(["read", MEMORY]), /Sundays/);
  await press(page, "Keep my lines");
  await see(page, "Mondays", ".prose");
});

localScenario("typed text outlives a refusal, a reload and the server", async (page, world, server) => {
  const broken = "---\nload: [\n---\nMy words.\n";
  await press(page, "Edit");
  await editor(page).fill(broken);
  await press(page, "Save");
  await see(page, "front matter", ".editor [role=alert]");
  await page.reload();
  assert.equal(await editor(page).inputValue(), broken);
  server.child.kill("SIGKILL");
  await once(server.child, "exit");
  await press(page, "Save");
  await see(page, "The server did not answer", ".editor");
  assert.equal(await editor(page).inputValue(), broken);

  const { url } = await world.serve(["console", "--no-open", "--port", new URL(server.url).port]);
  await see(page, "You have been signed out");
  await (await page.context().newPage()).goto(url);
  await page.getByText("You have been signed out").waitFor({ state: "detached" });
  await editor(page).fill("My words.\n");
  await press(page, "Save");
  await see(page, "My words.", ".prose");
});

localScenario("unsaved text is listed, follows a note that has moved, and can be copied when signed out", async (page, world) => {
  await openNote(page, MEMORY);
  await press(page, "Edit");
  await editor(page).fill("Kept.\n");
  await page.getByRole("textbox", { name: "Message" }).fill("My reason");
  await openNote(page, "soul://ada/core/values.md");
  world.run(["mv", MEMORY, "soul://ada/old.md", "--actor", "codex"]);
  await page.getByRole("navigation", { name: "Not saved yet" }).getByRole("link", { name: "MEMORY.md" }).click();
  await press(page, "Save");
  await see(page, "codex moved this note");
  await press(page, "Take my text there");
  await see(page, "old.md", ".crumbs");
  await press(page, "Save");
  await see(page, "Kept.", ".prose");
  assert.equal(world.run(["read", "soul://ada/old.md"]), "Kept.\n");
  assert.match(world.run(["history", "soul://ada/old.md"]), /My reason/);
  assert(await page.getByText("Not saved yet").isHidden());

  await openNote(page, MEMORY);
  await page.getByRole("link", { name: "Open it" }).click();
  await press(page, "Edit");
  await editor(page).fill("Not lost.\n");
  await visit(page, "Gate");
  await page.evaluate(() => localStorage.clear());
  assert.equal(await page.getByLabel("Not saved yet: soul://ada/old.md").inputValue(), "Not lost.\n");
});

scenario("notes are made, paged and deleted", async (page, world) => {
  const changes = Array.from({ length: 130 }, (_, at) => ({ op: "put", id: `soul://ada/many/${1000 + at}.md`, text: "x" }));
  world.run(["batch"], JSON.stringify({ changes }));
  await page.locator(".tree").getByText("many").click();
  await see(page, "1099", ".tree");
  assert.equal(await page.getByRole("link", { name: "1100" }).count(), 0);
  await press(page, "Show more");
  await see(page, "1129", ".tree");
  await press(page, "New note");
  await page.getByRole("dialog").getByRole("textbox").fill("memory");
  await press(page, "Create");
  await editor(page).fill("Hello.\n");
  await press(page, "Save");
  await see(page, "differs only by case");
  await press(page, "Rename…");
  await page.getByRole("dialog").getByRole("textbox").fill("MEMORY");
  await press(page, "Rename");
  await see(page, "Another note has this name");
  await page.getByRole("dialog").getByRole("textbox").fill("plans/first");
  await press(page, "Rename");
  await see(page, "first.md", ".crumbs");
  await press(page, "Save");
  await see(page, "Hello.", ".prose");
  assert.equal(world.run(["read", "soul://ada/plans/first.md"]), "Hello.\n");
  await press(page, "Delete");
  await press(page, "Delete");
  await see(page, "Deleted.");
  assert.equal(world.run(["ls", "soul://ada/plans"]), "");
});

scenario("an agent's batch appears by itself, is undone, and is restored", async (page, world) => {
  const original = world.run(["read", MEMORY]);
  await visit(page, "Activity");
  await see(page, "Today");
  const changes = [{ op: "append", id: MEMORY, text: "- A wrong fact.\n" }, { op: "delete", id: "soul://ada/core/values.md" }];
  world.run(["batch", "--actor", "codex", "-m", "Tidy up"], JSON.stringify({ changes }));
  await page.getByText("Tidy up").click();
  await see(page, "A wrong fact", "ins");
  await press(page, "Undo…");
  await see(page, "A wrong fact", "dialog del");
  await press(page, "Undo");
  await see(page, "Undone: 2 notes changed");
  await see(page, "Undo “Tidy up”", ".message");
  assert.equal(world.run(["read", MEMORY]), original);
  assert.match(world.run(["ls", "soul://ada/core"]), /values/);
  await press(page, "Restore this version");
  await see(page, "A wrong fact", "dialog ins");
  await press(page, "Restore");
  await see(page, "Restored.");
  assert.equal(world.run(["read", MEMORY]), `${original}- A wrong fact.\n`);
});

localScenario("a project's steps appear by conversation, and are undone around a person's lines", async (page, world) => {
  const [plan, other] = [join(world.project, "<b>plan.txt"), join(world.project, "other.txt")];
  writeFileSync(plan, "one\ntwo\nthree\nfour\n");
  await visit(page, "Activity");
  const [codex, claude] = [await world.agent("codex"), await world.agent("claude-code")];
  await codex("edit_file", { path: plan, edits: [{ oldText: "one", newText: "<i>wrong</i>" }] });
  await page.getByRole("link", { name: "tidewatch" }).click();
  await see(page, "<b>plan.txt", "[data-conversation^=codex]");
  await claude("write_file", { path: other, content: "Claude's\n" });
  await see(page, "other.txt", "[data-conversation^=claude-code]");
  writeFileSync(plan, `${readFileSync(plan, "utf8")}mine\n`);
  await see(page, "Outside any call");

  await page.locator("[data-conversation^=codex] summary").click();
  await see(page, "<i>wrong</i>", "ins");
  await press(page, "Undo…");
  await see(page, "<i>wrong</i>", "dialog del");
  await press(page, "Undo");
  await see(page, "Undone: 1 file changed");
  assert.equal(readFileSync(plan, "utf8"), "one\ntwo\nthree\nfour\nmine\n");

  // What was shown is done, or nothing is.
  await page.locator("[data-conversation^=claude-code]").getByRole("button", { name: "Undo all…" }).click();
  await see(page, "Claude's", "dialog del");
  writeFileSync(other, "Mine now\n");
  await press(page, "Undo");
  await see(page, "nothing was done", "dialog");
  await see(page, "other.txt as it is", "dialog");
  assert.equal(readFileSync(other, "utf8"), "Mine now\n");
});

for (const { name, change, open, confirm, done } of [
  { name: "a restore", change: "append", open: "Restore the version before", confirm: "Restore", done: "Restored." },
  { name: "bringing a note back", change: "rm", open: "Bring it back", confirm: "Restore", done: "Restored." },
  { name: "an undo of everything later", change: "append", open: "Undo…", confirm: "Undo", done: "Undone" },
]) {
  localScenario(`${name} is shown anew if an agent writes before it is confirmed`, async (page, world) => {
    const original = world.run(["read", MEMORY]);
    world.run([change, MEMORY, "--actor", "codex", "-m", "Tidy up"], change === "rm" ? "" : "- Shown.\n");
    await visit(page, "Activity");
    await page.getByText("Tidy up").click();
    await press(page, open);
    if (confirm === "Undo") await page.getByLabel("everything later").check();
    await page.locator("dialog button.primary:enabled").waitFor();
    world.run(["append", MEMORY, "--actor", "codex"], "- New work.\n");
    await press(page, confirm);
    await see(page, "the preview above is new", "dialog");
    await see(page, "New work", "dialog del");
    assert.match(world.run(["read", MEMORY]), /New work/);
    await press(page, confirm);
    await see(page, done, ".toasts");
    assert.equal(world.run(["read", MEMORY]), original);
  });
}

scenario("a note that has moved is restored where it is now", async (page, world) => {
  world.run(["write", "soul://ada/q1.md"], "One.\n");
  world.run(["append", "soul://ada/q1.md", "-m", "Add a line"], "Two.\n");
  world.run(["mv", "soul://ada/q1.md", "soul://ada/q2.md"]);
  await visit(page, "Activity");
  await page.getByText("Add a line").click();
  await press(page, "Restore the version before");
  await see(page, "has moved to q2.md", "dialog");
  await press(page, "Restore");
  await see(page, "Restored.");
  assert.equal(world.run(["ls", "soul://ada/q"]), "soul://ada/q2.md\n");
  assert.equal(world.run(["read", "soul://ada/q2.md"]), "One.\n");
});

scenario("an identity shows its order, its harness's and preset's notes, and what is missing", async (page, world) => {
  world.run(["rm", MEMORY]);
  await visit(page, "Identity");
  await see(page, "missing", "li");
  await page.getByRole("combobox", { name: "Harness" }).selectOption("codex");
  await see(page, "harness/codex.md", ".documents");
  await page.getByRole("combobox", { name: "Preset" }).selectOption("review");
  await see(page, JSON.parse(world.run(["card", "--harness", "codex", "--preset", "review", "--json"])).digest, ".figures");
  const order = ["shared/instructions.md", "ada/Ada.md", "ada/core/values.md", "ada/review/checklist.md", "ada/harness/codex.md"];
  assert.deepEqual(await page.locator(".documents .id").allTextContents(), order);
});

localScenario("held changes are accepted and discarded", async (page, world) => {
  const notes = join(world.home, "store/notes/ada");
  await openNote(page, MEMORY);
  writeFileSync(join(notes, "MEMORY.md"), "By hand.\n");
  writeFileSync(join(notes, "stray.md"), "Unwanted.\n");
  await page.getByRole("link", { name: "waits in the Inbox" }).click();
  await see(page, "holds every hand edit");
  await page.locator("article", { hasText: "By hand." }).getByRole("button", { name: "Accept" }).click();
  await page.getByText("By hand.", { exact: true }).waitFor({ state: "detached" });
  assert.equal(world.run(["read", MEMORY]), "By hand.\n");
  await press(page, "Discard");
  await see(page, "Nothing is waiting");
  assert(!existsSync(join(notes, "stray.md")));
});

localScenario("accepting all says how many were accepted, and why the rest were not", async (page, world) => {
  const notes = join(world.home, "store/notes/ada");
  for (const name of ["new.md", "memory.md", "bad.MD"]) writeFileSync(join(notes, name), `In ${name}.\n`);
  symlinkSync("new.md", join(notes, "link.md"));
  await visit(page, "Inbox");
  await press(page, "Accept all…");
  await page.getByRole("dialog").getByRole("button", { name: "Accept" }).click();
  await see(page, "Accepted 1 of 4", "[role=alert]");
  for (const reason of ["bad.MD: ", "link.md: ", "differs only by case"]) await see(page, reason, "[role=alert]");
  assert.equal(world.run(["read", "soul://ada/new.md"]), "In new.md.\n");
});

localScenario("a note that two machines have changed at once waits in the Inbox until it is settled", async (page, world) => {
  const [note, remote, laptop] = ["soul://ada/plan.md", join(world.root, "remote.git"), ["--home", join(world.root, "laptop")]];
  execFileSync("git", ["init", "--quiet", "--bare", remote]);
  world.run(["write", note], "Sail on Monday.\n");
  const machines = [{ home: [], day: "Tuesday" }, { home: laptop, day: "Friday" }];
  for (const { home } of machines) world.run([...home, "sync", "add", remote, "--manual"]);
  for (const { home, day } of machines) world.run([...home, "write", note, "--force"], `Sail on ${day}.\n`);
  for (const home of [[], laptop, []]) world.run([...home, "sync"]);

  await visit(page, "Inbox");
  await see(page, "plan.md", "main");
  await press(page, "Settle");
  await page.locator("main").getByText("plan.md").first().waitFor({ state: "detached" });
  for (const home of [[], laptop]) world.run([...home, "sync"]);
  assert.doesNotMatch(world.run([...laptop, "conflicts"]), /plan\.md/);
  assert.equal(world.run(["read", note]), "Sail on Tuesday.\nSail on Friday.\n");
});

localScenario("a held file that is saved again is not accepted unseen", async (page, world) => {
  const [file, original] = [join(world.home, "store/notes/ada/MEMORY.md"), world.run(["read", MEMORY])];
  writeFileSync(file, "Seen.\n");
  await page.route("**/answer-held", (route) => {
    writeFileSync(file, "Not seen.\n");
    return route.continue();
  });
  await visit(page, "Inbox");
  await press(page, "Accept");
  await see(page, "has changed since this was shown");
  await see(page, "Not seen.", "ins");
  assert.equal(world.run(["read", MEMORY]), original);
});

localScenario("a note that was renamed by hand is one card, and keeps its history", async (page, world) => {
  const notes = join(world.home, "store/notes/ada");
  world.run(["append", MEMORY, "-m", "An old reason"], "- More.\n");
  renameSync(join(notes, "MEMORY.md"), join(notes, "kept.md"));
  await visit(page, "Inbox");
  await see(page, "Renamed from MEMORY.md", "article");
  assert.equal(await page.locator("article").count(), 1);
  await press(page, "Accept");
  await see(page, "Nothing is waiting");
  assert.match(world.run(["history", "soul://ada/kept.md"]), /An old reason/);
});

scenario("a waiting MCP call is approved once, rejected, and approved for the conversation", async (page, world) => {
  writeFileSync(join(world.home, "policy.toml"), '[write]\nask = ["*.sql"]\n');
  const agent = await world.agent("codex");
  const write = (/** @type {string} */ name) => agent("write_file", { path: join(world.project, name), content: "select 1" });
  await visit(page, "Inbox");
  /** @param {string} name @param {string} answer */
  const askAndAnswer = async (name, answer) => {
    assert.match((await write(name)).text, /approval_needed/);
    await see(page, name, "article");
    await press(page, answer);
    await see(page, "Nothing is waiting");
    assert(!existsSync(join(world.project, name)));
    return (await write(name)).failed;
  };
  assert.equal(await askAndAnswer("a.sql", "Approve once"), false);
  assert.equal(readFileSync(join(world.project, "a.sql"), "utf8"), "select 1");
  assert.equal(await askAndAnswer("b.sql", "Reject"), true);
  assert.equal(await askAndAnswer("c.sql", "For the conversation"), false);
  assert.equal((await write("d.sql")).failed, false);
});

localScenario("Plan stops a running MCP server's next code write", async (page, world) => {
  const agent = await world.agent("codex");
  const write = (/** @type {string} */ name) => agent("write_file", { path: join(world.project, name), content: "x" });
  assert.equal((await write("a.rs")).failed, false);
  await visit(page, "Gate");
  await press(page, "Plan");
  await page.getByRole("button", { name: "Plan", pressed: true }).waitFor();
  assert.match((await write("b.rs")).text, /denied/);
  assert(!existsSync(join(world.project, "b.rs")));
  assert.equal((await write("plan.md")).failed, false);
  await see(page, "b.rs", "ol .decision");
  await page.getByRole("combobox", { name: "Kind" }).selectOption("write");
  await page.getByRole("textbox", { name: "Command or path" }).fill("c.rs");
  await press(page, "Check");
  await see(page, "deny", ".trial .tag");
});

/** @param {World} world @param {string} text */
const setPolicy = (world, text) => writeFileSync(join(world.home, "policy.toml"), text);
/** @param {Page} page @param {string} name */
const choice = (page, name) => page.getByRole("combobox", { name, exact: true });

/** @param {Page} page @param {string} kind @param {string} subject @param {string} verdict */
async function tryOut(page, kind, subject, verdict) {
  if ((await choice(page, "Kind").inputValue()) !== kind) await choice(page, "Kind").selectOption(kind);
  await page.getByRole("textbox", { name: "Command or path" }).fill(subject);
  await page.locator(".trial .tag").waitFor({ state: "detached" });
  await press(page, "Check");
  assert.equal(await page.locator(".trial .tag").textContent(), verdict, subject);
}

localScenario("a question's card shows its diff or its arguments, its id, its conversation and its folder", async (page, world) => {
  setPolicy(world, '[write]\nask = ["soul://ada/**"]\n[tool]\nask = ["grep"]\n');
  const agent = await world.agent("codex");
  for (const content of ["- Kelp is green.\n", "- Kelp is red.\n"]) await agent("append_file", { path: MEMORY, content });
  for (const pattern of ["otter", "urchin"]) await agent("grep", { pattern });
  await agent("move_file", { source: MEMORY, destination: "soul://ada/old.md" });
  await visit(page, "Inbox");
  await see(page, `Move ${MEMORY} to soul://ada/old.md`, "article");
  const cards = page.locator("article");
  assert.deepEqual(await cards.locator("ins span").allTextContents(), ["- Kelp is green.", "- Kelp is red."]);
  assert.deepEqual(await cards.locator("pre").allTextContents(), ['pattern: "otter"', 'pattern: "urchin"']);
  const [first] = JSON.parse(world.run(["approvals", "--json"])).approvals;
  assert.equal(await cards.first().locator(".byline").textContent(), `Question ${first.id} · conversation ${first.conversation} · in ${world.project}`);
  await see(page, "only this very call", "article");
});

localScenario("a stale tab cannot approve what another has rejected, and Gate revokes the rejection", async (page, world) => {
  setPolicy(world, '[write]\nask = ["*.sql"]\n');
  const agent = await world.agent("codex");
  const write = async () => (await agent("write_file", { path: "a.sql", content: "drop table t" })).text;
  await write();
  await visit(page, "Inbox");
  await see(page, "drop table t", "article");
  const pulse = await (await page.waitForResponse("**/pulse")).text();
  await page.route("**/pulse", (route) => route.fulfill({ body: pulse }));
  const other = await page.context().newPage();
  await other.goto(page.url());
  await press(other, "Reject");
  await see(other, "Nothing is waiting");
  await press(page, "Approve once");
  await see(page, "has been rejected already");
  await page.unroute("**/pulse");
  await page.locator("article").waitFor({ state: "detached" });
  await see(page, "has been rejected already");
  assert.match(await write(), /the user rejected it/);

  await visit(page, "Gate");
  await see(page, "a.sql", ".standing");
  await press(page, "Revoke");
  await page.locator(".standing").waitFor({ state: "detached" });
  assert.match(await write(), /approval_needed/);
});

localScenario("approving a write that Plan has since ruled out says that it would be denied", async (page, world) => {
  world.run(["mode", "ask"]);
  await (await world.agent("codex"))("write_file", { path: "a.rs", content: "x" });
  world.run(["mode", "plan"]);
  await visit(page, "Inbox");
  await press(page, "Approve once");
  await see(page, "would now be denied", ".notice");
  await see(page, "plan mode", ".notice");
  assert.equal(await page.getByText("try again").count(), 0);
});

localScenario("a call is tried in the project that the chooser shows", async (page, world) => {
  const other = join(world.root, "other");
  mkdirSync(join(other, "sub"), { recursive: true });
  writeFileSync(join(other, ".soulfs.toml"), '[shell]\ndeny = ["make *"]\n');
  world.run(["mode", "plan", "--cwd", other]);
  await visit(page, "Gate");
  await tryOut(page, "shell", "make", "pass");
  await page.getByRole("textbox", { name: "Project folder" }).fill(join(other, "sub"));
  await press(page, "Add");
  await see(page, "deny", ".trial .tag");
  assert.equal(await choice(page, "Project").inputValue(), other);
  await choice(page, "Project").selectOption(world.project);
  await tryOut(page, "shell", "make all", "pass");
});

localScenario("a call is tried as a connected agent, with its soul, its harness and its tool", async (page, world) => {
  world.run(["init", "bob"]);
  world.run(["connect", "gemini-cli", "--soul", "ada"]);
  setPolicy(world, '[read]\ndeny = [{ match = "a.md", harnesses = ["gemini-cli"] }]\n[write]\ndeny = [{ match = "b.md", tools = ["replace"] }]\n');
  await visit(page, "Gate");
  await tryOut(page, "read", "soul://bob/Bob.md", "deny");
  assert.deepEqual(await Promise.all(["Harness", "Soul", "Tool"].map((name) => choice(page, name).inputValue())), ["gemini-cli", "ada", "read_file"]);
  await tryOut(page, "read", "a.md", "deny");
  await tryOut(page, "write", "b.md", "pass");
  await choice(page, "Tool").selectOption("replace");
  await tryOut(page, "write", "./b.md", "deny");
  await choice(page, "Harness").selectOption("codex");
  await tryOut(page, "read", "a.md", "pass");
  await choice(page, "Soul").selectOption("bob");
  await tryOut(page, "read", "soul://bob/Bob.md", "pass");
});

localScenario("a path is tried as it is meant, and its verdict follows the mode", async (page, world) => {
  setPolicy(world, '[read]\ndeny = ["**/.env", "~/.ssh/**"]\n');
  await visit(page, "Gate");
  for (const path of [".env ", " '.env'", "$HOME/.ssh/id", "${HOME}/.ssh/id"]) await tryOut(page, "read", path, "deny");
  await page.getByRole("textbox", { name: "Command or path" }).fill("$KEYS/id");
  await press(page, "Check");
  await see(page, "only $HOME is known", ".trial");
  await tryOut(page, "write", "a.rs", "pass");
  await press(page, "Plan");
  await see(page, "deny", ".trial .tag");
  world.run(["mode", "ask"]);
  await see(page, "ask", ".trial .tag");
});

localScenario("Gate tells of a broken policy with its line, until it is mended", async (page, world) => {
  await visit(page, "Gate");
  for (const file of [join(world.home, "policy.toml"), join(world.project, ".soulfs.toml")]) {
    writeFileSync(file, "[read]\ndenny = []\n");
    await see(page, `The gate blocks every call: ${file}, line 2`, ".notice");
    assert.equal(await page.locator(".notice").count(), 1);
    writeFileSync(file, "");
    await page.locator(".notice").waitFor({ state: "detached" });
  }
});

localScenario("damaged approvals show only their error", async (page, world) => {
  await visit(page, "Inbox");
  await see(page, "Nothing is waiting");
  mkdirSync(join(world.home, "gate"), { recursive: true });
  writeFileSync(join(world.home, "gate/approvals.json"), "{");
  await see(page, "approvals.json", ".banner");
  await page.getByText("Nothing is waiting").waitFor({ state: "hidden" });
  rmSync(join(world.home, "gate/approvals.json"));
  await see(page, "Nothing is waiting");
});

localScenario("HTML in notes, names, messages and commands is text, and images are not fetched", async (page, world) => {
  const tag = "<img src=x onerror=alert(1)>";
  const id = `soul://ada/${tag}.md`;
  const site = await otherSite();
  const lines = [
    "<script>alert(2)</script>", `Inline ${tag}`, "[one](javascript:alert(3))", "<JavaScript:alert(4)>",
    "[two](data:text/html,x)", `![pixel](${site.url}/pixel.png)`, `<iframe src="${site.url}/"></iframe>`,
  ];
  world.run(["write", id, "--actor", tag, "-m", `why ${tag}`], lines.join("\n\n"));
  writeFileSync(join(world.home, "policy.toml"), '[write]\nask = ["**"]\n');
  await (await world.agent(tag))("bash", { command: `echo '${tag}\u202e' > '${world.project}/${tag}'` });
  const isAllText = async () => assert.equal(await page.locator("main :is(img, script, iframe, [onerror], a:not([href^='#/']))").count(), 0);

  await openNote(page, id);
  for (const line of [...lines.slice(0, 5), `${site.url}/pixel.png`, lines[6]]) await see(page, line, ".prose");
  await see(page, tag, ".tree");
  await isAllText();
  await press(page, "Edit");
  await press(page, "Preview");
  await see(page, lines[0], ".preview");
  await isAllText();
  await page.getByRole("searchbox").fill(`inline ${tag}`);
  await page.keyboard.press("Enter");
  await see(page, lines[1], ".hit");
  await isAllText();
  await visit(page, "Activity");
  await page.getByText(`why ${tag}`).click();
  await see(page, lines[0], "ins");
  await isAllText();
  await visit(page, "Inbox");
  await see(page, `echo '${tag}\\u{202e}'`, "pre");
  await isAllText();
  await visit(page, "Gate");
  await see(page, tag, ".decision");
  await isAllText();
  assert.deepEqual(site.asked, []);
});

localScenario("a link signs in one browser, and another site can neither call nor frame the console", async (page, _, { url }) => {
  await see(page, "You are Ada");
  const { origin } = new URL(url);
  assert.equal(page.url(), `${origin}/`);
  const stranger = await browser.newPage();
  for (const address of [url, `${origin}/#/inbox`]) {
    await stranger.goto(address);
    await see(stranger, "This browser is not signed in");
  }
  await stranger.close();

  const site = await otherSite(`<iframe src="${origin}/"></iframe>`);
  const other = await page.context().newPage();
  await other.goto(site.url);
  assert.equal(other.frames()[1].url(), "chrome-error://chromewebdata/");
  const key = await page.evaluate(() => localStorage.getItem("soulfs key"));
  const init = { method: "POST", headers: { authorization: `Bearer ${key}` }, body: "{}" };
  const calls = (/** @type {Page} */ from) => from.evaluate(({ origin, init }) => fetch(`${origin}/console/api/overview`, init).then((it) => it.ok, () => false), { origin, init });
  assert.deepEqual([await calls(page), await calls(other)], [true, false]);
});

localScenario("a server's console takes a token with full rights, and keeps typed text when it is revoked", async (page, world) => {
  const signIn = async (/** @type {string[]} */ ...token) => {
    await page.getByLabel("A token with full rights").fill(world.run(["token", "create", ...token]));
    await press(page, "Sign in");
  };
  await signIn("agent", "--write", "ada");
  await see(page, "does not have full rights");
  await signIn("first", "--all");
  await press(page, "Edit");
  await editor(page).fill("# Ada, anew\n");
  world.run(["token", "revoke", "first"]);
  await see(page, "You have been signed out");
  await signIn("second", "--all");
  await page.getByText("You have been signed out").waitFor({ state: "detached" });
  await press(page, "Save");
  await see(page, "Ada, anew", ".prose");
  world.run(["token", "revoke", "second"]);
  await page.getByRole("heading", { name: "Sign in" }).waitFor();
}, ["serve", "--listen", "127.0.0.1:0"]);
