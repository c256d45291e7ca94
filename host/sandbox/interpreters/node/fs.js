// The synchronous part of `fs` that hooks use, with Node's errors.

import native from "plugward:script/native";
import path from "path-browserify";
import { Buffer, bytesOf, isUtf8, toBuffer } from "./buffer.js";
import { doubt, partial, unsupported } from "./limits.js";
import { outputs, takeInput } from "./process.js";

const ERRORS = {
  access: ["EACCES", -13, "permission denied"],
  "cross-device": ["EXDEV", -18, "cross-device link not permitted"],
  exist: ["EEXIST", -17, "file already exists"],
  "is-directory": ["EISDIR", -21, "illegal operation on a directory"],
  loop: ["ELOOP", -40, "too many symbolic links encountered"],
  "name-too-long": ["ENAMETOOLONG", -36, "name too long"],
  "no-entry": ["ENOENT", -2, "no such file or directory"],
  "not-directory": ["ENOTDIR", -20, "not a directory"],
  "not-empty": ["ENOTEMPTY", -39, "directory not empty"],
  "not-permitted": ["EPERM", -1, "operation not permitted"],
};

const WRITE_MODES = { a: "append", ax: "create", w: "replace", wx: "create" };

/** Node's own descriptors come before a script's. */
const FIRST_DESCRIPTOR = 17;
const descriptors = [];

/** `..` is left for the host, as it may follow a link. */
function absolute(file) {
  if (typeof file !== "string") throw new TypeError("the path must be a string");
  // A guard may only be looking at a path in its event. Opening a device is unsupported.
  if (/^\/(dev|proc|sys)\//.test(file)) doubt();
  return (file === "" || file.startsWith("/") ? file : `${process.cwd()}/${file}`).toWellFormed();
}

/** Calls the host on a path, and throws what Node's `syscall` would. */
function call(syscall, operation, file, ...rest) {
  const resolved = absolute(file);
  try {
    return operation(resolved, ...rest);
  } catch (thrown) {
    const name = thrown.payload ?? thrown;
    const [code, errno, text] = ERRORS[name] ?? unsupported(`a file that gave ${name}`);
    throw Object.assign(new Error(`${code}: ${text}, ${syscall} '${file}'`), { errno, code, syscall, path: file });
  }
}

/** Gives the options, which may be only an encoding, if all of them are `known`. */
function optionsOf(given, ...known) {
  const options = typeof given === "string" ? { encoding: given } : (given ?? {});
  if (typeof options !== "object") unsupported("a file mode");
  for (const name of Object.keys(options)) if (!known.includes(name)) unsupported(`the option ${name}`);
  return options;
}

/** Node opens a folder, and fails only at reading it. */
function read(operation, file, ...rest) {
  try {
    return call("open", operation, file, ...rest);
  } catch (error) {
    if (error.code !== "EISDIR") throw error;
    delete error.path;
    throw Object.assign(error, { message: error.message.replace(/open '.*/s, "read"), syscall: "read" });
  }
}

function readFileSync(file, options) {
  const { encoding } = optionsOf(options, "encoding");
  const isInput = file === 0 || file === "/dev/stdin";
  if (encoding && isUtf8(encoding)) return isInput ? takeInput() : read(native.readText, file);
  const bytes = isInput ? Buffer.from(takeInput()) : toBuffer(read(native.read, file, 0, Infinity));
  return encoding ? bytes.toString(encoding) : bytes;
}

const writer = (usual) => (file, data, options) => {
  const { encoding, flag = usual } = optionsOf(options, "encoding", "flag");
  if (file === 1 || file === 2) outputs[file - 1].push(Buffer.from(bytesOf(data, encoding)));
  else call("open", native.write, file, bytesOf(data, encoding), WRITE_MODES[flag] ?? unsupported(`the flag ${flag}`));
};

const statter = (syscall) => (file, options) => {
  const { throwIfNoEntry = true } = optionsOf(options, "throwIfNoEntry");
  try {
    const { kind, size, modifiedMs } = call(syscall, native.stat, file, syscall === "stat");
    return partial("Stats", {
      size,
      mtimeMs: modifiedMs,
      mtime: new Date(Math.round(modifiedMs)),
      isDirectory: () => kind === "folder",
      isFile: () => kind === "file",
      isSymbolicLink: () => kind === "link",
    });
  } catch (error) {
    if (throwIfNoEntry || error.code !== "ENOENT") throw error;
  }
};

/** What is at a path, if anything can be seen there. */
function kindOf(file) {
  const resolved = absolute(file);
  try {
    return native.stat(resolved, true).kind;
  } catch {
    return undefined;
  }
}

/** Gives the first folder that it makes. */
function makeFolders(folder) {
  try {
    call("mkdir", native.createFolder, folder);
    return folder;
  } catch (error) {
    if (error.code !== "ENOENT" || path.dirname(folder) === folder || folder === "") {
      if (kindOf(folder) === "folder") return undefined;
      throw error;
    }
  }
  const first = makeFolders(path.dirname(folder));
  return makeFolders(folder) && (first ?? folder);
}

function renameSync(from, to) {
  try {
    call("rename", native.rename, from, absolute(to));
  } catch (error) {
    throw Object.assign(error, { message: `${error.message} -> '${to}'`, dest: to });
  }
}

/** Node looks at a path name by name, and blames the first that fails. */
function realpathSync(file, options) {
  optionsOf(options);
  const resolved = path.resolve(file);
  try {
    return call("lstat", native.realPath, resolved);
  } catch (error) {
    if (resolved !== "/") realpathSync(path.dirname(resolved));
    throw error;
  }
}

/** A descriptor is only a path and a position, so it can be for reading alone. */
function openSync(file, flag = "r") {
  if (flag !== "r") unsupported(`the flag ${flag}`);
  if (kindOf(file) !== "folder") call("open", native.read, file, 0, 0);
  return FIRST_DESCRIPTOR + descriptors.push({ file, next: 0 }) - 1;
}

function readSync(descriptor, buffer, offset, length, position) {
  const opened = descriptors[descriptor - FIRST_DESCRIPTOR];
  if (!opened || typeof length !== "number") unsupported("this form of fs.readSync");
  const isSequential = position === undefined || position === null || position === -1;
  const bytes = read(native.read, opened.file, isSequential ? opened.next : Number(position), length);
  buffer.set(bytes, offset);
  if (isSequential) opened.next += bytes.length;
  return bytes.length;
}

export const fs = partial("fs", {
  appendFileSync: writer("a"),
  closeSync: (descriptor) => void delete descriptors[descriptor - FIRST_DESCRIPTOR],
  existsSync: (file) => (typeof file === "string" || Buffer.isBuffer(file)) && kindOf(file) !== undefined,
  lstatSync: statter("lstat"),
  mkdirSync: (folder, options) =>
    optionsOf(options, "recursive").recursive ? makeFolders(folder) : void call("mkdir", native.createFolder, folder),
  openSync,
  readFileSync,
  readSync,
  readdirSync: (folder, options) => optionsOf(options) && call("scandir", native.listFolder, folder),
  realpathSync,
  renameSync,
  statSync: statter("stat"),
  unlinkSync: (file) => void call("unlink", native.unlink, file),
  writeFileSync: writer("w"),
});
