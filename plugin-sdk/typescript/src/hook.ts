// Events, and a hook's answer to one. They have Claude Code's names, whichever agent sent them.

import { payload } from "plugward:plugin/host@0.1.0";

export interface ToolCall {
  /** Such as `Bash`, `Write` or `mcp__github__create_issue`. */
  name: string;
  /** The tool's arguments. Those of the shell and file tools are spelled out. */
  input: { command?: string; file_path?: string; content?: string; new_string?: string; [key: string]: unknown };
  id: string | null;
  /** On PostToolUse. */
  response: unknown;
  /** On PostToolUseFailure. */
  error: string | null;
}

export interface TurnEnd {
  /** Whether the agent is only still running because a hook denied its last stop. */
  continued: boolean;
  lastMessage: string | null;
}

interface Common {
  name: string;
  sessionId: string;
  /** The agent's working folder at this moment. */
  cwd: string | null;
  transcriptPath: string | null;
  /** What matchers are tried on: a tool's name, a session's source, an agent's type. */
  subject: string | null;
}

type Detail<Name> = Name extends "PreToolUse" | "PermissionRequest" | "PostToolUse" | "PostToolUseFailure"
  ? { tool: ToolCall }
  : Name extends "UserPromptSubmit"
    ? { prompt: string }
    : Name extends "Stop" | "SubagentStop"
      ? { turnEnd: TurnEnd }
      : { tool?: ToolCall; prompt?: string; turnEnd?: TurnEnd };

export type HookEvent<Name extends string = string> = Common &
  Detail<Name> & {
    /** The whole event as the agent sent it. */
    payload(): Record<string, unknown>;
  };

/** A handler that has no opinion returns nothing. */
export interface Answer {
  /** `allow` needs the `allow` power. On Stop, `deny` keeps the agent working. */
  decision?: "pass" | "allow" | "ask" | "deny";
  /** Why. The model reads the reason for a denial. */
  reason?: string;
  /** Text to add to the model's context. */
  context?: string;
  /** Text to show the user, and not the model. */
  message?: string;
  /** Replaces the tool's input. Needs the `rewrite` power. */
  updatedInput?: object;
  /** End the agent's turn, with this reason. */
  stop?: string;
}

export const allow = (): Answer => ({ decision: "allow" });
export const ask = (reason: string): Answer => ({ decision: "ask", reason });
export const deny = (reason: string): Answer => ({ decision: "deny", reason });

export interface HostEvent extends Common {
  detail:
    | { tag: "tool"; val: Omit<ToolCall, "input" | "response"> & { input: string; response: string | null } }
    | { tag: "prompt"; val: string }
    | { tag: "stop"; val: TurnEnd }
    | { tag: "other" };
}

export function liftEvent({ detail, ...common }: HostEvent): HookEvent {
  const event: HookEvent = { ...common, payload: () => JSON.parse(payload() ?? "{}") };
  if (detail.tag === "tool") {
    const { input, response } = detail.val;
    event.tool = { ...detail.val, input: JSON.parse(input), response: response ? JSON.parse(response) : undefined };
  } else if (detail.tag === "prompt") {
    event.prompt = detail.val;
  } else if (detail.tag === "stop") {
    event.turnEnd = detail.val;
  }
  return event;
}

const DECISIONS = ["pass", "allow", "ask", "deny"];

/** Nothing checks types in a build, and `return "deny"` or `{ block: true }` must not pass for a pass. */
export function lowerAnswer(answer: Answer) {
  const mistake = () =>
    new TypeError(`a hook returned ${JSON.stringify(answer)}; return nothing, or an answer such as deny(reason)`);
  const { decision = "pass", reason, context, message, stop, updatedInput, ...unknown } = answer;
  if (typeof answer !== "object" || !DECISIONS.includes(decision) || Object.keys(unknown).length > 0) throw mistake();
  const text = (value: unknown) => {
    if (value === undefined || value === null) return undefined;
    if (typeof value !== "string") throw mistake();
    // Shortening a string can leave half a character, which the host cannot be given.
    return value.toWellFormed();
  };
  return {
    decision,
    reason: text(reason),
    context: text(context),
    message: text(message),
    stop: text(stop),
    updatedInput: text(updatedInput && JSON.stringify(updatedInput)),
  };
}
