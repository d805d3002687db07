// Written by `soulfs connect opencode`, which replaces this file; `soulfs disconnect opencode` removes it.
import { spawn } from "node:child_process";
import { homedir } from "node:os";

const HOOK: string[] = [];
const SERVER: string[] = [];
const HOME: string = "";

// The parts of OpenCode's interface that are used here.
interface Context {
  directory: string;
  client: {
    session: { get(request: { path: { id: string } }): Promise<{ data?: { parentID?: string } }> };
    tui: { showToast(request: { body: { message: string; variant: string } }): Promise<unknown> };
  };
}
type Rules = string | Record<string, string>;
interface Settings {
  shell?: string;
  mcp?: Record<string, { type?: string; command?: string[]; enabled?: boolean }>;
  permission?: Record<string, Rules>;
}
interface Part {
  id: string;
  type: string;
  text?: string;
  synthetic?: boolean;
  callID?: string;
  state?: { status: string };
}
interface Call {
  tool: string;
  sessionID: string;
  callID: string;
}
interface BusEvent {
  type: string;
  properties: { sessionID: string; part?: Part };
}

interface Reply {
  hookSpecificOutput?: { additionalContext: string };
  systemMessage?: string;
  block?: boolean;
  reason?: string;
}

// Rejects unless the hook ends well.
async function runHook(payload: object): Promise<Reply> {
  const child = spawn(HOOK[0], HOOK.slice(1), { cwd: "/", timeout: 60_000, killSignal: "SIGKILL" });
  let [stdout, stderr] = ["", ""];
  child.stdout.setEncoding("utf8").on("data", (text) => (stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (stderr += text));
  // The hook may refuse its input unread, and then says why.
  child.stdin.on("error", () => {}).end(JSON.stringify(payload));
  const ending = await new Promise((resolve, reject) => {
    child.on("error", reject).on("close", (status, signal) => resolve(signal ?? status));
  });
  if (ending !== 0) throw new Error(stderr.trim() || `it ended with ${ending}`);
  return stdout === "" ? {} : JSON.parse(stdout);
}

// A long identity is a file in the home. The gate decides which of those files this agent may read.
function openBundles(settings: Settings, home: string): void {
  const rules = settings.permission?.external_directory ?? {};
  if (rules === "deny") return;
  const earlier = typeof rules === "string" ? { "*": rules } : rules;
  const external_directory = { ...earlier, [`${home}/bundles/*`]: "allow" };
  settings.permission = { ...settings.permission, external_directory };
}

export const soulfs = async ({ directory, client }: Context) => {
  const home = HOME.replace(/^~(?=\/)/, () => homedir());
  const wrapper = `${home}/bin/opencode-shell`;
  const roots = new Map<string, string>();
  const identities = new Map<string, Promise<string>>();
  // The calls whose end has yet to be told, by their session and id.
  const running = new Map<string, object>();
  let settings: Settings = {};
  let usersShell: string | undefined;
  // OpenCode does not wait for an event's handler, so the next call does.
  let recorded = Promise.resolve();

  // A subagent has a session of its own, within the conversation that started it.
  async function rootOf(id: string): Promise<string> {
    const known = roots.get(id);
    if (known) return known;
    const parent = (await client.session.get({ path: { id } })).data?.parentID;
    const root = parent ? await rootOf(parent) : id;
    roots.set(id, root);
    return root;
  }

  async function hook(event: string, session: string, fields: object): Promise<Reply> {
    const root = await rootOf(session);
    const agent_id = root === session ? undefined : session;
    return runHook({ ...fields, hook_event_name: event, cwd: directory, session_id: root, agent_id });
  }

  function show({ systemMessage: message }: Reply, variant = "warning"): void {
    if (!message) return;
    if (process.argv.includes("run")) console.error(message);
    else client.tui.showToast({ body: { message, variant } }).catch(() => {});
  }

  // Tells the project's history what has happened. A failure stops nothing.
  function record(event: string, session: string, fields: object): Promise<void> {
    const failed = (error: unknown): Reply => ({ systemMessage: `soulfs may not be able to undo this: ${error}` });
    recorded = recorded.then(() => hook(event, session, fields).catch(failed)).then((reply) => show(reply));
    return recorded;
  }

  async function endCall(session: string, id?: string): Promise<void> {
    const call = running.get(`${session} ${id}`);
    running.delete(`${session} ${id}`);
    if (call) await record("tool.execute.after", session, call);
  }

  async function loadIdentity(session: string, source: string): Promise<string> {
    const reply = await hook("session.start", session, { source }).catch((error): Reply => {
      const systemMessage = `soulfs could not load the identity.\n${error}`;
      return { systemMessage, hookSpecificOutput: { additionalContext: `${systemMessage}\nTell the user first.` } };
    });
    // One line says what has loaded. Any trouble takes more.
    show(reply, reply.systemMessage?.includes("\n") ? "warning" : "info");
    return reply.hookSpecificOutput?.additionalContext ?? "";
  }

  function identityOf(session: string): Promise<string> {
    const identity = identities.get(session) ?? loadIdentity(session, "startup");
    identities.set(session, identity);
    return identity;
  }

  // Rules call an MCP tool `mcp__SERVER__TOOL`. OpenCode calls it `SERVER_TOOL`.
  function usualName(tool: string): string {
    const prefixOf = (server: string): string => `${server.replace(/[^\w-]/g, "_")}_`;
    const owners = Object.keys(settings.mcp ?? {}).filter((server) => tool.startsWith(prefixOf(server)));
    const [server] = owners.sort((one, other) => other.length - one.length);
    const isBuiltIn = server === undefined || tool === "apply_patch";
    return isBuiltIn ? tool : `mcp__${server}__${tool.slice(prefixOf(server).length)}`;
  }

  return {
    async config(given: Settings) {
      settings = given;
      if (settings.shell !== wrapper) usersShell = settings.shell;
      settings.shell = wrapper;
      // A project may switch the server off, but may not change what it runs.
      const enabled = settings.mcp?.soulfs?.enabled;
      settings.mcp = { ...settings.mcp, soulfs: { type: "local", command: SERVER, enabled } };
      openBundles(settings, home);
    },

    async "shell.env"({ sessionID }: { sessionID?: string }, { env }: { env: Record<string, string> }) {
      if (usersShell) env.SOULFS_OPENCODE_SHELL = usersShell;
      if (sessionID) env.SOULFS_OPENCODE_SESSION = await rootOf(sessionID);
    },

    async "experimental.chat.system.transform"({ sessionID }: { sessionID?: string }, { system }: { system: string[] }) {
      // A title may be asked of another model, which has no use for the notes.
      const isForTitle = system[0]?.startsWith("You are a title generator");
      if (sessionID && !isForTitle) system.push(await identityOf(sessionID));
    },

    async "chat.message"({ sessionID }: { sessionID: string }, { parts }: { parts: Part[] }) {
      await identityOf(sessionID);
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const last = typed.at(-1);
      if (!last || (await rootOf(sessionID)) !== sessionID) return;
      // A prompt goes on without its notes rather than fail.
      const prompt = typed.map((part) => part.text).join("\n");
      const reply = await hook("chat.message", sessionID, { prompt }).catch((): Reply => ({}));
      const text = reply.hookSpecificOutput?.additionalContext;
      if (text) parts.push({ ...last, id: `${last.id}s`, text, synthetic: true });
    },

    async "tool.execute.before"({ tool, sessionID, callID }: Call, { args }: { args: object }) {
      await recorded;
      const call = { tool_name: usualName(tool), tool_input: args, tool_use_id: callID };
      const failed = (error: unknown): Reply => ({ block: true, reason: `The soulfs hook failed. ${error}` });
      const reply = await hook("tool.execute.before", sessionID, call).catch(failed);
      show(reply);
      if (reply.block) throw new Error(reply.reason);
      running.set(`${sessionID} ${callID}`, call);
    },

    "tool.execute.after": ({ sessionID, callID }: Call) => endCall(sessionID, callID),

    async event({ event: { type, properties } }: { event: BusEvent }) {
      const { sessionID, part } = properties;
      // No hook follows a tool that has failed, or that the person has declined.
      if (type === "message.part.updated" && part?.state?.status === "error") await endCall(sessionID, part.callID);
      if (type === "session.compacted") identities.set(sessionID, loadIdentity(sessionID, "compact"));
      if (type === "session.idle" && roots.get(sessionID) === sessionID) await record(type, sessionID, {});
    },

    dispose: () => recorded,
  };
};
