import * as host from "plugward:plugin/host@0.1.0";
import { checked } from "./errors.ts";

export type Level = "debug" | "info" | "warn" | "error";

/** Absolute paths. */
export interface Locations {
  /** The plugin's own files. Always readable, never writable. */
  package: string;
  /** The plugin's own folder, kept across updates. `null` during activation. */
  data: string | null;
  /** The session's repository or folder, whether or not the plugin may read it. */
  workspace: string | null;
  home: string | null;
}

/** Adds a line to the call's log, which the user can see and the model cannot. So does `console`. */
export function log(level: Level, message: string): void {
  host.log(level, message.toWellFormed());
}

/** The user's value, or else the default, of an option that the manifest's `userConfig` declares. */
export function option<T = string>(key: string): T | undefined {
  const json = host.getOption(key);
  return json === null ? undefined : JSON.parse(json);
}

/** A variable of the caller's environment. It throws unless the variable is granted. */
export function env(name: string): string | undefined {
  return checked(() => host.getEnv(name)) ?? undefined;
}

export function locations(): Locations {
  return host.getLocations();
}
