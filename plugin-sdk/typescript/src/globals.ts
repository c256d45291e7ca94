// What JavaScript programs take for granted, and QuickJS lacks or would freeze in the snapshot.

import { randomBytes } from "plugward:plugin/host@0.1.0";
import { describe } from "./errors.ts";
import { type Level, log } from "./host.ts";
import { QueuedPromise, queueMicrotask } from "./promise.ts";
import { decode, encode } from "./utf8.ts";

declare global {
  var console: Record<"debug" | "log" | "info" | "warn" | "error", (...values: unknown[]) => void>;
  var crypto: { getRandomValues<T extends ArrayBufferView>(array: T): T };
  var TextEncoder: new () => { encode(text: string): Uint8Array };
  var TextDecoder: new () => { decode(bytes: Uint8Array): string };
}

function show(value: unknown): string {
  if (value instanceof Error) return describe(value);
  try {
    return typeof value === "object" ? JSON.stringify(value) : String(value);
  } catch {
    return String(value);
  }
}

/** There is no host to call while top-level code runs, at build time. */
let hasHost = false;

const printer =
  (level: Level) =>
  (...values: unknown[]) => {
    if (hasHost) log(level, values.map(show).join(" "));
  };

function getRandomValues<T extends ArrayBufferView>(array: T): T {
  new Uint8Array(array.buffer, array.byteOffset, array.byteLength).set(randomBytes(array.byteLength));
  return array;
}

/** Marks the start of a call. */
export function connect(): void {
  hasHost = true;
}

// The engine's generator is seeded at build time, so every call would draw the same numbers.
const frozenRandom = Math.random;
Math.random = () => {
  if (!hasHost) return frozenRandom();
  const [high = 0, low = 0] = getRandomValues(new Uint32Array(2));
  return ((high >>> 11) * 2 ** 32 + low) / 2 ** 53;
};

Object.assign(globalThis, {
  Promise: QueuedPromise,
  queueMicrotask,
  console: {
    debug: printer("debug"),
    log: printer("info"),
    info: printer("info"),
    warn: printer("warn"),
    error: printer("error"),
  },
  crypto: { getRandomValues },
  TextEncoder: class {
    encode = encode;
  },
  TextDecoder: class {
    decode = decode;
  },
});
