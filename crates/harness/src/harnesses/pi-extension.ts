// Written by `soulfs connect pi`, which replaces this file; `soulfs disconnect pi` removes it.
import { spawn } from "node:child_process";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";

const HOOK: string[] = [];

interface Reply {
  hookSpecificOutput?: { additionalContext: string };
  systemMessage?: string;
  block?: boolean;
  ask?: boolean;
  reason?: string;
}

// Rejects unless the hook ends well.
async function hook(event: object, ctx: ExtensionContext): Promise<Reply> {
  const payload = { ...event, cwd: ctx.cwd, session_id: ctx.sessionManager.getSessionId(), has_ui: ctx.hasUI };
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

function show({ systemMessage }: Reply, ctx: ExtensionContext, level: "info" | "warning" = "warning"): void {
  if (systemMessage && ctx.hasUI) ctx.ui.notify(systemMessage, level);
  else if (systemMessage) console.error(systemMessage);
}

// Tells the project's history what has happened. A failure stops nothing.
async function record(event: object, ctx: ExtensionContext): Promise<undefined> {
  const failed = (error: unknown): Reply => ({ systemMessage: `soulfs may not be able to undo this: ${error}` });
  show(await hook(event, ctx).catch(failed), ctx);
  return undefined;
}

export default function soulfs(pi: ExtensionAPI) {
  let identity = "";

  async function loadIdentity(source: string, ctx: ExtensionContext) {
    const reply = await hook({ type: "session_start", source }, ctx).catch((error): Reply => {
      const systemMessage = `soulfs could not load the identity.\n${error}`;
      return { systemMessage, hookSpecificOutput: { additionalContext: `${systemMessage}\nTell the user first.` } };
    });
    identity = reply.hookSpecificOutput?.additionalContext ?? "";
    // One line says what has loaded. Any trouble takes more.
    show(reply, ctx, reply.systemMessage?.includes("\n") ? "warning" : "info");
  }

  pi.on("session_start", (_, ctx) => loadIdentity("startup", ctx));
  pi.on("session_compact", (_, ctx) => loadIdentity("compact", ctx));
  pi.on("before_agent_start", async (event, ctx) => {
    const { type, systemPrompt } = event;
    // A run that an extension has started has no prompt.
    const prompt = "prompt" in event ? event.prompt : undefined;
    // A prompt goes on without its notes rather than fail.
    const reply = await hook({ type, prompt }, ctx).catch((): Reply => ({}));
    const content = reply.hookSpecificOutput?.additionalContext;
    const message = content ? { customType: "soulfs-recall", content, display: false } : undefined;
    return { systemPrompt: `${systemPrompt}\n\n${identity}`, message };
  });

  pi.on("tool_call", async (event, ctx) => {
    const failed = (error: unknown): Reply => ({ block: true, reason: `The soulfs hook failed. ${error}` });
    const reply = await hook(event, ctx).catch(failed);
    show(reply, ctx);
    const { block, ask, reason = "" } = reply;
    if (!block) return undefined;
    if (!ask) return { block, reason };
    const call = JSON.stringify(event.input).slice(0, 2000);
    const isAllowed = await ctx.ui.confirm(`Allow ${event.toolName}?`, `${call}\n\n${reason}`);
    if (isAllowed) return undefined;
    await record({ type: "tool_declined", tool_calls: [{ tool_use_id: event.toolCallId }] }, ctx);
    return { block, reason: `The user declined. ${reason}` };
  });
  pi.on("tool_result", ({ type, toolName, toolCallId, input }, ctx) => record({ type, toolName, toolCallId, input }, ctx));
  pi.on("agent_end", ({ type }, ctx) => record({ type }, ctx));
}
