// The official client calls every tool that soulfs lists, in a folder that it names as a root.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { connect, exampleSoul, scratch, soulfs } from "./connect.mjs";

const [home, root, id] = [`${scratch}/home`, `${scratch}/the root`, "soul://ada/new.md"];
mkdirSync(root);
execFileSync(soulfs, ["--home", home, "init", "ada", "--from", exampleSoul]);

/** @type {[tool: string, args: Record<string, unknown>, reply: RegExp][]} */
const calls = [
  ["list_allowed_directories", {}, /the root.*soul:\/\/ada/],
  ["create_directory", { path: "d" }, /created directory d/],
  ["write_file", { path: "d/a.md", content: "one\n" }, /wrote to d\/a.md/],
  ["append_file", { path: "d/a.md", content: "two\n" }, /appended/],
  ["edit_file", { path: "d/a.md", edits: [{ oldText: "two", newText: "2" }] }, /-two\\n\+2/],
  ["read_file", { path: "d/a.md" }, /"one\\n2\\n"/],
  ["read_text_file", { path: "d/a.md", start_line: 2, numbered: true }, /"2\| 2"/],
  ["read_multiple_files", { paths: ["d/a.md", "soul://ada/Ada.md"] }, /one.*---.*Ada.md:\\n/],
  ["move_file", { source: "d/a.md", destination: "d/a.png" }, /moved/],
  ["read_media_file", { path: "d/a.png" }, /"b25lCjIK"/],
  ["list_directory", { path: "d" }, /\[FILE\] a.png/],
  ["list_directory_with_sizes", { path: "d" }, /Combined size: 6 B/],
  ["directory_tree", { path: "." }, /children.*a.png/],
  ["search_files", { path: ".", pattern: "**/*.png" }, /d\/a.png/],
  ["grep", { pattern: "^one$" }, /a.png:1:one/],
  ["get_file_info", { path: "d/a.png" }, /size: 6/],
  ["bash", { command: "sed -i s/one/1/ d/a.png && head -1 d/a.png" }, /"1\\n.*modified .*d\/a.png/],
  ["run_lua", { script: "return fs.glob('d/*')" }, /d\/a.png/],
  ["delete_file", { path: "d", recursive: true }, /deleted/],
  ["write_notes", { changes: [{ op: "put", id, text: "x" }], message: "why" }, /soul:\/\/ada\/new.md/],
  ["search_notes", { query: "what is new?" }, /soul:\/\/ada\/new.md lines 1-1/],
  ["note_history", { id }, /peer:.* why/],
  ["remember", { text: "Kelp is green.", scope: "global" }, /Kelp is green/],
  ["forget", { text: "Kelp" }, /Kelp is green/],
  ["list_changes", {}, /a\.png/],
  ["undo_changes", { dry_run: true }, /a\.png|othing/],
  ["load_identity", {}, /soul:\/\/ada\/MEMORY.md/],
];

const rooted = new Client({ name: "peer", version: "1" }, { capabilities: { roots: {} } });
rooted.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(root).href }] }));
const { client, tools } = await connect(soulfs, ["--home", home, "mcp", "--soul", "ada"], rooted);
assert.deepEqual(new Set(tools.map((tool) => tool.name)), new Set(calls.map(([name]) => name)));
for (const [name, args, reply] of calls) {
  const result = await client.callTool({ name, arguments: args });
  assert.ok(!result.isError, JSON.stringify(result));
  assert.match(JSON.stringify(result.content), reply);
  assert.match(JSON.stringify(name === "read_media_file" ? result.content : result.structuredContent), reply);
}
assert.ok((await client.callTool({ name: "read_text_file", arguments: { path: "d/a.png" } })).isError);
await client.close();
