/** Requests to the hosts that the manifest lists in `permissions.net`. */

import * as host from "plugward:plugin/http@0.1.0";
import { checked } from "./errors.ts";
import { decode, toBytes } from "./utf8.ts";

export interface Request {
  /** `GET`, or with a body `POST`. */
  method?: string;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  /** A body to send as JSON. */
  json?: unknown;
}

export interface Response {
  status: number;
  /** Whether the status is 2xx. */
  ok: boolean;
  /** By lower-case name. */
  headers: Record<string, string>;
  body: Uint8Array;
  text(): string;
  json<T = unknown>(): T;
}

/** Sends a request and follows redirects. No status makes it throw. */
export function send(url: string, request: Request = {}): Response {
  const isJson = request.json !== undefined;
  const content = isJson ? JSON.stringify(request.json) : request.body;
  const { status, headers, body } = checked(() =>
    host.send({
      method: request.method ?? (content === undefined ? "GET" : "POST"),
      url,
      headers: Object.entries({ ...(isJson && { "content-type": "application/json" }), ...request.headers }),
      body: toBytes(content ?? ""),
    }),
  );
  return {
    status,
    ok: status >= 200 && status < 300,
    headers: Object.fromEntries(headers),
    body,
    text: () => decode(body),
    json: () => JSON.parse(decode(body)),
  };
}
