// Who is signed in, and which controls they can use. The host does the enforcing.

import { currentPass, get, signedIn } from "./api.js";

/** @type {{pass: string, caller: string, role: string} | undefined} */
let known;

/** Asks once for each pass, since a change of role ends it. */
export async function readCaller() {
  const pass = currentPass();
  if (pass && !whoIsIn()) known = { ...(await get("v1/caller")), pass };
}

export const whoIsIn = () => (known?.pass === currentPass() ? known : undefined);

export const isAdmin = () => whoIsIn()?.role === "admin";

export const mayApprove = () => isAdmin() || whoIsIn()?.role === "approver";

/** Before a sign-in the role is open, so an action is offered, and leads to the sign-in. */
export const offersActions = () => isAdmin() || !signedIn();
