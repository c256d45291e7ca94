/** Child agents. Skills and tools may start them, given the `subagents` power; hooks never can. */

import * as host from "plugward:plugin/subagents@0.1.0";
import { checked } from "./errors.ts";

/** A named agent that a plugin defines. Others know it as `<plugin>:<name>`. */
export interface Agent {
  name: string;
  description: string;
  /** Its system prompt. */
  prompt: string;
  /** The tools that it may use. Without this it inherits the parent's. */
  tools?: string[];
  model?: string;
}

/** How to set up a child. What is left out comes from the named agent, then from the parent. */
export interface Config {
  agent?: string;
  systemPrompt?: string;
  /** Narrows the tools; it never adds one. */
  tools?: string[];
  model?: string;
  maxTurns?: number;
}

export interface Outcome {
  status: "succeeded" | "failed" | "cancelled";
  /** The child's last message. */
  output: string;
  error?: string | null;
}

/** It is cancelled when the call that forked it ends. */
export interface Subagent {
  /** Starts the child on a task and returns at once, so that several can work in parallel. */
  run(task: string): void;
  /** Waits for the task to end. */
  result(): Outcome;
  cancel(): void;
}

export function fork(config: Config = {}): Subagent {
  const child = checked(() => host.fork(config));
  return {
    run: (task) => checked(() => child.run(task)),
    result: () => checked(() => child.result()),
    cancel: () => child.cancel(),
  };
}

/** Forks a child and starts it on `task`. */
export function spawn(config: Config, task: string): Subagent {
  const child = fork(config);
  child.run(task);
  return child;
}

/** One line for a person: the status, and the error if there is one. */
export function describeFailure(outcome: Outcome): string {
  return host.describeFailure(outcome);
}
