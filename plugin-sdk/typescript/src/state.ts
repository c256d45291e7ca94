/** A store of JSON values that belongs to the plugin, and lasts across calls, sessions and updates. */

import host, { type Condition as HostCondition, type Entry as HostEntry } from "plugward:plugin/state@0.1.0";
import { checked, HostError } from "./errors.ts";
import { decode, encode } from "./utf8.ts";

export interface Entry<T> {
  key: string;
  value: T;
  /** Grows with each write. */
  version: number;
}

/** What must hold for a change to be made. Otherwise it throws a `conflict`. */
export interface Condition {
  /** The key is still at this version, or with `null` does not exist. */
  ifVersion?: number | null;
}

/** How many entries {@link scan} fetches at a time. */
const PAGE = 256;

function lowered({ ifVersion }: Condition): HostCondition {
  if (ifVersion === undefined) return { tag: "always" };
  return ifVersion === null ? { tag: "absent" } : { tag: "version", val: BigInt(ifVersion) };
}

function lifted<T>({ key, value, version }: HostEntry): Entry<T> {
  return { key, value: JSON.parse(decode(value)), version: Number(version) };
}

export function get<T = unknown>(key: string): Entry<T> | undefined {
  const entry = checked(() => host.get(key));
  return entry ? lifted(entry) : undefined;
}

/** Returns the new version. With `ttlMs`, the entry disappears after that long. */
export function put(key: string, value: unknown, options: Condition & { ttlMs?: number } = {}): number {
  const ttl = options.ttlMs === undefined ? null : BigInt(Math.ceil(options.ttlMs));
  return Number(checked(() => host.put(key, encode(JSON.stringify(value ?? null)), lowered(options), ttl)));
}

/** Replaces a value atomically, and returns the new one. `change` runs again if another call wrote first. */
export function update<T>(key: string, change: (value: T | undefined) => T): T {
  for (;;) {
    const entry = get<T>(key);
    const value = change(entry?.value);
    try {
      put(key, value, { ifVersion: entry?.version ?? null });
      return value;
    } catch (error) {
      if (!(error instanceof HostError && error.kind === "conflict")) throw error;
    }
  }
}

/** Returns whether there was such an entry. */
export function remove(key: string, condition: Condition = {}): boolean {
  return checked(() => host.delete(key, lowered(condition)));
}

/** The entries whose keys start with `prefix`, in key order. */
export function* scan<T = unknown>(prefix = ""): Generator<Entry<T>> {
  for (let after: string | null = null; ; ) {
    const page = checked(() => host.scan(prefix, after, PAGE));
    if (page.length === 0) return;
    for (const entry of page) {
      after = entry.key;
      yield lifted(entry);
    }
  }
}
