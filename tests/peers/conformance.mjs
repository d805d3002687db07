// The scenarios of the official conformance suite that apply to any server with tools.
// Run as `node conformance.mjs URL`, with the token in SOULFS_TOKEN.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { fileURLToPath } from "node:url";
import { stripVTControlCharacters } from "node:util";

const SUITE = fileURLToPath(new URL("node_modules/.bin/conformance", import.meta.url));
/** By version of the protocol. The others need the suite's own example tools, or resources, prompts or a session. */
const SCENARIOS = {
  "2025-11-25": ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"],
  "2026-07-28": [
    "server-stateless",
    "tools-list",
    "caching",
    "http-header-validation",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
  ],
};
/** The checks within those that call an example tool, or list prompts or resources, which soulfs does not offer. */
const NOT_APPLICABLE = [
  "sep-2575-server-rejects-undeclared-capability",
  "sep-2575-missing-capability-http-400",
  "sep-2549-prompts-list-caching-hints",
  "sep-2549-resources-list-caching-hints",
  "sep-2549-resources-templates-list-caching-hints",
];

// The suite cannot send a token, so this relay adds it and changes nothing else.
const relay = createServer((incoming, outgoing) => {
  const headers = [...incoming.rawHeaders, "authorization", `Bearer ${process.env.SOULFS_TOKEN}`];
  const passedOn = request(process.argv[2], { method: incoming.method, headers }, (answer) => {
    answer.pipe(outgoing.writeHead(answer.statusCode ?? 502, answer.rawHeaders));
  });
  incoming.pipe(passedOn);
});
await once(relay.listen(0, "127.0.0.1"), "listening");
const { port } = /** @type {import("node:net").AddressInfo} */ (relay.address());

/** @type {(version: string, scenario: string) => Promise<string>} */
function run(version, scenario) {
  const args = ["server", "--url", `http://127.0.0.1:${port}/mcp`, "--scenario", scenario, "--spec-version", version];
  return new Promise((resolve) => execFile(process.execPath, [SUITE, ...args], (_, out, errors) => resolve(out + errors)));
}

for (const [version, scenarios] of Object.entries(SCENARIOS)) {
  for (const scenario of scenarios) {
    const report = stripVTControlCharacters(await run(version, scenario));
    const faults = [...report.matchAll(/\[([\w-]+) *\] (?:FAILURE|WARNING)/g)].map(([, check]) => check);
    const [, failed, warned] = report.match(/Passed: [1-9]\d*\/\d+, (\d+) failed, (\d+) warnings/) ?? assert.fail(report);
    assert.equal(faults.length, Number(failed) + Number(warned), report);
    assert.ok(faults.every((check) => NOT_APPLICABLE.includes(check)), report);
  }
}
relay.close();
