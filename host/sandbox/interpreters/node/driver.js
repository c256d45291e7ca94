// Runs a CommonJS script as `node SCRIPT` would.
//
// All that these modules do when they load is done once, and kept in the interpreter's snapshot.

import system from "plugward:script/system";
import path from "path-browserify";
import { Buffer } from "./buffer.js";
import * as limits from "./limits.js";
import { runMain, saveCaches } from "./modules.js";
import { chunksOf, console, deliverInput, outputs, start } from "./process.js";
import { QueuedPromise, queueMicrotask, runJobs, unhandled } from "./promise.ts";

/** Runs the generator that an async function was rewritten as. */
function __async(self, given, body) {
  return new QueuedPromise((resolve, reject) => {
    const steps = body.apply(self, given);
    const resume = (how) => (sent) => {
      try {
        const { done, value } = steps[how](sent);
        if (done) resolve(value);
        else QueuedPromise.resolve(value).then(resume("next"), resume("throw"));
      } catch (thrown) {
        reject(thrown);
      }
    };
    resume("next")();
  });
}

function exit(code) {
  if (!Number.isInteger(code)) limits.doubt();
  saveCaches();
  system.exit(code & 0xff, ...outputs.map((pieces) => Buffer.concat(pieces)));
}

export function run(invocation) {
  globalThis.process = start(invocation, path.resolve(invocation.cwd, invocation.arguments[0]), exit);
  if (!invocation.isUtc) limits.forbidLocalTime();
  try {
    for (const step of [() => runMain(invocation), deliverInput]) {
      step();
      runJobs();
      for (const reason of unhandled.values()) throw reason;
    }
  } catch (thrown) {
    // Node would print a stack, and might not have thrown at all.
    limits.doubt();
    console.error(thrown);
    exit(1);
  }
  exit(process.exitCode ?? 0);
}

const lowering = { __async, __chunks: chunksOf, __same: (value) => value };
Object.assign(globalThis, lowering, { Buffer, Promise: QueuedPromise, console, global: globalThis, queueMicrotask });
limits.install();
