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
