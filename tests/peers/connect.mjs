// What both scripts share. Each is run as `node SCRIPT SOULFS SCRATCH EXAMPLE_SOUL`.

import { realpathSync } from "node:fs";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

export const [soulfs, , exampleSoul] = process.argv.slice(2);
export const scratch = realpathSync(process.argv[3]);

/**
 * Starts a server whose home folder is the scratch folder.
 * @param {string} command
 * @param {string[]} args
 */
export async function connect(command, args, client = new Client({ name: "peer", version: "1" })) {
  await client.connect(new StdioClientTransport({ command, args, env: { HOME: scratch }, stderr: "ignore" }));
  // From here on the client checks each result against its tool's output schema.
  const { tools } = await client.listTools();
  return { client, tools };
}
