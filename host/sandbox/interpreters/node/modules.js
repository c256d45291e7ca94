// `require`, and the cache of each file's lowered text in the plugin's own data folder.

import native from "plugward:script/native";
import path from "path-browserify";
import { crypto, encode } from "./buffer.js";
import { fs } from "./fs.js";
import { partial, unsupported } from "./limits.js";
import { lower } from "./lower.js";

const os = partial("os", {
  EOL: "\n",
  homedir: () => process.env.HOME ?? unsupported("the user database"),
  platform: () => process.platform,
  tmpdir: () => (process.env.TMPDIR || process.env.TMP || process.env.TEMP || "/tmp").replace(/(.)\/$/, "$1"),
});

// This copy of `path` is older than Node's, whose `format` differs.
const { format, posix, win32, ...portable } = path;
const BUILTINS = new Map(Object.entries({ crypto, fs, os, path: partial("path", portable) }));

const END = "\0end";

const modules = new Map();
/** The cache files to write when the script ends, as a write now would count as the script's. */
const unsaved = [];
let [main, cachePrefix] = [undefined, ""];

function attempt(operation) {
  try {
    return operation();
  } catch {
    return undefined;
  }
}

/** A cache file holds the source and then the result, so it cannot be stale. Its end shows that it is whole. */
function lowered(source, filename) {
  const file = `${cachePrefix}-${native.digest("sha1", encode(filename)).toHex()}`;
  const [kept, start] = [attempt(() => native.readText(file)), `${source.length}\n${source}`];
  if (kept?.slice(0, start.length) === start && kept.endsWith(END)) return kept.slice(start.length, -END.length);
  const result = lower(source);
  unsaved.push([file, start + result + END]);
  return result;
}

export function saveCaches() {
  for (const [file, text] of unsaved) {
    const staged = `${file}.${native.random(8).toHex()}`;
    attempt(() => {
      native.write(staged, encode(text), "create");
      native.rename(staged, file);
    });
  }
}

/** A function that runs the file as a module. */
function compile(filename) {
  try {
    const text = native.readText(filename);
    // The engine would try a pattern at every position, even an anchored one.
    const source = text.startsWith("\ufeff") ? text.slice(1) : text;
    if (!filename.endsWith(".json")) {
      return new Function("exports", "require", "module", "__filename", "__dirname", lowered(source, filename));
    }
    const exports = JSON.parse(source);
    return (_exports, _require, module) => Object.assign(module, { exports });
  } catch (error) {
    return unsupported(`what ${path.basename(filename)} holds (${error.name})`);
  }
}

function resolve(name, folder) {
  const isFile = (file) => attempt(() => native.stat(file, true).kind) === "file";
  const candidates = /^\.{0,2}\//.test(name) ? ["", ".js", ".json"].map((end) => path.resolve(folder, name + end)) : [];
  return native.realPath(candidates.find(isFile) ?? unsupported(`the module ${name}`));
}

function load(filename) {
  if (modules.has(filename)) return modules.get(filename).exports;
  const folder = path.dirname(filename);
  const module = partial("module", { exports: {}, filename, parent: main ?? null });
  main ??= module;
  modules.set(filename, module);
  const require = (name) => BUILTINS.get(name.replace(/^node:/, "")) ?? load(resolve(name, folder));
  const given = [module.exports, partial("require", Object.assign(require, { main })), module, filename, folder];
  try {
    compile(filename).apply(module.exports, given);
  } catch (error) {
    modules.delete(filename);
    throw error;
  }
  return module.exports;
}

export function runMain(invocation) {
  cachePrefix = invocation.cache;
  load(invocation.path);
}
