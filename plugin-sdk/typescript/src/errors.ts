/** A failure that the plugin expects. Its message is shown with no stack. */
export class PluginError extends Error {
  override name = "PluginError";
}

export type HostErrorKind = "refused" | "unavailable" | "not-found" | "invalid" | "conflict" | "failed";

/** Why the host did not do what it was asked. */
export class HostError extends PluginError {
  override name = "HostError";

  constructor(
    readonly kind: HostErrorKind,
    message: string,
  ) {
    super(message);
  }
}

/** Calls an import, and throws its error as a {@link HostError}. */
export function checked<T>(call: () => T): T {
  try {
    return call();
  } catch (thrown) {
    const error = (thrown as { payload?: { tag: HostErrorKind; val: string } }).payload;
    throw error ? new HostError(error.tag, error.val) : thrown;
  }
}

/** What was thrown, with a stack in terms of the author's files. */
export function describe(thrown: unknown): string {
  if (thrown instanceof PluginError) return thrown.message;
  if (!(thrown instanceof Error)) return String(thrown);
  // The build adds this table, which has an entry for each line of the bundle.
  const origins = (globalThis as { plugwardOrigins?: string }).plugwardOrigins?.split("\n") ?? [];
  const frames = [...(thrown.stack ?? "").matchAll(/at (.*?) \(.*:(\d+):\d+\)/g)].flatMap(([, name, line]) => {
    const origin = origins[Number(line) - 1];
    return origin ? [`    at ${name} (${origin})`] : [];
  });
  return [String(thrown), ...frames].join("\n");
}
