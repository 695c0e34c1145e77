/**
 * The SDK for plughost plugins written in JavaScript.
 *
 * A tool is an export that `tool` has made. A hook, or a tool that the manifest describes, is the
 * exported function of its name, in snake_case or camelCase. Each takes a Context and the
 * arguments or payload, and may be async. All calls share one thread, so a handler should await
 * slow work rather than block on it.
 */

// From version 6 on, tsc loads Node's types only if asked to.
// @ts-ignore they need not be installed
/// <reference types="node" />

/** A JSON value whose shape the plugin's author knows. */
// biome-ignore lint/suspicious/noExplicitAny: a schema checks these values, not the compiler
export type Json = any;

/** A tool, hook, model, skill or slot. A hook returns nothing to leave its payload unchanged. */
export type Handler<Input = Json> = (ctx: Context, input: Input) => unknown;

/** What a handler knows of its plugin and its caller. */
export interface Context<Config = Json> {
  /** The plugin's config. It is frozen, and the same throughout a call. */
  readonly config: Readonly<Config>;
  readonly log: Log;
  /** The folder for durable data, which all versions share. */
  readonly dataDir: string;
  /** In onLoad, the version that wrote the state. */
  readonly stateVersion: string | undefined;
  readonly taskId: string;
  /** The name of the event, tool, model, skill, slot or lifecycle handler being run. */
  readonly event: string;
  /** The door or plugin that caused the call. */
  readonly source: string;
  /** Whom the task works for, in nested calls too, or "" if it has no caller. */
  readonly caller: string;
  /** The W3C headers that continue the call's trace, or {} if it is in none. */
  readonly traceHeaders: Readonly<Record<string, string>>;
  /** Aborted once the caller has stopped waiting. */
  readonly signal: AbortSignal;

  /** Returns a value of the task context, or fallback if it is not set or may not be read. */
  get(key: string, fallback?: Json): Json;
  /** Stores a JSON value in the task context, under "namespace.key". */
  set(key: string, value: unknown): void;
  /** Sends one piece of a streamed result ahead of the result itself. */
  chunk(value: unknown): void;
  /** Calls one of the plugin's own tools, or a dependency's. */
  callTool(tool: string, args?: object): Promise<Json>;
  /** Runs a skill with the given arguments. */
  callSkill(skill: string, args?: object): Promise<Json>;
  /** Runs an event's hooks. */
  emit(event: string, payload?: unknown): Promise<Outcome>;
  /** Lists the status of the host's plugins, in load order. */
  plugins(): Promise<PluginInfo[]>;
  /** Returns the settings that another plugin lists in its shared_config. */
  sharedConfig(plugin: string): Promise<Json>;
  /** In onLoad, offers a tool that the manifest does not list, until the next onLoad. */
  addTool(name: string, handler: Handler, fields?: ToolFields): void;
}

export type LogFunction = (message: unknown, fields?: Record<string, unknown>) => void;

/** The plugin's log. Calling it logs at info. */
export interface Log extends LogFunction {
  debug: LogFunction;
  info: LogFunction;
  warn: LogFunction;
  error: LogFunction;
}

/** What an event's hooks made of it. */
export interface Outcome {
  payload: Json;
  /** Present if a hook answered. It stands in for whatever the emitter would do next. */
  answer?: Json;
  /** Present if a hook asked for another attempt. */
  retry?: RetryChanges;
  /** The plugin that answered or asked for the retry. */
  by?: string;
}

/** A plugin's status, as the HTTP API gives it. */
export interface PluginInfo {
  name: string;
  version: string;
  state: string;
  error?: string;
  counts: { calls: number; faults: number };
  [field: string]: Json;
}

/** The fields of a tool in a manifest. */
export interface ToolFields {
  description?: string;
  /** A JSON Schema, or a Standard Schema that can give one, such as zod's. */
  parameters?: object;
  /** The same for the result. */
  returns?: object;
  readOnly?: boolean;
  timeout?: string;
  risk?: "low" | "medium" | "high";
  confirm?: boolean;
  concurrent?: boolean;
  internal?: boolean;
}

/** What a schema of Standard Schema (standardschema.dev) tells the compiler. */
export interface StandardTyped<Input = unknown, Output = Input> {
  readonly "~standard": {
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
  };
}

/** What a schema takes, and what it makes of that. A JSON Schema says neither. */
export type InputOf<Schema> = Schema extends StandardTyped<infer Input, unknown> ? Input : Json;
export type OutputOf<Schema> = Schema extends StandardTyped<unknown, infer Output> ? Output : Json;

/** The condition always holds. It makes the compiler settle Result first, and so keep a literal. */
export type ToolHandler<Config, Args, Result> = [Result] extends [unknown]
  ? (ctx: Context<Config>, args: Args) => Result | Promise<Result>
  : never;

/**
 * Makes a tool that needs no entry in the manifest. Export it: its name is that of the export,
 * unless it has a `name`. A Standard Schema parses the arguments before the handler gets them, and
 * the result before the caller does.
 *
 * It returns a function that does the same, for tests and other code to call.
 */
export function tool<
  Parameters extends object = object,
  Returns extends object = object,
  Config = Json,
>(
  fields: Omit<ToolFields, "parameters" | "returns"> & {
    name?: string;
    parameters?: Parameters;
    returns?: Returns;
  },
  handler: ToolHandler<Config, OutputOf<Parameters>, InputOf<Returns>>,
): (ctx: Context<Config>, args?: InputOf<Parameters>) => Promise<OutputOf<Returns>>;

/** What is left out stays as it was. */
export interface RetryChanges {
  tool?: string;
  args?: object;
}

/**
 * A failed call. One that ctx.callTool or ctx.emit threw can be left uncaught: it is passed on
 * to the caller, and is not held against this plugin.
 */
export class CallError extends Error {
  constructor(message?: string, options?: { code?: string; plugin?: string });
  /** The kind of failure, such as "denied", "not_found" or "timeout". */
  code: string;
  /** Where it came from. */
  plugin: string | undefined;
}

/** Refuses a call. A denial is final. */
export class Deny extends CallError {
  constructor(message?: string);
}

/** Says that a tool could not do what was asked. It is no fault of the plugin. */
export class ToolError extends CallError {
  constructor(message?: string);
}

/** Returned or thrown by a hook: ends the chain, and stands in for the default action. */
export class Answer {
  constructor(value: unknown);
  value: unknown;
}

/** Returned or thrown by a hook: asks for another attempt. */
export class Retry {
  constructor(changes?: RetryChanges);
  changes: RetryChanges;
}
