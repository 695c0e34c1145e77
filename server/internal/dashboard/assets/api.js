// The host's HTTP API, and the pass: the short-lived token that a sign-in gives this tab.

/** @import { Confirmation, TraceEntry } from "./types.js" */

import { pretty } from "./format.js";
import { parseExactly } from "./json.js";

// Not a cookie: that would also be sent to every other port of this machine.
const passKey = `plughost ${location.pathname}`;

/** An error that the host answered with. */
export class Refusal extends Error {
  /**
   * @param {object} answer
   * @param {{code: string, message: string, plugin?: string}} answer.error
   * @param {TraceEntry[]} [answer.trace]
   * @param {Confirmation} [answer.confirmation]
   * @param {{id: string, expires: string}} [answer.approval]
   */
  constructor({ error, trace, confirmation, approval }) {
    super(error.message);
    this.code = error.code;
    this.plugin = error.plugin;
    this.trace = trace;
    this.confirmation = confirmation;
    this.approval = approval;
  }
}

/** The host is gone, or something else answered in its place. */
export class NoAnswer extends Error {
  /** @param {string} method */
  constructor(method) {
    const warning = ", so the outcome is unknown. It may have done what you asked";
    super(`The host did not answer${method === "GET" ? "" : warning}.`);
  }
}

export const currentPass = () => sessionStorage.getItem(passKey);

export const signedIn = () => currentPass() !== null;

/** @param {string} name */
export const pluginPath = (name) => `v1/plugins/${encodeURIComponent(name)}`;

/**
 * @typedef {object} Options
 * @property {unknown} [body]
 * @property {Record<string, string>} [headers]
 * @property {string | null} [token] In place of the pass.
 * @property {AbortSignal} [signal]
 */

/**
 * Makes a request, and throws unless it succeeds.
 * @param {string} method
 * @param {string} path
 * @param {Options} options
 * @returns {Promise<{answer: any, headers: Headers}>}
 */
export async function exchange(method, path, options = {}) {
  const { body, signal, token = currentPass() } = options;
  const request = new Request(path, {
    method,
    signal,
    body: body === undefined ? undefined : `${pretty(body)}\n`,
    headers: { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) },
  });
  const lost = () => Promise.reject(new NoAnswer(method));
  const response = await fetch(request).catch(lost);
  const { status, headers } = response;
  if (!headers.get("Content-Type")?.startsWith("application/json")) return lost();
  /** @type {any} */
  const answer = parseExactly(await response.text().catch(lost));
  if (status === 200) return { answer, headers };
  if (status === 401 && token && token === currentPass()) forgetPass({ asked: false });
  throw answer?.error?.code ? new Refusal(answer) : new NoAnswer(method);
}

/**
 * Makes a request, and returns its answer.
 * @param {string} method
 * @param {string} path
 * @param {Options} [options]
 */
export const send = async (method, path, options) => (await exchange(method, path, options)).answer;

/**
 * Reads what a view shows. It gives up on a host that hangs.
 * @param {string} path
 */
export const getWithHeaders = (path) =>
  exchange("GET", path, { signal: AbortSignal.timeout(15_000) });

/** @param {string} path */
export const get = async (path) => (await getWithHeaders(path)).answer;

/** @param {string} code */
export async function signInWithCode(code) {
  const { token } = await send("POST", "v1/sign-in", { body: { code }, token: null });
  sessionStorage.setItem(passKey, token);
}

/** @param {string} token It is used once and not kept. */
export async function signInWithToken(token) {
  if (/[^ -~]/.test(token)) {
    throw new Error("The token has a character that a browser cannot send. Copy it again.");
  }
  const { code } = await send("POST", "v1/sign-in/code", { token }).catch(async (error) => {
    const { caller, role } = await send("GET", "v1/caller", { token }).catch(() => ({}));
    if (role !== "caller") throw error;
    const remedy = "To sign in, use one with the role viewer, approver or admin.";
    throw new Error(
      `This is the token of ${caller}, whose role caller can only call tools. ${remedy}`,
    );
  });
  await signInWithCode(code);
}

/** Forgets the pass at once, and then has the host end it. */
export async function signOut() {
  const token = currentPass();
  forgetPass({ asked: true });
  await send("DELETE", "v1/sign-in", { token, signal: AbortSignal.timeout(3000) });
}

/**
 * On the event "signout", each module drops what needed the pass.
 * @param {{asked: boolean}} detail Whether the user asked for it.
 */
function forgetPass(detail) {
  sessionStorage.removeItem(passKey);
  dispatchEvent(new CustomEvent("signout", { detail }));
}
