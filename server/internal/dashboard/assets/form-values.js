// JSON values, and the changes between them.

/** @typedef {{path: string[], value: unknown}} Change Without a value it removes one. */

export const redacted = "[redacted]";

/**
 * @param {unknown} value
 * @returns {value is Record<string, unknown>}
 */
export const isObject = (value) =>
  Boolean(value) && Object.getPrototypeOf(value) === Object.prototype;

/**
 * @param {any} value
 * @param {string[]} path
 * @returns {unknown}
 */
export function at(value, [key, ...rest]) {
  if (key === undefined) return value;
  const holds = (isObject(value) || Array.isArray(value)) && Object.hasOwn(value, key);
  return holds ? at(Reflect.get(value, key), rest) : undefined;
}

/**
 * @param {unknown} before
 * @param {unknown} after
 * @param {string[]} path
 * @returns {Change[]}
 */
export function changesBetween(before, after, path = []) {
  if (isObject(before) && isObject(after)) {
    const keys = Object.keys({ ...before, ...after });
    return keys.flatMap((key) =>
      changesBetween(at(before, [key]), at(after, [key]), [...path, key]),
    );
  }
  const alike =
    Array.isArray(before) && Array.isArray(after)
      ? before.length === after.length && before.every((item, i) => same(item, after[i]))
      : JSON.stringify(before) === JSON.stringify(after);
  return alike ? [] : [{ path, value: after }];
}

/**
 * @param {unknown} a
 * @param {unknown} b
 * @returns {boolean}
 */
export const same = (a, b) => changesBetween(a, b).length === 0;

/**
 * @param {unknown} base
 * @param {Change} change
 * @returns {unknown} a copy of base with the change made
 */
export function changed(base, { path: [key, ...path], value }) {
  if (key === undefined) return value;
  return { ...Object(base), [key]: changed(at(base, [key]), { path, value }) };
}

/**
 * Merges two edits of a list, if all that the other did was to add items.
 * @param {unknown} base
 * @param {unknown} theirs
 * @param {unknown} mine
 * @returns {unknown[] | undefined}
 */
export function withAdditions(base, theirs, mine) {
  if (!Array.isArray(base) || !Array.isArray(theirs) || !Array.isArray(mine)) return undefined;
  const merged = [...mine];
  let kept = 0;
  for (const [i, item] of theirs.entries()) {
    if (kept < base.length && same(item, base[kept])) kept++;
    // An item that equals one of mine except for its secrets may come from a save whose answer was lost.
    else if (mine.some((own) => changesBetween(own, item).every(isHidden))) return undefined;
    else merged.splice(kept === base.length ? merged.length : i, 0, item);
  }
  return kept === base.length ? merged : undefined;
}

/** @param {Change} change */
const isHidden = ({ value }) => value === redacted;
