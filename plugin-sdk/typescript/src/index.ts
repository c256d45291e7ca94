/**
 * Write plugward plugins in TypeScript or JavaScript.
 *
 * ```ts
 * import { deny, type Plugin } from "plugward";
 *
 * export default function (plugin: Plugin) {
 *   plugin.guard("PreToolUse", { matcher: "Bash" }, ({ tool }) => {
 *     if (tool.input.command?.includes("--no-verify")) return deny("Let the commit hooks run.");
 *   });
 * }
 * ```
 *
 * Top-level code runs once, at build time, and cannot reach the host. The default export runs in
 * every call, each of which has a fresh instance.
 */

/// <reference path="./wit.d.ts" />
import "./globals.ts";

export type { AfkApi } from "./afk.ts";
export { HostError, type HostErrorKind, PluginError } from "./errors.ts";
export * as files from "./files.ts";
export { type Answer, allow, ask, deny, type HookEvent, type ToolCall, type TurnEnd } from "./hook.ts";
export { env, type Level, type Locations, locations, log, option } from "./host.ts";
export * as http from "./http.ts";
export type { HookOptions, Plugin, Schema } from "./plugin.ts";
export * as sessions from "./sessions.ts";
export * as skills from "./skills.ts";
export * as state from "./state.ts";
export * as subagents from "./subagents.ts";
