// The official clients call every tool at /mcp: one that begins with `initialize`, and one of 2026-07-28.
// Run as `node over-http.mjs URL`, with the token in SOULFS_TOKEN.

import assert from "node:assert/strict";
import * as newest from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const url = new URL(process.argv[2]);
const options = { requestInit: { headers: { authorization: `Bearer ${process.env.SOULFS_TOKEN}` } } };

/**
 * @param {Client | newest.Client} client
 * @param {RegExp} actor
 */
async function callEveryTool(client, actor) {
  // From here on the client checks each result against its tool's output schema.
  const { tools } = await client.listTools();
  const uncalled = new Set(tools.map((tool) => tool.name));
  /** @type {(name: string, args: Record<string, unknown>, reply: RegExp) => Promise<string>} */
  const call = async (name, args, reply) => {
    uncalled.delete(name);
    const result = await client.callTool({ name, arguments: args });
    const match = JSON.stringify(result.structuredContent ?? result.content).match(reply);
    assert.ok(match, `${name}: ${JSON.stringify(result)}`);
    return match[1];
  };
  const path = "soul://ada/d/a.md";
  const revisionOf = (id = path) => call("read_text_file", { path: id }, /is at revision (\w+)/);

  await call("list_allowed_directories", {}, /soul:\/\/ada/);
  await call("load_identity", {}, /soul:\/\/ada\/MEMORY.md/);
  await call("write_file", { path, content: "one\n" }, /Successfully wrote/);
  const stale = await revisionOf();
  await call("append_file", { path, content: "two\n" }, /appended/);
  await call("write_file", { path, content: "lost\n", expect: stale }, /stale_write/);
  await call("edit_file", { path, edits: [{ oldText: "two", newText: "2" }] }, /-two\\n\+2/);
  await call("write_notes", { changes: [{ op: "put", id: path, text: "heron\n", expect: await revisionOf() }] }, /wrote/);
  await call("read_multiple_files", { paths: [path, "Ada.md"] }, /heron.*Ada.md is at revision.*a.md is at revision/);
  await call("list_directory", { path: "d" }, /\[FILE\] a.md/);
  await call("search_files", { path: ".", pattern: "d/*.md" }, /d\/a.md/);
  await call("grep", { pattern: "^heron$" }, /a.md:1:heron/);
  await call("search_notes", { query: "heron" }, /d\/a.md lines 1-1/);
  await call("note_history", { id: path, limit: 1 }, actor);
  await call("move_file", { source: path, destination: "b.md" }, /moved/);
  await call("delete_file", { path: "b.md", expect: await revisionOf("b.md") }, /removed soul:\/\/ada\/b.md/);
  await call("remember", { text: "Kelp is green." }, /Saved/);
  await call("forget", { text: "Kelp" }, /Kelp is green/);
  assert.deepEqual([...uncalled], []);
  await client.close();
}

const greeting = new Client({ name: "peer", version: "1" });
await greeting.connect(new StreamableHTTPClientTransport(url, options));
await callEveryTool(greeting, / mcp:cloud /);

const sessionless = new newest.Client({ name: "peer", version: "2" }, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
await sessionless.connect(new newest.StreamableHTTPClientTransport(url, options));
await callEveryTool(sessionless, / peer:cloud /);
