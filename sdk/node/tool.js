// Tools that describe themselves, with a Standard Schema or a JSON Schema.
"use strict";

const { CallError, toFailure } = require("./errors.js");

/** @import { Handler, Json, ToolFields } from "./index.js" */

// A shared symbol also works if a plugin brings its own copy of this package.
const FIELDS = Symbol.for("plughost.toolFields");

/**
 * @param {ToolFields & {name?: string}} fields
 * @param {Handler} handler
 * @returns {Handler}
 */
function tool(fields, handler) {
  if (typeof fields !== "object" || fields === null || typeof handler !== "function") {
    throw new TypeError("a tool is made with tool({description, parameters}, (ctx, args) => ...)");
  }
  /** @type {Handler} */
  const run = async (ctx, args = {}) => {
    const given = await parse(fields.parameters, args, "the arguments do not fit", "invalid");
    const result = await handler(ctx, given);
    if (toFailure(result)) throw result;
    return parse(fields.returns, result, 'its result does not fit its "returns"', "plugin_fault");
  };
  return Object.assign(run, { [FIELDS]: fields });
}

/**
 * Returns what tool was given, or undefined for any other value.
 * @param {Json} value
 * @returns {(ToolFields & {name?: string}) | undefined}
 */
function fieldsOf(value) {
  return typeof value === "function" ? value[FIELDS] : undefined;
}

/**
 * Gives a value to a Standard Schema, which may change it. A JSON Schema is the host's to check.
 * @param {Json} schema
 * @param {unknown} value
 * @param {string} heading
 * @param {string} code
 */
async function parse(schema, value, heading, code) {
  const validate = schema?.["~standard"]?.validate;
  if (!validate) return value;
  const outcome = await schema["~standard"].validate(value);
  if (!outcome.issues) return outcome.value;
  const problems = Array.from(outcome.issues, explain).slice(0, 20).join("; ");
  throw new CallError(`${heading}: ${problems}`, { code });
}

/** @param {Json} issue */
function explain({ path = [], message }) {
  const field = Array.from(path, (/** @type {Json} */ step) => String(step?.key ?? step)).join(".");
  return field ? `${field}: ${message}` : message;
}

/**
 * Returns a tool's entry as a manifest would have it.
 * @param {string} name
 * @param {ToolFields} fields
 */
function toEntry(name, { parameters, returns, readOnly, ...rest }) {
  /** @type {(field: string, schema: Json, side: "input" | "output") => Json} */
  const describe = (field, schema, side) => {
    try {
      return toJSONSchema(schema, side);
    } catch (error) {
      const why = error instanceof Error ? error.message : error;
      const message = `the ${field} of the tool "${name}" cannot be described: ${why}`;
      throw new CallError(message, { code: "invalid" });
    }
  };
  return {
    read_only: readOnly,
    ...rest,
    name,
    // Its JSON Schema leaves out a regex's flags, trim() and more, so by that the host would refuse too much.
    checks_arguments: "~standard" in Object(parameters) || undefined,
    parameters: describe("parameters", parameters, "input"),
    returns: describe("result", returns, "output"),
  };
}

/**
 * @param {Json} schema
 * @param {"input" | "output"} side a schema that converts values has two
 */
function toJSONSchema(schema, side) {
  const standard = schema?.["~standard"];
  if (!standard) {
    if (Object.values(schema ?? {}).some((member) => member?.["~standard"])) {
      throw new Error("put its members in one schema, such as z.object({...})");
    }
    return schema;
  }
  if (!standard.jsonSchema) {
    throw new Error(
      `this ${standard.vendor} schema cannot give a JSON Schema: use zod 4.2 or later, ArkType, ` +
        "or another that has Standard JSON Schema, such as Valibot's toStandardJsonSchema(schema)",
    );
  }
  const { $schema: _, ...described } = standard.jsonSchema[side]({ target: "draft-2020-12" });
  if (side === "input" && typeof described.type === "string" && described.type !== "object") {
    throw new Error(`arguments have names, so they need an object, and this is ${described.type}`);
  }
  return described;
}

module.exports = { fieldsOf, toEntry, tool };
