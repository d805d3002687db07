#!/usr/bin/env node
// Starts the binary, which npm has installed as this platform's optional dependency. Hooks run that directly.
const { spawn } = require("node:child_process");

const PLATFORM = `${process.platform}-${process.arch}`;
// An npm that cannot tell the C libraries apart installs both, and the build for musl runs with either.
const PACKAGES = [`soulfs-${PLATFORM}-musl`, `soulfs-${PLATFORM}`];
/** @type {NodeJS.Signals[]} */
const PASSED_ON = ["SIGHUP", "SIGINT", "SIGTERM"];

/** @param {string} message @returns {never} */
function fail(message) {
  console.error(`soulfs: ${message}`);
  process.exit(1);
}

/** @returns {string} */
function findBinary() {
  for (const name of PACKAGES) {
    try {
      return require.resolve(`${name}/soulfs`);
    } catch {
      continue;
    }
  }
  return fail(`there is no binary for ${PLATFORM}. On Linux or macOS, install again without --omit=optional.`);
}

const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
for (const signal of PASSED_ON) process.on(signal, () => child.kill(signal));
child.on("error", (error) => fail(error.message));
child.on("exit", (status, signal) => {
  if (signal === null) process.exit(status);
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
});
