// `process`, its standard streams, and `console`.

import native from "plugward:script/native";
import { Buffer, bytesOf, isUtf8 } from "./buffer.js";
import { doubt, partial, unsupported } from "./limits.js";
import { runJobs } from "./promise.ts";

/** No real process has an id this high. */
const PAST_REAL_IDS = 2 ** 22;

/** The pieces of standard output, and of standard error. */
export const outputs = [[], []];

const listeners = { data: [], end: [], close: [], error: [] };
let [input, isFlowing, isText] = ["", false, false];

/** What is left of standard input. */
export function takeInput() {
  const taken = input;
  input = "";
  return taken;
}

function on(event, listener) {
  (listeners[event] ?? unsupported(`the event ${event}`)).push(listener);
  isFlowing ||= event === "data";
  return stdin;
}

const stdin = partial("process.stdin", {
  fd: 0,
  isTTY: undefined,
  on,
  once: on,
  resume() {
    isFlowing = true;
    return stdin;
  },
  setEncoding(encoding) {
    isText = isUtf8(encoding) || unsupported(`the encoding ${encoding}`);
    return stdin;
  },
});

/** A promise of all that `for await` would take from `source`. */
export function chunksOf(source) {
  if (source !== stdin) unsupported("for await, other than on standard input");
  const chunks = [];
  return new Promise((resolve) => on("data", (chunk) => chunks.push(chunk)).on("end", () => resolve(chunks)));
}

/** The whole of Node's event loop, for a script that can wait only for its input. */
export function deliverInput() {
  const emit = (event, ...values) => {
    for (const listener of listeners[event].splice(0)) listener.apply(stdin, values);
    runJobs();
  };
  if (!isFlowing) return;
  if (input) emit("data", isText ? takeInput() : Buffer.from(takeInput()));
  emit("end");
  emit("close");
  if (listeners.end.length > 0) unsupported("standard input after its end");
}

function outputStream(name, pieces) {
  function write(data, ...rest) {
    const callback = typeof rest.at(-1) === "function" && rest.pop();
    pieces.push(Buffer.from(bytesOf(data, rest[0])));
    if (callback) queueMicrotask(callback);
    return true;
  }
  return partial(name, { isTTY: undefined, write });
}

/** Node has a notation of its own for other values. */
const isPlain = (value) => Object(value) !== value && typeof value !== "bigint" && !Object.is(value, -0);

function format(values) {
  if (!values.every(isPlain)) doubt();
  const [first, ...rest] = values;
  if (typeof first !== "string" || rest.length === 0) return values.map(String).join(" ");
  const filled = first.replace(/%[%cdfijoOs]/g, (directive) => {
    if (directive === "%%") return "%";
    if (rest.length === 0) return directive;
    if (directive !== "%s" && !(directive === "%d" && typeof rest[0] === "number")) doubt();
    return String(rest.shift());
  });
  return [filled, ...rest].map(String).join(" ");
}

const printer =
  (stream) =>
  (...values) =>
    void stream.write(`${format(values)}\n`);

const [stdout, stderr] = [outputStream("process.stdout", outputs[0]), outputStream("process.stderr", outputs[1])];
const [log, error] = [printer(stdout), printer(stderr)];
export const console = partial("console", { error, info: log, log, warn: error });

/** The `process` of an invocation, which `exit` ends. */
export function start(invocation, script, exit) {
  input = invocation.input;
  const members = {
    argv: ["node", script, ...invocation.arguments.slice(1)],
    cwd: () => invocation.cwd,
    env: new Proxy(Object.fromEntries(invocation.variables), {
      set: (variables, name, value) => Reflect.set(variables, name, String(value)),
    }),
    exit: (code) => exit(code ?? members.exitCode ?? 0),
    exitCode: undefined,
    pid: PAST_REAL_IDS + (new Uint32Array(native.random(4).buffer)[0] % PAST_REAL_IDS),
    platform: "linux",
    stderr,
    stdin,
    stdout,
  };
  return partial("process", members);
}
