// Calling the server, and keeping the secret that signs this browser in.

const PULSE_PATIENCE_MS = 20_000;

/** A named error from the server, or the lack of any answer. */
export class Failure extends Error {
  /** @param {Trouble} trouble */
  constructor(trouble) {
    super(trouble.message);
    this.trouble = trouble;
  }
}

/** @param {unknown} error */
export function troubleOf(error) {
  return error instanceof Failure ? error.trouble : { code: "error", message: String(error), hint: "reload the page" };
}

/** Storage can be switched off or full, and then a value lasts only as long as the page. */
class Kept {
  /** Those that could not be stored. @type {Map<string, string | null>} */
  #values = new Map();
  #where;

  /** @param {"localStorage" | "sessionStorage"} where */
  constructor(where) {
    this.#where = where;
  }

  /** @param {string} name */
  get(name) {
    try {
      return this.#values.has(name) ? (this.#values.get(name) ?? null) : window[this.#where].getItem(`soulfs ${name}`);
    } catch {
      return null;
    }
  }

  /** @param {string} name @param {string | null} value */
  set(name, value) {
    this.#values.delete(name);
    try {
      window[this.#where].removeItem(`soulfs ${name}`);
      if (value !== null) window[this.#where].setItem(`soulfs ${name}`, value);
    } catch {
      this.#values.set(name, value);
    }
  }
}

// No cookie: a browser would send it to every other port of this host. A link's key dies with its server, so all tabs
// may share it. A token outlives the server, and is kept only for this tab.
export const inTab = new Kept("sessionStorage");
const inBrowser = new Kept("localStorage");

export const signals = {
  /** @type {(trouble: Trouble) => void} */
  signedOut: () => {},
  /** Another tab has used a link. @type {() => void} */
  signedInElsewhere: () => {},
  /** @type {(notice: string) => void} */
  offline: () => {},
};

addEventListener("storage", (event) => event.storageArea === localStorage && event.newValue && signals.signedInElsewhere());

const ownSecret = () => inTab.get("token") ?? inBrowser.get("key") ?? "";
export const hasToken = () => inTab.get("token") !== null;
export const forgetToken = () => inTab.set("token", null);

/**
 * @template {keyof Answers} Name
 * @param {Name} name
 * @param {object} fields
 * @param {string} secret
 * @returns {Promise<Answer<Name>>}
 */
async function send(name, fields, secret) {
  const headers = { authorization: `Bearer ${encodeURIComponent(secret)}`, "content-type": "application/json" };
  // Only the poll is sure to be quick, and it is what tells of a server that hangs.
  const signal = name === "pulse" ? AbortSignal.timeout(PULSE_PATIENCE_MS) : null;
  let answer;
  try {
    answer = await (await fetch(`console/api/${name}`, { method: "POST", headers, body: JSON.stringify(fields), signal })).json();
  } catch {
    // What this tab keeps belongs to its port.
    const isLocal = secret === inBrowser.get("key");
    const hint = isLocal ? `if it has stopped, run \`soulfs console --port ${location.port}\`, and this tab goes on` : "check that it is still running";
    throw new Failure({ code: "unreachable", message: "the server did not answer", hint });
  }
  if (answer.error) throw new Failure(answer.error);
  if (answer.offline) signals.offline(answer.offline);
  return answer;
}

/**
 * @template {keyof Answers} Name
 * @param {Name} name
 */
export async function call(name, fields = {}) {
  const secret = ownSecret();
  try {
    return await send(name, fields, secret);
  } catch (error) {
    if (error instanceof Failure && error.trouble.sign_in && secret === ownSecret()) signals.signedOut(error.trouble);
    throw error;
  }
}

/** @param {string} pass */
export async function signInWithPass(pass) {
  inBrowser.set("key", (await send("sign-in", {}, pass)).key);
}

/** @param {string} token */
export async function signInWithToken(token) {
  await send("overview", {}, token);
  inTab.set("token", token);
}
