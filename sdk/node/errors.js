// The ways in which a handler can end, other than with a result.
"use strict";

/** @import * as api from "./index.js" */

/**
 * @typedef {object} Failure A JSON-RPC error.
 * @property {number} code
 * @property {string} message
 * @property {api.Json} data
 */

// Unlike instanceof, a shared symbol also works if a plugin brings its own copy of this package.
const TO_FAILURE = Symbol.for("plughost.toFailure");

/** @type {(message: string, data?: object) => Failure} */
const failure = (message, data = {}) => ({ code: -32000, message, data });

/** @implements {api.CallError} */
class CallError extends Error {
  /**
   * @param {string} [message]
   * @param {{code?: string, plugin?: string}} [options]
   */
  constructor(message, { code = "plugin_fault", plugin } = {}) {
    super(message || code.replaceAll("_", " "));
    this.name = new.target.name;
    this.code = code;
    this.plugin = plugin;
  }

  [TO_FAILURE]() {
    return failure(this.message, { code: this.code, plugin: this.plugin });
  }
}

class Deny extends CallError {
  /** @param {string} [message] */
  constructor(message) {
    super(message, { code: "denied" });
  }
}

class ToolError extends CallError {
  /** @param {string} [message] */
  constructor(message) {
    super(message, { code: "tool_error" });
  }
}

/** @implements {api.Answer} */
class Answer {
  /** @param {unknown} value */
  constructor(value) {
    this.value = value;
  }

  [TO_FAILURE]() {
    return failure("an answer was given", { answer: this.value ?? null });
  }
}

/** @implements {api.Retry} */
class Retry {
  /** @param {api.RetryChanges} [changes] */
  constructor(changes = {}) {
    this.changes = changes;
  }

  [TO_FAILURE]() {
    return failure("a retry was requested", { retry: this.changes });
  }
}

/**
 * Returns the JSON-RPC error for one of the classes above, and undefined for any other value.
 * @param {api.Json} value
 * @returns {Failure | undefined}
 */
function toFailure(value) {
  return value?.[TO_FAILURE]?.();
}

/**
 * Makes the exception for a JSON-RPC error from the host.
 * @param {Failure} failure
 */
function fromFailure({ message, data: { code, plugin } }) {
  const Kind = code === "denied" ? Deny : code === "tool_error" ? ToolError : CallError;
  return Object.assign(new Kind(message), { code, plugin });
}

module.exports = { Answer, CallError, Deny, Retry, ToolError, toFailure, failure, fromFailure };
