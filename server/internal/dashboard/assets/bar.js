// The bar at the top: the views, whether the host answers, and who is signed in.

import { signedIn } from "./api.js";
import { whoIsIn } from "./caller.js";
import { h } from "./dom.js";
import { clock, count } from "./format.js";
import { currentRoute, href } from "./route.js";
import { signInButton } from "./signin.js";
import { tag } from "./ui.js";

/**
 * @param {object} state
 * @param {string[]} state.views Empty if the host shows nothing without a sign-in.
 * @param {number} state.waiting How many calls wait for an approver.
 * @param {boolean} [state.live] Whether the host answers; undefined at first.
 * @param {number} state.lastAnswerAt
 */
export function bar({ views, waiting, live, lastAnswerAt }) {
  const links = views.map((view) => {
    const link = { href: href(view), "aria-current": view === currentRoute().view && "page" };
    const number = view === "approvals" && waiting > 0 && tag(count(waiting), "warn");
    return h("a", link, view, number);
  });
  const logo = h("img", { src: "assets/icon.svg", alt: "", width: 22, height: 22 });
  const access = signedIn() ? "Live" : views.length > 0 && "Read only";
  const status = live === false ? `No answer since ${clock(lastAnswerAt)}` : live && access;
  return [
    h(
      "a",
      { class: "brand", href: href("plugins"), "aria-label": "plughost" },
      logo,
      h("span", {}, "plughost"),
    ),
    links.length > 0 && h("nav", { class: "tabs", "aria-label": "Views" }, links),
    h(
      "div",
      { class: "access" },
      status && h("span", { class: `badge ${live ? "good" : "bad"}`, role: "status" }, status),
      who(),
      signInButton(),
    ),
  ];
}

function who() {
  const { caller, role } = whoIsIn() ?? {};
  const title = `Signed in as ${caller}, with the role ${role}`;
  return (
    caller &&
    h("p", { class: "who", title }, h("strong", {}, caller), role !== caller && [" ", tag(role)])
  );
}
