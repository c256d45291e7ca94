/** The history of stored sessions. All of it needs the `sessions` power. Times are milliseconds since 1970. */

import * as host from "plugward:plugin/sessions@0.1.0";
import { checked } from "./errors.ts";

export interface Session extends Omit<host.Session, "startedAt" | "savedAt"> {
  startedAt: number;
  savedAt: number;
}

/** A summary of a session, computed without a model. */
export interface Facet {
  sessionId: string;
  model: string;
  startedAt: number;
  durationMs: number;
  firstPrompt: string;
  turns: number;
  /** Calls per tool, most used first. */
  toolCounts: [string, number][];
  toolErrors: number;
  skills: string[];
  subagents: string[];
  filesChanged: string[];
  shellCommands: number;
}

function lifted(facet: host.Facet): Facet {
  return { ...facet, startedAt: Number(facet.startedAt), durationMs: Number(facet.durationMs) };
}

/** Newest first. */
export function listIds(): string[] {
  return checked(() => host.listSessionIds());
}

export function load(id: string): Session | undefined {
  const session = checked(() => host.loadSession(id));
  return session ? { ...session, startedAt: Number(session.startedAt), savedAt: Number(session.savedAt) } : undefined;
}

export function deriveFacet(session: Session): Facet {
  const lowered = { ...session, startedAt: BigInt(session.startedAt), savedAt: BigInt(session.savedAt) };
  return lifted(checked(() => host.deriveFacet(lowered)));
}

/** The facet of a stored session, cached until the session changes. */
export function getOrDeriveFacet(id: string): Facet | undefined {
  const facet = checked(() => host.getOrDeriveFacet(id));
  return facet ? lifted(facet) : undefined;
}
