// The address, which is all in the fragment: #/VIEW/PART?QUERY.

/** Asks for the page to be drawn again, with fresh data. */
export const refresh = () => dispatchEvent(new Event("refresh"));

export function currentRoute() {
  const [address, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  const [view, ...path] = address.split("/").map(decoded);
  return { view: view || "plugins", path, query: new URLSearchParams(query.join("?")) };
}

/** @param {string} part */
function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

/** @param {string[]} parts */
export const href = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;

/**
 * Returns the present address with another query. An empty value removes its key.
 * A list begins at its first page again, unless the changes name one.
 * @param {Record<string, string>} changes
 */
export function hrefWith(changes) {
  const { view, path, query } = currentRoute();
  for (const [key, value] of Object.entries({ show: "", before: "", ...changes })) {
    if (value) query.set(key, value);
    else query.delete(key);
  }
  return href(view, ...path) + (query.size ? `?${query}` : "");
}

/**
 * Changes the query without adding to the history.
 * @param {Record<string, string>} changes
 */
export function setQuery(changes) {
  history.replaceState(null, "", hrefWith(changes));
  refresh();
}
