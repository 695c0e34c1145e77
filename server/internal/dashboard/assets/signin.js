import { NoAnswer, signedIn, signInWithCode, signInWithToken, signOut } from "./api.js";
import { ask, closeDialog } from "./dialog.js";
import { div, h } from "./dom.js";
import { messageOf } from "./format.js";
import { refresh } from "./route.js";
import { button, toast } from "./ui.js";

const ended =
  "Your sign-in has ended: it has expired, its token was revoked, or the host has restarted.";
const unconfirmed =
  "You are signed out here, but the host was not reached. This tab has forgotten its pass. " +
  "In the host, that stays valid until it expires or the host stops.";

/** What there is to say about the last sign-out. */
let notice = "";
addEventListener("signout", (event) => {
  const { asked } = /** @type {CustomEvent} */ (event).detail;
  notice = asked ? "" : ended;
  if (asked) toast("You are signed out.");
});

/**
 * Signs in if the address is a link of `plughost ui`, and takes the code out of it.
 * @param {string} before The fragment of the view that the link has replaced, if any.
 */
export async function followSignInLink(before) {
  const code = location.hash.match(/^#code=(.+)/)?.[1];
  if (!code) return;
  history.replaceState(null, "", before.startsWith("#/") ? before : "#/");
  await signInWithCode(code).then(
    closeDialog,
    (error) => signedIn() || askToSignIn(messageOf(error)),
  );
}

const howToSignIn = () => ["Run ", h("code", {}, "plughost ui"), " and open the link it prints."];

/** @param {string} [problem] */
export function askToSignIn(problem) {
  const token = h("input", { type: "password", required: true, autocomplete: "off" });
  ask({
    title: "Sign in",
    verb: "Sign in",
    content: [
      problem && h("p", { class: "notice warn" }, problem),
      h("p", {}, howToSignIn()),
      h("label", { class: "stack tight" }, "Or paste your token", token),
    ],
    act: () => signInWithToken(token.value.trim()),
  });
}

/**
 * Is shown in place of what needs a sign-in.
 * @param {string} purpose Completes "Sign in to".
 */
export function signInPrompt(purpose) {
  return div(
    "empty stack tight locked",
    h("strong", {}, `Sign in to ${purpose}`),
    h("p", {}, howToSignIn()),
    button("Use a token", () => askToSignIn()),
  );
}

/** It is one element in both its roles, so that it keeps the focus. */
export function signInButton() {
  const [label, style, onclick] = signedIn()
    ? ["Sign out", "plain", onSignOut]
    : ["Sign in", "primary", () => askToSignIn()];
  return h("button", { type: "button", class: style, onclick }, label);
}

async function onSignOut() {
  await signOut().catch((error) => {
    if (error instanceof NoAnswer) notice = unconfirmed;
    refresh();
  });
}

/** It stays until the next sign-in. */
export function signOutNotice() {
  if (signedIn()) notice = "";
  return notice && h("p", { class: "notice warn", "data-key": "signed out" }, notice);
}
