// Makes fields from a JSON Schema. The host does the checking, so that there is
// one judge. What no simple control fits is edited as JSON.

/** @import { Schema } from "./types.js" */

import { parseExactly } from "./api.js";
import { h } from "./dom.js";
import { messageOf, pretty } from "./format.js";

const redacted = "[redacted]";

/**
 * @typedef {object} Field
 * @property {HTMLElement} element
 * @property {(base: any) => unknown} read Returns base with the user's edits, so that
 *   all that was left alone stays as it is. Undefined means "leave it out".
 */

/**
 * @typedef {object} Control
 * @property {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} input
 * @property {(text: string) => unknown} parse
 */

/**
 * @param {Schema | undefined} schema
 * @param {unknown} value
 * @param {string} name What to call the whole, if the schema names no parts.
 * @returns {Field}
 */
export function fieldsFor(schema, value, name) {
  return schema && hasParts(schema, value) ? group(schema, value) : leaf({}, value, name, false);
}

/**
 * @param {Schema} schema
 * @param {unknown} value
 */
function hasParts(schema, value) {
  const fits = value === undefined || value?.constructor === Object;
  return fits && !schema.writeOnly && Object.keys(schema.properties ?? {}).length > 0;
}

/**
 * @param {Schema} schema
 * @param {any} value
 * @returns {Field}
 */
function group(schema, value) {
  const parts = Object.entries(schema.properties ?? {}).map(([key, part]) => {
    if (!hasParts(part, value?.[key])) {
      return { key, ...leaf(part, value?.[key], key, schema.required?.includes(key) ?? false) };
    }
    const { element, read } = group(part, value?.[key]);
    return { key, read, element: h("fieldset", {}, h("legend", {}, key), element) };
  });
  const elements = parts.map((part) => part.element);
  return {
    element: h("div", { class: "fields" }, elements),
    read(base) {
      const edited = parts.map(({ key, read }) => [key, read(base?.[key])]);
      if (base === undefined && edited.every(([, part]) => part === undefined)) return undefined;
      return { ...base, ...Object.fromEntries(edited) };
    },
  };
}

/**
 * @param {Schema} schema
 * @param {unknown} value
 * @param {string} name
 * @param {boolean} required
 * @returns {Field}
 */
function leaf(schema, value, name, required) {
  const { input, parse } = controlFor(schema, value);
  const id = `field-${Math.random().toString(36).slice(2)}`;
  Object.assign(input, { id, name, spellcheck: false, ariaRequired: String(required) });
  input.setAttribute("aria-describedby", `${id}-help`);
  const initial = input.value;
  const removal = value === redacted ? h("input", { type: "checkbox" }) : undefined;
  return {
    element: h(
      "div",
      { class: "field" },
      h("label", { for: id }, h("code", {}, name), required && h("small", {}, " required")),
      input,
      removal && h("label", { class: "choice" }, removal, "Remove this secret"),
      h("small", { id: `${id}-help` }, help(schema)),
    ),
    read(base) {
      if (removal?.checked) return undefined;
      if (input.value === initial) return base;
      try {
        return input.value === "" ? undefined : parse(input.value);
      } catch (error) {
        const wanted = input instanceof HTMLTextAreaElement ? "JSON" : `of type ${schema.type}`;
        throw new Error(`${name} must be ${wanted}: ${messageOf(error)}`);
      }
    },
  };
}

/**
 * @param {Schema} schema
 * @param {unknown} value
 * @returns {Control}
 */
function controlFor(schema, value) {
  const types = [schema.type ?? []].flat().filter((type) => type !== "null");
  const type = types.length === 1 ? types[0] : undefined;
  const secret = schema.writeOnly || value === redacted;
  const isText = type === "string" || (secret && !type);
  const parse = isText ? String : parseExactly;
  if (secret) {
    const placeholder = value === redacted ? "Hidden. Leave it empty to keep it." : "Not set";
    const input = h("input", { type: "password", autocomplete: "new-password", placeholder });
    return { input, parse };
  }
  const choices = schema.enum ?? (type === "boolean" ? [true, false] : undefined);
  if (choices) return { input: menu(choices, value), parse: parseExactly };

  const text = value === undefined ? "" : isText ? String(value ?? "") : pretty(value);
  const lines = text.split("\n").length;
  const oneLine = lines === 1 && (isText || type === "integer" || type === "number");
  const placeholder = isText ? "" : `${type ?? "a value"}, as JSON`;
  const input = oneLine
    ? h("input", { value: text, autocomplete: "off" })
    : h("textarea", { rows: Math.min(lines + 1, 14), placeholder }, text);
  return { input, parse };
}

/**
 * @param {unknown[]} choices
 * @param {unknown} value
 */
function menu(choices, value) {
  const options = choices.map((choice) => {
    const json = JSON.stringify(choice);
    const label = typeof choice === "string" ? choice : json;
    return h("option", { value: json, selected: json === JSON.stringify(value) }, label);
  });
  return h("select", {}, h("option", { value: "" }, "(not set)"), options);
}

/** @param {Schema} schema */
function help({ description, minimum, maximum, default: fallback, writeOnly }) {
  return [
    description,
    minimum !== undefined && `At least ${minimum}.`,
    maximum !== undefined && `At most ${maximum}.`,
    fallback !== undefined && !writeOnly && `Default: ${JSON.stringify(fallback)}.`,
  ]
    .filter(Boolean)
    .join(" ");
}
