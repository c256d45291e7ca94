// `Buffer` and `crypto`. The host does their UTF-8 and digests, which would be slow in JavaScript.

import native from "plugward:script/native";
import { Buffer } from "buffer";
import { partial, unsupported } from "./limits.js";

export { Buffer };

export const isUtf8 = (encoding) => encoding === undefined || /^utf-?8$/i.test(encoding);
export const encode = (text) => native.encode(text.toWellFormed());
export const toBuffer = (bytes) => Object.setPrototypeOf(bytes, Buffer.prototype);

const { from, byteLength } = Buffer;
const { toString: toText } = Buffer.prototype;
const isText = (value, encoding) => typeof value === "string" && isUtf8(encoding);

Buffer.from = (value, ...rest) => {
  if (isText(value, rest[0])) return toBuffer(encode(value));
  // Node stops at the first pair that is not hexadecimal.
  return from(typeof value === "string" && rest[0] === "hex" ? /^([\da-f]{2})*/i.exec(value)[0] : value, ...rest);
};
Buffer.byteLength = (value, ...rest) => (isText(value, rest[0]) ? encode(value).length : byteLength(value, ...rest));
Buffer.prototype.toString = function (encoding, start = 0, end = this.length) {
  if (!isUtf8(encoding)) return toText.call(this, encoding, start, end);
  return native.decode(Uint8Array.prototype.subarray.call(this, Math.max(start, 0), Math.max(end, 0)));
};

/** The bytes of what a script writes or hashes. */
export function bytesOf(data, encoding) {
  if (typeof data === "string") return Buffer.from(data, encoding ?? undefined);
  if (data instanceof Uint8Array) return data;
  throw new TypeError("the data must be a string or a Buffer");
}

function createHash(algorithm) {
  const pieces = [];
  const digest = (bytes) => native.digest(algorithm, bytes) ?? unsupported(`the digest ${algorithm}`);
  const hash = partial("Hash", {
    update(data, encoding) {
      pieces.push(Buffer.from(bytesOf(data, encoding)));
      return hash;
    },
    digest(encoding) {
      const bytes = toBuffer(digest(Buffer.concat(pieces)));
      return encoding ? bytes.toString(encoding) : bytes;
    },
  });
  return hash;
}

const randomBytes = (size, callback) => (callback ? unsupported("a callback") : toBuffer(native.random(size)));

function randomUUID() {
  const bytes = randomBytes(16);
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  return bytes.toString("hex").replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

export const crypto = partial("crypto", { createHash, randomBytes, randomUUID });
