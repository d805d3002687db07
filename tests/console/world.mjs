// A scratch home and project, the real binary on them, and a browser.
// Run as `node SCRIPT SOULFS EXAMPLE_SOUL [console | serve | remote | postgres URL]`.

import { execFileSync, spawn } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const [binary, exampleSoul, placeName = "console", cluster = ""] = process.argv.slice(2);

/** Where the console runs. On PostgreSQL it is `serve`'s, as a team has it. */
export const place = { name: placeName, isServed: ["serve", "postgres"].includes(placeName) };
let databases = 0;

export function launchBrowser() {
  const executablePath = process.env.PATH?.split(delimiter).map((dir) => join(dir, "chromium")).find(existsSync);
  if (!executablePath) throw new Error("chromium is not on PATH");
  const onlyLoopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1";
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", onlyLoopback] });
}

/** It has the example soul, and holds hand edits. */
export class World {
  root = realpathSync(mkdtempSync(join(tmpdir(), "soulfs-console-")));
  home = join(this.root, ".soulfs");
  project = join(this.root, "tidewatch");
  /** @type {import("node:child_process").ChildProcess[]} */
  #children = [];
  #options = { cwd: this.project, env: { HOME: this.root, SOULFS_ACTOR: "owner" } };

  constructor() {
    mkdirSync(join(this.project, ".git"), { recursive: true });
    this.run(["init", "ada", "--from", exampleSoul]);
    const record = join(this.home, "record.toml");
    writeFileSync(record, readFileSync(record, "utf8").replace('= "adopt"', '= "hold"'));
  }

  /** Moves the notes to a database or behind a server, if that is the place. */
  async moveStore() {
    if (place.name === "postgres") {
      const name = `console_${process.pid}_${++databases}`;
      execFileSync("psql", ["-X", "-q", "-c", `CREATE DATABASE ${name}`, cluster]);
      this.run(["store", "migrate", "--to", cluster.replace(/[^/]*$/, name)]);
    } else if (place.name === "remote") {
      const server = ["--home", join(this.root, "server")];
      renameSync(this.home, server[1]);
      const { url } = await this.serve([...server, "serve", "--listen", "127.0.0.1:0"]);
      const env = { ...this.#options.env, SOULFS_TOKEN: this.run([...server, "token", "create", "laptop", "--all"]).trim() };
      execFileSync(binary, ["store", "connect", url], { env, stdio: "pipe" });
    }
  }

  /** @param {string[]} args @param {string | Buffer} input */
  run(args, input = "") {
    return execFileSync(binary, args, { ...this.#options, input, encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 24 });
  }

  /** @param {string[]} args */
  #start(args) {
    const child = spawn(binary, args, { ...this.#options, stdio: ["pipe", "pipe", "ignore"] });
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    this.#children.push(child);
    return { child, nextLine: async () => String((await lines.next()).value) };
  }

  /** Starts a server, and gives its first line. @param {string[]} args */
  async serve(args = place.isServed ? ["serve", "--listen", "127.0.0.1:0"] : ["console", "--no-open"]) {
    const { child, nextLine } = this.#start(args);
    return { url: await nextLine(), child };
  }

  /** Starts an MCP server on the project, and gives a way to call its tools. @param {string} name the client's */
  async agent(name) {
    const { child, nextLine } = this.#start(["mcp", this.project, "--soul", "ada"]);
    let id = 0;
    const send = (/** @type {object} */ message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
    const request = async (/** @type {string} */ method, /** @type {object} */ params) => {
      send({ id: ++id, method, params });
      for (;;) {
        const reply = JSON.parse(await nextLine());
        if (reply.id === id) return reply.result;
      }
    };
    await request("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name, version: "1" } });
    send({ method: "notifications/initialized" });
    return async (/** @type {string} */ tool, /** @type {object} */ input) => {
      const { isError, content } = await request("tools/call", { name: tool, arguments: input });
      return { failed: Boolean(isError), text: String(content[0].text) };
    };
  }

  close() {
    for (const child of this.#children) child.kill("SIGKILL");
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}
