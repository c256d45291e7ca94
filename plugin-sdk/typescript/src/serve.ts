// Joins the component's exports to the author's default export.

import { type AfkApi, createApi } from "./afk.ts";
import { describe, PluginError } from "./errors.ts";
import { connect } from "./globals.ts";
import { type HostEvent, liftEvent, lowerAnswer } from "./hook.ts";
import type { Registry } from "./plugin.ts";
import { settle } from "./promise.ts";
import { decode, encode } from "./utf8.ts";

function entry<T>(entries: T[], index: number): T {
  const found = entries[index];
  if (found) return found;
  throw new PluginError("the plugin registered other handlers than at activation; use `plugin.once` to decide");
}

function asText(result: unknown): string {
  const value = settle(result) ?? "";
  return typeof value === "string" ? value.toWellFormed() : JSON.stringify(value);
}

export function serve(register: (plugin: AfkApi) => unknown) {
  function run<T>(shared: Uint8Array, handle: (registry: Registry) => T): T {
    connect();
    try {
      const computed = shared.length > 0 ? decode(shared).split("\n") : [];
      const registry: Registry = { hooks: [], skills: [], tools: [], agents: [], shared: computed };
      settle(register(createApi(registry)));
      return handle(registry);
    } catch (thrown) {
      // A thrown string becomes the export's error.
      throw describe(thrown).toWellFormed();
    }
  }

  return {
    activate: () =>
      run(new Uint8Array(), ({ hooks, skills, agents, tools, shared }) => ({
        hooks,
        skills,
        agents,
        tools: tools.map((tool) => ({ ...tool, inputSchema: JSON.stringify(tool.schema()) })),
        shared: encode(shared.join("\n")),
      })),
    handleHook: (index: number, shared: Uint8Array, event: HostEvent) =>
      run(shared, ({ hooks }) => lowerAnswer(settle(entry(hooks, index).run(liftEvent(event))) || {})),
    runSkill: (index: number, shared: Uint8Array, text: string) =>
      run(shared, ({ skills }) => asText(entry(skills, index).run(text))),
    callTool: (index: number, shared: Uint8Array, input: string) =>
      run(shared, ({ tools }) => asText(entry(tools, index).run(JSON.parse(input)))),
  };
}
