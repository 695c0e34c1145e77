/** A stand-in for the host, for a plugin's unit tests. */

import type { Context, Handler, Json, PluginInfo } from "./index.js";

/** What a request gives: a value, an Error to throw, or a function of the arguments. */
export type Given = ((args: Json) => unknown) | object | string | number | boolean | null;

export interface FakeOptions<Config> {
  config?: Config;
  /** What callTool gives, by name. Another tool is not_found. */
  tools?: Record<string, Given>;
  skills?: Record<string, Given>;
  /** The payload that emit gives, by event. Another event leaves it unchanged. */
  hooks?: Record<string, Given>;
  /** The task context. */
  values?: Record<string, unknown>;
  plugins?: Partial<PluginInfo>[];
  /** What sharedConfig gives, by plugin. */
  sharedConfig?: Record<string, object>;
  /** Left out, a new temporary folder. */
  dataDir?: string;
  source?: string;
  caller?: string;
  traceHeaders?: Record<string, string>;
}

/** What a handler has done with its context. */
export interface Records {
  logs: { level: string; message: string; fields: Record<string, Json> }[];
  chunks: Json[];
  /** The tools and skills that it called. */
  calls: { name: string; args: Json }[];
  /** The events that it emitted, with their payloads. */
  events: { name: string; args: Json }[];
}

export interface FakeContext<Config = Json> extends Context<Config>, Records {
  /** The tools that addTool was given. */
  readonly added: Record<string, Handler>;
  /** Acts as a caller that has stopped waiting. */
  cancel(): void;
}

/** Returns a Context that needs no host, and records what a handler does with it. */
export function fakeContext<Config = Json>(options?: FakeOptions<Config>): FakeContext<Config>;
