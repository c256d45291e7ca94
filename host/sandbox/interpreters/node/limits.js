// Stops a script at whatever QuickJS would not do as Node does.

import native from "plugward:script/native";
import system from "plugward:script/system";

export const unsupported = (what) => system.unsupported(what.toWellFormed());
export const doubt = () => system.doubt();

/** Node's globals that have no stand-in here. */
const MISSING = `AbortController AbortSignal Atomics Blob BroadcastChannel CustomEvent Event EventTarget File
  FinalizationRegistry FormData Headers Intl MessageChannel ReadableStream Request Response TextDecoder TextEncoder
  TransformStream URL URLSearchParams WebAssembly WebSocket WritableStream clearImmediate clearInterval
  clearTimeout crypto fetch navigator performance setImmediate setInterval setTimeout structuredClone`;

/** The dates that every engine reads alike. */
const PORTABLE_DATE = /^\d{4}-(0[1-9]|1[0-2])-(?!00)\d\d(T\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]\d\d:\d\d)?)?$/;

/** Those among them that mean the same in every time zone. */
const ZONED_DATE = /^[^T]*$|(Z|[+-]\d\d:\d\d)$/;

let [isUtc, isParsingJson] = [true, false];

/** Stands for a module or object of which only `members` are supported. */
export function partial(name, members) {
  const has = (key) => typeof key === "symbol" || key in members || unsupported(`${name}.${key}`);
  return new Proxy(members, {
    get: (_, key) => (key === "then" || key === "__esModule" || !has(key) ? undefined : members[key]),
    has: (_, key) => has(key),
    ownKeys: () => unsupported(`all of ${name}`),
  });
}

function forbid(object, isForbidden) {
  for (const name of Object.getOwnPropertyNames(object).filter(isForbidden)) object[name] = () => unsupported(name);
}

/** For a machine whose time zone is not the engine's. */
export function forbidLocalTime() {
  isUtc = false;
  forbid(Date.prototype, (name) => /^[gs]et(?!UTC|Time$)|^to(Date)?String$/.test(name));
}

function limitDates() {
  const check = (given) => {
    const text = typeof given[0] === "string" && given.length === 1 ? given[0] : undefined;
    if (text !== undefined && !PORTABLE_DATE.test(text)) doubt();
    if (!isUtc && (given.length > 1 || (text !== undefined && !ZONED_DATE.test(text)))) unsupported("local time");
    return given;
  };
  const { parse } = Date;
  const { toString: toText } = Date.prototype;
  // Node adds the zone's name.
  Date.prototype.toString = function () {
    return doubt() ?? toText.call(this);
  };
  Date.parse = (text) => parse(...check([text]));
  globalThis.Date = new Proxy(Date, {
    apply: () => unsupported("Date()"),
    construct: (real, given, target) => Reflect.construct(real, check(given), target),
  });
  Date.prototype.constructor = Date;
}

/** Engines sort alike only if the comparison is consistent, which `a > b ? 1 : -1` is not for a tie. */
function watchSorting() {
  const checked = (compare) => (a, b) => {
    const order = compare(a, b);
    if (Math.sign(order) !== -Math.sign(compare(b, a))) doubt();
    return order;
  };
  for (const name of ["sort", "toSorted"]) {
    const sort = Array.prototype[name];
    Array.prototype[name] = function (compare) {
      return sort.call(this, compare && checked(compare));
    };
  }
}

/** The engine words its errors in its own way, and may raise one for what Node has and it lacks. */
function watchErrors() {
  const { parse } = JSON;
  JSON.parse = (text, reviver) => {
    isParsingJson = true;
    try {
      return parse(text, reviver);
    } finally {
      isParsingJson = false;
    }
  };
  const kinds = [InternalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
  Error.prepareStackTrace = (error) => {
    const { message } = error;
    if (error instanceof SyntaxError && isParsingJson) {
      // Text that is not JSON is commonplace, and few scripts read the message.
      const get = () => doubt() ?? message;
      const set = (value) => Object.defineProperty(error, "message", { value, writable: true });
      Object.defineProperty(error, "message", { get, set, configurable: true });
    } else if (kinds.some((kind) => error instanceof kind)) {
      doubt();
    }
    return `${error.name}: ${message}`;
  };
}

/** The engine's own generator has its seed in the snapshot. */
function random() {
  const [high, low] = new Uint32Array(native.random(8).buffer);
  return ((high >>> 11) * 2 ** 32 + low) / 2 ** 53;
}

export function install() {
  for (const name of MISSING.split(/\s+/)) {
    const set = (value) => Object.defineProperty(globalThis, name, { value, writable: true });
    Reflect.defineProperty(globalThis, name, { get: () => unsupported(name), set, configurable: true });
  }
  for (const { prototype } of [Array, BigInt, Date, Number, String]) {
    forbid(prototype, (name) => /^(toLocale|localeCompare|toTimeString)/.test(name));
  }
  for (const name of [..."123456789&"].map((group) => `$${group}`).concat("lastMatch")) {
    Object.defineProperty(RegExp, name, { get: () => unsupported(`RegExp.${name}`) });
  }
  limitDates();
  watchSorting();
  watchErrors();
  Math.random = random;
}
