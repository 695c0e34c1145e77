/** @import { Child } from "./dom.js" */

import { NoAnswer } from "./api.js";
import { div, h, patch } from "./dom.js";
import { messageOf } from "./format.js";
import { refresh } from "./route.js";
import { button, failure, submitting, toast } from "./ui.js";

/**
 * Asks before doing something, in place of any earlier question. If that fails,
 * the dialog stays and says why.
 * @param {object} question
 * @param {string} question.title
 * @param {Child} question.content
 * @param {string} question.verb The label of the button that goes ahead.
 * @param {() => Promise<string | void>} question.act Returns what to announce.
 * @param {() => void} [question.closed] Is called however the dialog ends.
 */
export function ask({ title, content, verb, act, closed }) {
  closeDialog();
  const outcome = h("div");
  const onsubmit = submitting(async () => {
    patch(outcome);
    try {
      const message = await act();
      dialog.close();
      if (message) toast(message);
    } catch (error) {
      const problem = error instanceof NoAnswer ? `${verb} got no answer` : `${verb} failed`;
      patch(outcome, failure(problem, messageOf(error)));
      if (!dialog.open) toast(`${problem}: ${messageOf(error)}`);
    }
    refresh();
  });
  const buttons = [button("Close", () => dialog.close()), h("button", { class: "primary" }, verb)];
  const parts = [h("h2", {}, title), content, outcome, div("controls end", buttons)];
  const form = h("form", { class: "stack", onsubmit }, parts);
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { "aria-label": title }, form);
  dialog.onclose = () => {
    dialog.remove();
    closed?.();
  };
  document.body.append(dialog);
  dialog.showModal();
}

export function closeDialog() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}
