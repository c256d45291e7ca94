// AFK's PluginApi, on top of this one, so that an AFK plugin's `main` builds with few changes.

import { HostError, PluginError } from "./errors.ts";
import type { Answer, HookEvent } from "./hook.ts";
import { env, locations } from "./host.ts";
import { createPlugin, type Registry } from "./plugin.ts";
import * as sessions from "./sessions.ts";
import * as skills from "./skills.ts";
import * as state from "./state.ts";
import * as subagents from "./subagents.ts";

const TOOL_NAMES: Record<string, string> = {
  Agent: "agent",
  Bash: "bash",
  Edit: "edit_file",
  Glob: "glob",
  Grep: "grep",
  LS: "list_directory",
  MultiEdit: "edit_file",
  Read: "read_file",
  Task: "agent",
  WebFetch: "web_scrape",
  WebSearch: "web_scrape",
  Write: "write_file",
};

interface HookDecision {
  continue?: boolean;
  decision?: "block" | "approve";
  reason?: string;
  injectContext?: string;
}

type HookContext = ReturnType<typeof hookContext>;

interface SkillMetadata {
  name: string;
  description: string;
  argumentHint?: string;
  whenToUse?: string;
  handler(input: string): unknown;
}

function hookContext(event: HookEvent) {
  const { tool } = event;
  // Only the events that need the payload pay for reading it.
  const more = tool || event.prompt !== undefined ? {} : event.payload();
  return {
    event: event.name,
    sessionId: event.sessionId,
    cwd: event.cwd ?? undefined,
    toolName: tool && (TOOL_NAMES[tool.name] ?? tool.name),
    input: tool?.input,
    output: tool?.response,
    error: tool?.error ?? undefined,
    prompt: event.prompt,
    lastMessage: event.turnEnd?.lastMessage ?? undefined,
    subagentId: more.agent_id,
    agentType: more.agent_type,
    reason: more.reason,
    trigger: more.trigger,
  };
}

/** In AFK, `approve` only means that the hook does not object. */
function answer({ decision, reason, injectContext, ...rest }: HookDecision = {}): Answer {
  const blocks = decision === "block" || rest.continue === false;
  return { decision: blocks ? "deny" : "pass", reason, context: injectContext };
}

class SubagentManager {
  #children: subagents.Subagent[] = [];

  async forkSubagent({ config = {} }: { config?: subagents.Config }) {
    const { systemPrompt, model, maxTurns } = config;
    const child = subagents.fork({ systemPrompt, model, maxTurns });
    const id = `subagent-${this.#children.push(child)}`;
    const cancel = async () => child.cancel();
    const runToResult = async (prompt: string) => {
      child.run(prompt);
      // Children that are started together, as by `Promise.all`, all begin before any is waited for.
      await undefined;
      const { status, output, error } = child.result();
      const message = { role: "assistant", content: output };
      return { id, status, message, error: error ? new PluginError(error) : undefined };
    };
    const run = async (prompt: string) => {
      const result = await runToResult(prompt);
      if (result.status !== "succeeded") throw new PluginError(describeFailure(result));
      return result.message;
    };
    return { id, run, runToResult, cancel, teardown: cancel };
  }

  async teardownAll() {
    for (const child of this.#children.splice(0)) child.cancel();
  }

  killAll = this.teardownAll;
  abortAll = this.teardownAll;
}

function describeFailure({ status, error }: { status: subagents.Outcome["status"]; error?: Error }): string {
  return subagents.describeFailure({ status, output: "", error: error?.message });
}

/** What `attempt` gives, or nothing if the host says `kind`. */
function unless<T>(kind: HostError["kind"], attempt: () => T): T | undefined {
  try {
    return attempt();
  } catch (error) {
    if (error instanceof HostError && error.kind === kind) return undefined;
    throw error;
  }
}

const lacking = (member: string) => () => {
  throw new PluginError(`AFK's ${member} has no counterpart in plugward`);
};

const stateKey = (namespace: string, key: string) => `${JSON.stringify(namespace)}${key}`;

function row({ key, value, version }: state.Entry<unknown>, namespace: string) {
  return { key: key.slice(stateKey(namespace, "").length), value, version };
}

type Expiry = { ttl_ms?: number };

/** The members that need nothing of the instance, so they are made once, in the snapshot. */
const helpers = {
  SubagentManager,
  describeFailure,
  env: new Proxy({} as Record<string, string | undefined>, {
    get: (_, name) => (typeof name === "string" ? unless("refused", () => env(name)) : undefined),
  }),
  loadSkillPrompts: (name: string) => skills.loadPrompts(name),
  listSkills: () => skills.list().map((skill) => skill.name),
  getSkill(name: string) {
    const skill = skills.list().find((skill) => skill.name === name);
    if (!skill) throw new HostError("not-found", `there is no skill named ${name}`);
    return skill;
  },
  getSkillsDir: () => `${locations().package}/skills`,
  getAgentFrameworkDir: () => locations().data,
  listSessionIds: sessions.listIds,
  loadStoredSession: sessions.load,
  deriveSessionFacet: sessions.deriveFacet,
  getOrDeriveFacet: sessions.getOrDeriveFacet,
  async stateGet(namespace: string, key: string) {
    const entry = state.get(stateKey(namespace, key));
    return entry && row(entry, namespace);
  },
  async statePut(namespace: string, key: string, value: unknown, { ttl_ms }: Expiry = {}) {
    return { version: state.put(stateKey(namespace, key), value, { ttlMs: ttl_ms }) };
  },
  async stateInsertIfAbsent(namespace: string, key: string, value: unknown, { ttl_ms }: Expiry = {}) {
    const put = () => state.put(stateKey(namespace, key), value, { ifVersion: null, ttlMs: ttl_ms });
    const version = unless("conflict", put);
    return { inserted: version !== undefined, version };
  },
  async stateCas(namespace: string, key: string, ifVersion: number, value: unknown, { ttl_ms }: Expiry = {}) {
    const put = () => state.put(stateKey(namespace, key), value, { ifVersion, ttlMs: ttl_ms });
    const newVersion = unless("conflict", put);
    return { matched: newVersion !== undefined, newVersion };
  },
  async stateDel(namespace: string, key: string) {
    return { deleted: state.remove(stateKey(namespace, key)) };
  },
  async stateQuery(namespace: string, { key_prefix = "", limit = Infinity, offset = 0 } = {}) {
    const entries = [...state.scan(stateKey(namespace, key_prefix))].slice(offset, offset + limit);
    return entries.map((entry) => row(entry, namespace));
  },
  discoverPluginSkillBodies: lacking("discoverPluginSkillBodies"),
  getSessionsDir: lacking("getSessionsDir"),
  listSessions: lacking("listSessions"),
  sendToSession: lacking("sendToSession"),
};

/** What the default export is given: a `Plugin` that has AFK's members too. */
export type AfkApi = ReturnType<typeof createApi>;

/** The members are the object's own and need no `this`, because AFK plugins take the API apart. */
export function createApi(registry: Registry) {
  const plugin = createPlugin(registry);
  return {
    ...helpers,
    ...plugin,
    registerHook(event: string, handler: (context: HookContext) => HookDecision | PromiseLike<HookDecision>) {
      let isRemoved = false;
      plugin.on(event, async (fired) => (isRemoved ? {} : answer((await handler(hookContext(fired))) ?? {})));
      return () => {
        isRemoved = true;
      };
    },
    registerSkill({ name, description, argumentHint, whenToUse, handler }: SkillMetadata) {
      registry.skills = registry.skills.filter((skill) => skill.name !== name);
      const skill = { name, description: [description, whenToUse].filter(Boolean).join(" "), argumentHint };
      plugin.skill(skill, handler as (text: string) => string);
    },
  };
}
