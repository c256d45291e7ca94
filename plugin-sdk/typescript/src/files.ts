/** Whole files, by absolute path, within the plugin's grant. */

import * as host from "plugward:plugin/files@0.1.0";
import { checked } from "./errors.ts";
import { decode, toBytes } from "./utf8.ts";

export interface Child {
  name: string;
  isFolder: boolean;
}

export function read(path: string): Uint8Array {
  return checked(() => host.read(path));
}

export function readText(path: string): string {
  return decode(read(path));
}

/** Makes the file if there is none. Its folder must exist. */
export function write(path: string, contents: string | Uint8Array, { append = false } = {}): void {
  checked(() => host.write(path, toBytes(contents), append));
}

/** In order of name. */
export function list(folder: string): Child[] {
  return checked(() => host.listFolder(folder));
}

/** Does nothing if the folder exists. Its parent must. */
export function createFolder(path: string): void {
  checked(() => host.createFolder(path));
}

/** Removes a file, or an empty folder. */
export function remove(path: string): void {
  checked(() => host.remove(path));
}
