import { signedIn, signInWithCode, signInWithToken, signOut } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { messageOf } from "./format.js";
import { button, toast } from "./parts.js";
import { refresh } from "./route.js";

/** Signs in if the address is a link of `plughost ui`, and takes the code out of it. */
export async function followSignInLink() {
  const code = location.hash.match(/^#code=(.+)/)?.[1];
  if (!code) return;
  history.replaceState(null, "", "#/");
  await signInWithCode(code).catch((error) => signedIn() || askToSignIn(messageOf(error)));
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
      h("label", { class: "stack tight" }, "Or paste the admin token", token),
    ],
    act: () => signInWithToken(token.value.trim()),
  });
}

/**
 * Stands in for what may not be read without signing in.
 * @param {string} purpose Completes "Sign in to".
 */
export function locked(purpose) {
  return h(
    "div",
    { class: "empty stack tight locked" },
    h("strong", {}, `Sign in to ${purpose}`),
    h("p", {}, howToSignIn()),
    button("Use a token", () => askToSignIn()),
  );
}

export function signInButton() {
  if (!signedIn()) return button("Sign in", () => askToSignIn(), "primary");
  const leave = () => signOut().catch((error) => toast(messageOf(error)));
  return button("Sign out", () => leave().then(refresh), "plain");
}
