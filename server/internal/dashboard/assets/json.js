// Reads JSON without changing its numbers.

/** A number that a double would not give back as it was written. */
class ExactNumber {
  #source;

  /** @param {string} source */
  constructor(source) {
    this.#source = source;
  }

  toString() {
    return this.#source;
  }

  toJSON() {
    return Reflect.get(JSON, "rawJSON")(this.#source);
  }
}

/**
 * Parses JSON, and keeps each number as it was written. Its errors are for users.
 * @param {string} text
 * @returns {unknown}
 */
export function parseExactly(text) {
  try {
    return JSON.parse(text, keepExactNumber);
  } catch (error) {
    if (error instanceof SyntaxError) throw new Error("what is written is not valid JSON");
    throw error;
  }
}

/**
 * @param {string} _key
 * @param {unknown} value
 * @param {{source: string}} [context] Old browsers do not give it.
 */
function keepExactNumber(_key, value, context) {
  if (typeof value !== "number") return value;
  if (context) return context.source === String(value) ? value : new ExactNumber(context.source);
  if (Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  throw new Error("this browser would round a large number; use a newer one");
}
