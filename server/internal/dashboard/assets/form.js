// Makes fields from a JSON Schema. The host does the checking, so that its
// rules are in one place. What no simple control fits is edited as JSON.

/** @import { Shape } from "./form-schema.js" */
/** @import { Change } from "./form-values.js" */
/** @import { Schema } from "./types.js" */

import { div, h } from "./dom.js";
import { shapeOf } from "./form-schema.js";
import { at, changed, changesBetween, isObject, redacted, same } from "./form-values.js";
import { pretty } from "./format.js";
import { parseExactly } from "./json.js";

/** Deeper objects are edited as JSON, as references can multiply the fields. */
const maxDepth = 4;

/**
 * @typedef {object} Field
 * @property {HTMLElement} element
 * @property {() => Change[]} changes What the user has changed, and nothing else.
 *
 * @typedef {{shape: Shape, value: unknown, path: string[], name: string, required: boolean}} FieldSpec
 *
 * @typedef {object} Control
 * @property {HTMLSelectElement | HTMLTextAreaElement} input
 * @property {(text: string) => unknown} parse
 * @property {[label: string, value: unknown][]} blanks What an empty input may stand for.
 */

/**
 * @param {Schema | undefined} schema
 * @param {unknown} value
 * @param {string} name What to call the whole, if the schema names no parts.
 * @returns {Field & {read: (base: unknown) => unknown}} read gives base with the changes.
 */
export function fieldsFor(schema, value, name) {
  const spec = { shape: shapeOf(schema, schema), value, path: [], name, required: false };
  const field = hasParts(spec) ? members(spec, schema) : leaf(spec);
  return { ...field, read: (base) => field.changes().reduce(changed, base) };
}

/** @param {FieldSpec} spec */
function hasParts({ shape, value, path }) {
  const fits = value === undefined || value === null || isObject(value);
  const named = Object.keys(shape.properties ?? {}).length > 0;
  return fits && named && !shape.writeOnly && path.length < maxDepth;
}

/**
 * @param {FieldSpec} spec
 * @param {unknown} root
 * @returns {Field}
 */
function members({ shape, value, path }, root) {
  const fields = Object.entries(shape.properties ?? {}).map(([name, schema]) => {
    const spec = {
      shape: shapeOf(schema, root, shape.refs),
      value: at(value, [name]),
      path: [...path, name],
      name,
      required: shape.required?.includes(name) ?? false,
    };
    return hasParts(spec) ? group(spec, root) : leaf(spec);
  });
  const elements = fields.map((field) => field.element);
  return {
    element: div("fields", elements),
    changes: () => fields.flatMap((field) => field.changes()),
  };
}

/**
 * An object inside another, which may also be absent, empty or null.
 * @param {FieldSpec} spec
 * @param {unknown} root
 * @returns {Field}
 */
function group(spec, root) {
  const { shape, value, path, name } = spec;
  const inner = members(spec, root);
  const object = isObject(value) ? value : {};
  const presence = chooser(`${name} is`, [["set", object], ...emptyChoices(spec)], value);
  inner.element.addEventListener("input", () => presence.choose(0));
  const note = shape.description && h("small", {}, shape.description);
  return {
    element: h("fieldset", {}, h("legend", {}, name), note, presence.element, inner.element),
    changes() {
      const own = presence.value() === value ? [] : [{ path, value: presence.value() }];
      if (presence.value() !== object) return own;
      const edits = inner.changes();
      return value === undefined && edits.length > 0 ? edits : [...own, ...edits];
    },
  };
}

/** @param {FieldSpec} spec */
function emptyChoices({ shape, value }) {
  /** @type {[string, unknown][]} */
  const choices = [["not set", undefined]];
  if (shape.nullable || value === null) choices.push(["null", null]);
  return choices;
}

/**
 * A small menu of values, at first on the given one, or else on "not set".
 * @param {string} label
 * @param {[string, unknown][]} choices
 * @param {unknown} value
 */
function chooser(label, choices, value) {
  const options = choices.map(([text]) => h("option", {}, text));
  const select = h("select", {}, options);
  /** @param {number} index */
  const choose = (index) => Reflect.set(select, "selectedIndex", index);
  const indexes = [value, undefined].map((wanted) => choices.findIndex(([, v]) => v === wanted));
  choose(indexes.find((index) => index >= 0) ?? 0);
  return {
    element: h("label", { class: "choice" }, h("small", {}, label), select),
    choose,
    value: () => choices[select.selectedIndex][1],
  };
}

/**
 * @param {FieldSpec} spec
 * @returns {Field}
 */
function leaf(spec) {
  const { shape, value, path, name, required } = spec;
  const { input, parse, blanks } = controlFor(spec);
  const id = `field-${Math.random().toString(36).slice(2)}`;
  Object.assign(input, { id, name, spellcheck: false, ariaRequired: String(required) });
  input.setAttribute("aria-describedby", `${id}-help`);
  const initial = input.value;
  const blank = chooser(`Left empty, ${name} is`, blanks, value);
  const blankMenu = h("div", {}, blank.element);
  const updateBlankMenu = () => {
    blankMenu.hidden = blanks.length < 2 || path.length === 0 || input.value !== "";
  };
  input.addEventListener("input", updateBlankMenu);
  updateBlankMenu();

  const entered = () => {
    if (input.value === "") return path.length > 0 ? blank.value() : value && {};
    return input.value === initial ? value : parse(input.value);
  };
  return {
    element: div(
      "field",
      h("label", { for: id }, h("code", {}, name), required && h("small", {}, " required")),
      input,
      blankMenu,
      h("small", { id: `${id}-help` }, help(shape)),
    ),
    changes: () => changesBetween(value, entered(), path),
  };
}

/**
 * @param {FieldSpec} spec
 * @returns {Control}
 */
function controlFor(spec) {
  const { shape, value, name } = spec;
  const type = shape.types.length === 1 ? shape.types[0] : undefined;
  const hidden = value === redacted;
  const secret = hidden || shape.writeOnly;
  const choices = shape.enum ?? (type === "boolean" ? [true, false] : undefined);
  if (choices && !secret) {
    const input = menu(shape.nullable ? [...choices, null] : choices, value);
    return { input, parse: parseExactly, blanks: [["not set", undefined]] };
  }

  const isText = type === "string" || (secret && !type);
  const oneLine = isText || secret || type === "integer" || type === "number";
  const blanks = emptyChoices(spec);
  if (isText) blanks.push(["an empty text", ""]);
  if (hidden) blanks.unshift(["kept as it is", redacted]);
  const given = !blanks.some(([, blank]) => blank === value);
  const text = !given ? "" : isText ? String(value) : pretty(value);
  const input = textBox(text, Boolean(oneLine));
  input.classList.toggle("secret", Boolean(secret));
  input.placeholder = hidden ? "Hidden" : isText ? "" : `${type ?? "a value"}, as JSON`;

  /** @param {string} typed */
  const parse = (typed) => {
    // A text box gives every line break as "\n".
    if (isText) return text.includes("\r\n") ? typed.replaceAll("\n", "\r\n") : typed;
    try {
      return parseExactly(typed);
    } catch {
      const json = "JSON: names and texts in double quotes, commas between values, no comments";
      throw new Error(`${name} must be ${oneLine ? `of type ${type}` : json}.`);
    }
  };
  return { input, parse, blanks };
}

/**
 * Never an input element, which turns the line breaks of a pasted key into spaces.
 * @param {string} text
 * @param {boolean} oneLine It is so at first, and while it is, Enter submits.
 */
function textBox(text, oneLine) {
  const box = h("textarea", { autocomplete: "off", autocapitalize: "off" }, text);
  const fit = () => {
    box.rows = Math.min(box.value.split("\n").length + (oneLine ? 0 : 1), 14);
  };
  box.addEventListener("input", fit);
  fit();
  box.addEventListener("keypress", (event) => {
    if (event.key !== "Enter" || event.shiftKey || box.rows > 1) return;
    event.preventDefault();
    box.form?.requestSubmit();
  });
  return box;
}

/**
 * @param {unknown[]} choices
 * @param {unknown} value
 */
function menu(choices, value) {
  const all = value === undefined ? choices : [...choices, value];
  const distinct = new Map(all.map((choice) => [JSON.stringify(choice), choice]));
  const options = [...distinct].map(([json, choice]) => {
    const label = typeof choice === "string" && choice ? choice : json;
    return h("option", { value: json, selected: same(choice, value) }, label);
  });
  return h("select", {}, h("option", { value: "" }, "(not set)"), options);
}

/** @param {Shape} shape */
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
