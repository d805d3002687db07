// What each test of the console is made of.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { World, launchBrowser, place } from "./world.mjs";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {(page: Page, world: World, server: Awaited<ReturnType<World["serve"]>>) => Promise<void>} Steps */

export const MEMORY = "soul://ada/MEMORY.md";
export const browser = await launchBrowser();
after(() => browser.close());

/**
 * Runs `steps` on a page of a new home. No script may fail, and nothing may be asked of another server.
 * @param {string} name @param {Steps} steps @param {string[]} [command] what serves the page, if not the usual
 */
export function scenario(name, steps, command) {
  test(name, async () => {
    const [world, context] = [new World(), await browser.newContext()];
    try {
      await world.moveStore();
      const [server, page] = [await world.serve(command), await context.newPage()];
      /** @type {string[]} */
      const surprises = [];
      page.on("pageerror", (error) => surprises.push(String(error)));
      page.on("dialog", (dialog) => (dialog.type() === "beforeunload" ? dialog.accept() : surprises.push(dialog.message())));
      page.on("request", (request) => request.url().startsWith(`${new URL(server.url).origin}/`) || surprises.push(request.url()));
      page.on("console", (line) => /Content Security Policy|Trusted/.test(line.text()) && surprises.push(line.text()));
      await page.goto(server.url);
      if (place.isServed) await signIn(page, world.run(["token", "create", "owner", "--all"]));
      await steps(page, world, server);
      assert.deepEqual(surprises, []);
    } finally {
      await context.close();
      world.close();
    }
  });
}

/** One that needs the default store's files, or that no store bears on. @type {typeof scenario} */
export function localScenario(name, steps, command) {
  if (place.name === "console") scenario(name, steps, command);
}

/** @param {Page} page @param {string} token */
export async function signIn(page, token) {
  await page.getByLabel("A token with full rights").fill(token);
  await press(page, "Sign in");
  await page.getByRole("navigation", { name: "Views" }).waitFor();
}

/** @param {Page} page @param {string} name */
export const press = (page, name) => page.getByRole("button", { name, exact: true }).last().click();
/** @param {Page} page @param {string} text */
export const see = (page, text, within = "body") => page.locator(within).getByText(text).first().waitFor();
/** @param {Page} page @param {string} name */
export const visit = (page, name) => page.getByRole("navigation", { name: "Views" }).getByRole("link", { name }).click();
/** @param {Page} page */
export const editor = (page) => page.getByRole("textbox", { name: "Text" });

/** @param {Page} page @param {string} id */
export async function openNote(page, id) {
  await page.evaluate((id) => location.assign(`#/notes?${new URLSearchParams({ id })}`), id);
  await see(page, id.slice(id.lastIndexOf("/") + 1), ".crumbs");
}
