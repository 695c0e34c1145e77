// The host's HTTP API, and the pass that opens it.

/** @import { TraceEntry } from "./types.js" */

import { pretty } from "./format.js";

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

/** The host is gone, or something else answered in its place. */
export class NoAnswer extends Error {
  message = "The host did not answer.";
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
  const request = new Request(path, {
    method,
    signal,
    body: body === undefined ? undefined : `${pretty(body)}\n`, // a config is saved as it is sent
    headers: token ? { Authorization: `Bearer ${token}` } : {},
  });
  const { status, answer } = await exchange(request, exact ? parseExactly : JSON.parse);
  if (status === 200) return answer;
  if (status === 401 && token === sessionStorage.getItem(passKey))
    sessionStorage.removeItem(passKey);
  throw answer?.error ? new Refusal(answer) : new NoAnswer();
}

/**
 * @param {Request} request
 * @param {(text: string) => any} parse
 */
async function exchange(request, parse) {
  try {
    const response = await fetch(request);
    return { status: response.status, answer: parse(await response.text()) };
  } catch {
    throw new NoAnswer();
  }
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
