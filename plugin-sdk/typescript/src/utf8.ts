// The engine has no text codecs. Its `escape` and URI functions do the same work in native code.

/** Far below the most arguments that a function can take. */
const CHUNK = 8192;

/** Valid UTF-8 past ASCII, in a string of bytes; or else one stray byte. */
const SEQUENCE =
  /((?:[\xc2-\xdf]|\xe0[\xa0-\xbf]|[\xe1-\xec\xee\xef][\x80-\xbf]|\xed[\x80-\x9f]|(?:\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf])[\x80-\xbf])|[\x80-\xff]/g;

export function encode(text: string): Uint8Array {
  const binary = unescape(encodeURIComponent(text.toWellFormed()));
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return bytes;
}

/** Drops a byte order mark, and replaces what is not UTF-8 with U+FFFD. */
export function decode(bytes: Uint8Array): string {
  let binary = "";
  for (let start = 0; start < bytes.length; start += CHUNK) {
    binary += Reflect.apply(String.fromCharCode, null, bytes.subarray(start, start + CHUNK));
  }
  if (binary.startsWith("\xef\xbb\xbf")) binary = binary.slice(3);
  try {
    return decodeURIComponent(escape(binary));
  } catch {
    return binary.replace(SEQUENCE, (_, valid) => (valid ? decodeURIComponent(escape(valid)) : "\ufffd"));
  }
}

export function toBytes(data: string | Uint8Array): Uint8Array {
  return typeof data === "string" ? encode(data) : data;
}
