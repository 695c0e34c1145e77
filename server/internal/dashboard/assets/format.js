// Numbers and times, as people read them.

const numbers = new Intl.NumberFormat("en");
const clocks = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const days = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });

/** @param {number} n */
export const count = (n) => numbers.format(n);

/**
 * @param {number} n
 * @param {string} noun
 */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} fraction */
export const percent = (fraction) => `${Number((100 * fraction).toPrecision(2))}%`;

/**
 * Names a few, and counts the rest.
 * @param {string[]} names
 */
export const some = (names) =>
  names.length > 4
    ? `${names.slice(0, 3).join(", ")} and ${count(names.length - 3)} more`
    : names.join(", ");

/** @param {number} ms */
export function duration(ms) {
  const [amount, unit] = ms < 1000 ? [ms, "ms"] : [ms / 1000, "s"];
  return `${amount < 10 ? Number(amount.toPrecision(2)) : Math.round(amount)} ${unit}`;
}

/** @param {string | number} time */
export const clock = (time) => clocks.format(new Date(time));

/** @param {string | number} time */
export const day = (time) => days.format(new Date(time));

/** @param {string} time */
export const dateTime = (time) => `${day(time)}, ${clock(time)}`;

/**
 * The time, with its day unless that is today.
 * @param {string} time
 */
export const moment = (time) => (day(time) === day(Date.now()) ? clock(time) : dateTime(time));

/**
 * A length of time, roughly.
 * @param {number} ms
 */
export function span(ms) {
  const units = Object.entries({ d: 864e5, h: 36e5, min: 6e4, s: 1e3 });
  const [unit, length] =
    units.find(([, length]) => ms >= 2 * length || (ms && ms % length === 0)) ?? units[3];
  return `${Math.round(ms / length)} ${unit}`;
}

/** @param {string} digest */
export const short = (digest) => digest.slice(0, 8);

/**
 * Shortens the paths in a plugin's error, so that the part that matters shows.
 * @param {string} text
 * @param {{dir?: string}} [plugin]
 */
export const relative = (text, plugin) =>
  plugin?.dir ? text.replaceAll(`${plugin.dir}/`, "") : text;

/** @param {unknown} value */
export const pretty = (value) => JSON.stringify(value, null, 2);

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
