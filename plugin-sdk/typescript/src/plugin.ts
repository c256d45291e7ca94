import { PluginError } from "./errors.ts";
import type { Answer, HookEvent } from "./hook.ts";
import { settle } from "./promise.ts";
import type { Skill } from "./skills.ts";
import type { Agent } from "./subagents.ts";

type Eventually<T> = T | PromiseLike<T>;

// biome-ignore lint/suspicious/noConfusingVoidType: a handler may end with no `return`
type Handler<Name extends string> = (event: HookEvent<Name>) => Eventually<Answer | undefined | void>;

export interface HookOptions {
  /** Which tools (or other subjects) to be called for: a name, `Write|Edit`, or a regular expression. */
  matcher?: string;
  /** The default, and the most, is 30,000. */
  timeoutMs?: number;
}

type HookArguments<Name extends string> = [Handler<Name>] | [HookOptions, Handler<Name>];

type Issue = { message: string; path?: readonly (PropertyKey | { key: PropertyKey })[] };

/** A type from any library that follows Standard Schema and its JSON Schema part, such as Zod or ArkType. */
export interface Schema<T> {
  "~standard": {
    validate(value: unknown): Eventually<{ value: T; issues?: undefined } | { issues: readonly Issue[] }>;
    jsonSchema: { input(options: { target: "draft-2020-12" }): object };
  };
}

export interface Tool<T> {
  /** Letters, digits, `_` and `-`. */
  name: string;
  /** What the tool does and when to use it. The model reads this. */
  description: string;
  /** A type, which checks the input too; or a plain JSON Schema, which does not. */
  input?: Schema<T> | { type: "object"; [keyword: string]: unknown };
}

/** What a plugin's default export is given. */
export interface Plugin {
  /** Adds a hook that fails open: if it throws, that is logged and the action goes on. */
  on<Name extends string>(event: Name, ...hook: HookArguments<Name>): void;
  /** Adds a hook that fails closed: if it throws, the action is denied. */
  guard<Name extends string>(event: Name, ...hook: HookArguments<Name>): void;
  /** Adds a skill. `run` turns the text after the skill's name into Markdown for the conversation. */
  skill(skill: Skill, run: (text: string) => Eventually<string>): void;
  /** Adds a tool. The model sees what `run` returns, as JSON unless it is a string. */
  tool<T = Record<string, unknown>>(tool: Tool<T>, run: (input: T) => unknown): void;
  agent(agent: Agent): void;
  /** Runs `compute` at activation only. Every later call gets the same value, by way of JSON. */
  once<T>(compute: () => Eventually<T>): T;
}

/** What the default export has registered in one instance. */
export interface Registry {
  hooks: (HookOptions & { event: string; guard: boolean; run: Handler<string> })[];
  skills: (Skill & { run(text: string): unknown })[];
  tools: { name: string; description: string; schema(): object; run(input: unknown): unknown }[];
  agents: Agent[];
  /** The JSON of each value that `once` has computed. */
  shared: string[];
}

export function createPlugin(registry: Registry): Plugin {
  let onceCalls = 0;
  const addHook =
    (guard: boolean): Plugin["on"] =>
    (event, ...hook) => {
      const [options, run] = hook.length === 1 ? [{}, hook[0]] : hook;
      registry.hooks.push({ ...options, event, guard, run: run as Handler<string> });
    };
  return {
    on: addHook(false),
    guard: addHook(true),
    skill(skill, run) {
      registry.skills.push({ ...skill, run });
    },
    tool<T>({ name, description, input = { type: "object" } }: Tool<T>, run: (input: T) => unknown) {
      const type = (input as Partial<Schema<T>>)["~standard"];
      registry.tools.push({
        name,
        description,
        schema: () => type?.jsonSchema.input({ target: "draft-2020-12" }) ?? input,
        run: (value) => run(type ? validated(type, value) : (value as T)),
      });
    },
    agent(agent) {
      registry.agents.push(agent);
    },
    once(compute) {
      const position = onceCalls++;
      registry.shared[position] ??= JSON.stringify([settle(compute())]);
      return JSON.parse(registry.shared[position])[0];
    },
  };
}

function validated<T>(type: Schema<T>["~standard"], value: unknown): T {
  const result = settle(type.validate(value));
  if (!result.issues) return result.value;
  const explain = ({ path = [], message }: Issue) =>
    [...path.map((step) => String(typeof step === "object" ? step.key : step)), message].join(": ");
  throw new PluginError(`invalid input: ${result.issues.map(explain).join("; ")}`);
}
