// The same calls on the same files, to soulfs and to the server that it replaces.

import assert from "node:assert/strict";
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { connect, scratch, soulfs } from "./connect.mjs";

const replaced = fileURLToPath(import.meta.resolve("@modelcontextprotocol/server-filesystem/dist/index.js"));
const root = `${scratch}/work`;
const files = {
  "README.md": "# Title\n\n```sh\nrun\n```\n",
  "empty.txt": "",
  "no-newline.txt": "a\nb\nc",
  "Zed_1.txt": "z".repeat(1536),
  "café 語.md": "é🙂\n",
  ".hidden/x.md": "x\n",
  "src/long.txt": Array.from({ length: 60 }, (_, index) => `line ${index};\n`).join(""),
  "src/main.js": "function f() {\n    one();\n    two();\n}\n",
  "src/deep/er/b.md": "b\n",
  "node_modules/m/index.js": "m\n",
  "media/a.PNG": "png",
  "media/b.mp3": "mp3",
  "media/c #1~[x].bin": "\0\u0001",
};

/** @typedef {[tool: string, args: Record<string, unknown>]} Call */
/** @type {(tool: string, list: Record<string, unknown>[]) => Call[]} */
const each = (tool, list) => list.map((args) => [tool, args]);
/** @type {(paths: string[]) => {path: string}[]} */
const at = (paths) => paths.map((path) => ({ path }));
/** @type {(path: string, ...pairs: string[][]) => Record<string, unknown>} */
const edit = (path, ...pairs) => ({ path, edits: pairs.map(([oldText, newText]) => ({ oldText, newText })) });

const texts = Object.keys(files).filter((name) => !name.endsWith(".bin"));
const folders = at([".", "src", "src/", root, "~/work/media", "src/../media", "alias"]);
const globs = ["*", "*.md", "**/*.md", "**", "src/*", "src/**", "**/*.{js,txt}", "[A-Z]*", "???", "**/er", "main"];
const excludes = [[], ["node_modules"], ["*.md"], ["**/*.md"], ["**/node_modules/**"], ["src/deep"], ["er", ".*"]];
/** @type {Call[]} */
const ordinary = [
  ["list_allowed_directories", {}],
  ["read_file", { path: "README.md", head: 2 }],
  ...each("read_text_file", at([...texts, "link.md", "alias/main.js", `${root}/README.md`, "~/work/README.md"])),
  ...[0, 1, 2, 99].flatMap((count) =>
    each("read_text_file", [
      { path: "src/long.txt", head: count },
      { path: "no-newline.txt", head: count },
      { path: "no-newline.txt", tail: count },
      { path: "empty.txt", tail: count },
    ]),
  ),
  ["read_multiple_files", { paths: texts }],
  ...each("read_media_file", at(Object.keys(files))),
  ...each("list_directory", folders),
  ...each("list_directory_with_sizes", [...folders, { path: ".", sortBy: "size" }]),
  ...each("directory_tree", [...folders, ...excludes.map((excludePatterns) => ({ path: ".", excludePatterns }))]),
  ...each("search_files", globs.map((pattern) => ({ path: ".", pattern }))),
  ...each("search_files", folders.map(({ path }) => ({ path, pattern: "**/*.*" }))),
  ...each("search_files", excludes.map((excludePatterns) => ({ path: ".", pattern: "**", excludePatterns }))),
  ...each("get_file_info", at(["README.md", "src", "link.md"])),
  ...each("edit_file", [
    { ...edit("README.md", ["Title", "Dry"]), dryRun: true },
    edit("README.md", ["run", "$& walk"]),
    edit("README.md", ["Title", "Title"]),
    edit("link.md", ["Title", "Linked"]),
    edit("no-newline.txt", ["a", "A"]),
    edit("no-newline.txt", ["c", "c\nd\n"]),
    edit("no-newline.txt", ["A\nb\nc\nd\n", ""]),
    edit("src/long.txt", ["line 2;\n", ""], ["line 30;", "x\ny"], ["line 59;", "end"]),
    edit("src/long.txt", ["line 10;", "a"], ["line 19;", "b"], ["line 40;", "c"], ["line 50;", "d"]),
    edit("src/main.js", ["  one();\n  two();", "  one();\n  three();"]),
  ]),
  ...each("create_directory", at(["new/a/b", "new", `${root}/other`])),
  ...each("write_file", ["new/n.txt", "empty.txt", "link.md"].map((path) => ({ path, content: "new\r\n語" }))),
  ["move_file", { source: "new/n.txt", destination: "new/a/m.txt" }],
  ["move_file", { source: "new", destination: "other/moved" }],
  ["read_multiple_files", { paths: [...texts, "other/moved/a/m.txt"] }],
  ["directory_tree", { path: "." }],
];
/** Both refuse these, in words of their own. @type {Call[]} */
const refused = [
  ...each("read_text_file", [...at(["nope", "src", "../outside"]), {}, { path: "README.md", head: 1, tail: 1 }]),
  ...["list_directory", "directory_tree", "create_directory"].flatMap((tool) => each(tool, at(["README.md", "../outside"]))),
  ["edit_file", edit("README.md", ["absent", "x"])],
  ["write_file", { path: "src", content: "" }],
  ["move_file", { source: "README.md", destination: "empty.txt" }],
  ["move_file", { source: "nope", destination: "x" }],
  ["read_multiple_files", { paths: [] }],
];

/** @type {(command: string, args: string[]) => Promise<{tools: any[], replies: unknown[]}>} */
async function play(command, args) {
  rmSync(root, { recursive: true, force: true });
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(`${root}/${name}`), { recursive: true });
    writeFileSync(`${root}/${name}`, text);
  }
  symlinkSync("README.md", `${root}/link.md`);
  symlinkSync("src", `${root}/alias`);
  const { client, tools } = await connect(command, [...args, root]);
  const replies = [];
  for (const [name, given] of ordinary) {
    const result = await client.callTool({ name, arguments: given });
    // The replaced server sends the bytes twice.
    if (name === "read_media_file" && command !== soulfs) delete result.structuredContent;
    const reply = JSON.stringify(result);
    replies.push(JSON.parse(reply.replaceAll(/\w{3} \w{3} \d\d \d{4} [\d:]{8} GMT[+-]\d{4} \([^)]+\)/g, "DATE")));
  }
  for (const [name, given] of refused) {
    const { isError } = await client.callTool({ name, arguments: given });
    assert.ok(isError, `${command}: ${name} ${JSON.stringify(given)}`);
  }
  await client.close();
  return { tools, replies };
}

/** A schema without its prose. @type {(schema: unknown) => any} */
const shape = (schema) => JSON.parse(JSON.stringify(schema, (key, value) => (key === "description" ? undefined : value)));

const theirs = await play(process.execPath, [replaced]);
const ours = await play(soulfs, ["mcp"]);
assert.equal(theirs.tools.length, 14);
for (const { name, title, annotations, inputSchema } of theirs.tools) {
  const tool = ours.tools.find((it) => it.name === name);
  assert.deepEqual([tool?.title, tool?.annotations, tool?.inputSchema.required], [title, annotations, inputSchema.required]);
  for (const [argument, schema] of Object.entries(inputSchema.properties)) {
    assert.deepEqual(shape(tool.inputSchema.properties[argument]), shape(schema), `${name} ${argument}`);
  }
  assert.ok(ordinary.some(([called]) => called === name), `no call to ${name}`);
}
const differences = ordinary
  .map((call, index) => ({ call, theirs: theirs.replies[index], ours: ours.replies[index] }))
  .filter((it) => !isDeepStrictEqual(it.theirs, it.ours));
assert.ok(differences.length === 0, differences.map((it) => JSON.stringify(it)).join("\n"));
