// The host's HTTP API, and the pass that opens it.

/** @import { TraceEntry } from "./types.js" */

// Not a cookie: that would also be sent to every other port of this machine.
const passKey = `plughost ${location.pathname}`;

/** An error that the host answered with. */
export class Refusal extends Error {
  /** @param {{error: {code: string, message: string, plugin?: string}, trace?: TraceEntry[]}} answer */
  constructor({ error, trace }) {
    super(error.message);
    this.code = error.code;
    this.plugin = error.plugin;
    this.trace = trace;
  }
}

export const signedIn = () => sessionStorage.getItem(passKey) !== null;

/** @param {string} name */
export const pluginPath = (name) => `v1/plugins/${encodeURIComponent(name)}`;

/**
 * @param {string} method
 * @param {string} path
 * @param {{body?: unknown, token?: string | null, exact?: boolean, signal?: AbortSignal}} options
 *   With exact, the answer is read by parseExactly.
 * @returns {Promise<any>}
 */
export async function send(method, path, options = {}) {
  const { body, exact, signal, token = sessionStorage.getItem(passKey) } = options;
  const response = await fetch(path, {
    method,
    signal,
    body: JSON.stringify(body),
    headers: token ? { Authorization: `Bearer ${token}` } : {},
  });
  if (response.ok) return exact ? parseExactly(await response.text()) : response.json();
  if (response.status === 401 && token === sessionStorage.getItem(passKey)) {
    sessionStorage.removeItem(passKey);
  }
  throw new Refusal(await response.json());
}

/**
 * Reads what a view shows. It gives up on a host that hangs.
 * @param {string} path
 * @param {{exact?: boolean}} options
 */
export function get(path, options = {}) {
  return send("GET", path, { ...options, signal: AbortSignal.timeout(15_000) });
}

/**
 * Parses JSON, but keeps integers that a double would round as they were written.
 * @param {string} text
 * @returns {unknown}
 */
export function parseExactly(text) {
  const raw = Reflect.get(JSON, "rawJSON");
  /** @type {(key: string, value: unknown, context?: {source: string}) => unknown} */
  const keep = (_, value, context) =>
    context && Number.isInteger(value) && !Number.isSafeInteger(value)
      ? raw(context.source)
      : value;
  return JSON.parse(text, keep);
}

/** @param {string} code */
export async function signInWithCode(code) {
  const { token } = await send("POST", "v1/sign-in", { body: { code }, token: null });
  sessionStorage.setItem(passKey, token);
}

/** @param {string} token The admin token, which is used once and not kept. */
export async function signInWithToken(token) {
  const { code } = await send("POST", "v1/sign-in/code", { token });
  await signInWithCode(code);
}

export async function signOut() {
  try {
    await send("DELETE", "v1/sign-in");
  } finally {
    sessionStorage.removeItem(passKey);
  }
}
