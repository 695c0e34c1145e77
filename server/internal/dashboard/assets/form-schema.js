// Reads from a JSON Schema what a form needs to know of one value.

/** @import { Schema } from "./types.js" */

import { at } from "./form-values.js";

/**
 * @typedef {Schema & {types: string[], nullable: boolean, refs: string[]}} Shape
 *   A schema with its references followed. Its types do not include "null".
 */

/**
 * Follows `$ref` within root and `allOf`, and joins the branches of `anyOf` and
 * `oneOf` where one control can offer them all.
 * @param {any} schema
 * @param {unknown} root
 * @param {string[]} refs Those that led here, which are not followed again.
 * @returns {Shape}
 */
export function shapeOf(schema, root, refs = []) {
  const { $ref, allOf = [], anyOf, oneOf, ...own } = Object(schema);
  const types = [own.type ?? []].flat();
  /** @type {Shape} */
  const shape = {
    ...own,
    ...("const" in own && { enum: [own.const] }),
    types: types.filter((type) => type !== "null"),
    nullable: types.includes("null"),
    refs,
  };
  /** @param {unknown} part */
  const shapeOfPart = (part) => shapeOf(part, root, refs);
  const parts = allOf.map(shapeOfPart);
  if (/^#(\/|$)/.test($ref) && !refs.includes($ref)) {
    parts.push(shapeOf(at(root, pathOf($ref)), root, [...refs, $ref]));
  }
  const branches = anyOf ?? oneOf;
  if (branches) parts.push(mergeAnyOf(branches.map(shapeOfPart)));
  return parts.reduce(mergeAllOf, shape);
}

/** @param {string} ref */
function pathOf(ref) {
  const keys = decodeURIComponent(ref).split("/").slice(1);
  return keys.map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
}

/**
 * @param {Shape} shape
 * @param {Shape} part
 * @returns {Shape}
 */
function mergeAllOf(shape, part) {
  return {
    ...part,
    ...shape,
    types: shape.types.length ? shape.types : part.types,
    nullable: shape.nullable || part.nullable,
    writeOnly: shape.writeOnly || part.writeOnly,
    properties: { ...part.properties, ...shape.properties },
    required: [shape.required, part.required].filter(Array.isArray).flat(),
    refs: [...new Set([...shape.refs, ...part.refs])],
  };
}

/**
 * @param {Shape[]} branches
 * @returns {Shape}
 */
function mergeAnyOf(branches) {
  const others = branches.filter((branch) => !branch.nullable || branch.types.length > 0);
  const common = {
    nullable: branches.some((branch) => branch.nullable),
    writeOnly: branches.some((branch) => branch.writeOnly),
  };
  if (others.length === 1) return { ...others[0], ...common };
  const typed = others.every((branch) => branch.types.length > 0);
  return {
    ...common,
    ...(others.every((branch) => branch.enum) && { enum: others.flatMap((b) => b.enum ?? []) }),
    types: typed ? [...new Set(others.flatMap((branch) => branch.types))] : [],
    refs: [],
  };
}
