/** The catalog of skills, and the plugin's own prompts. */

import * as host from "plugward:plugin/skills@0.1.0";
import { checked } from "./errors.ts";

export interface Skill {
  name: string;
  /** What the skill does and when to use it. The model reads this. */
  description: string;
  /** Shown after the name while the user types, such as `<file> [--fix]`. */
  argumentHint?: string | null;
}

/** Every skill that the session can use, by name. */
export function list(): Skill[] {
  return checked(() => host.listSkills());
}

/** The instructions of a Markdown skill. */
export function read(name: string): string {
  return checked(() => host.readSkill(name));
}

/** The package's `skills/<skill>/prompts/*.md`, or else its `prompts/*.md`, by file name. */
export function loadPrompts(skill?: string): Record<string, string> {
  return Object.fromEntries(checked(() => host.loadPrompts(skill ?? null)));
}
