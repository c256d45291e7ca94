// Promises whose jobs the SDK can run. The engine would run its own only after the call has returned.
//
// Nothing in a call is truly asynchronous, so a promise has settled once the queue is empty.

type Reaction = ((value: never) => unknown) | null | undefined;

const jobs: (() => void)[] = [];

/** The rejected promises that nothing has reacted to yet, each with its reason. */
export const unhandled = new Map<QueuedPromise, unknown>();

export function runJobs(): void {
  while (jobs.length > 0) for (const job of jobs.splice(0)) job();
}

export function queueMicrotask(job: () => void): void {
  jobs.push(job);
}

export class QueuedPromise {
  #outcome?: { isFulfilled: boolean; value: unknown };
  #waiting: (() => void)[] = [];

  constructor(executor: (resolve: (value: unknown) => void, reject: (reason: unknown) => void) => void) {
    let isDecided = false;
    const once = (decide: (value: unknown) => void) => (value: unknown) => {
      if (isDecided) return;
      isDecided = true;
      decide(value);
    };
    const reject = once((reason) => this.#settle(false, reason));
    try {
      executor(
        once((value) => this.#resolve(value)),
        reject,
      );
    } catch (thrown) {
      reject(thrown);
    }
  }

  // biome-ignore lint/suspicious/noThenProperty: this is a promise
  then(onFulfilled?: Reaction, onRejected?: Reaction): QueuedPromise {
    unhandled.delete(this);
    return new QueuedPromise((resolve, reject) => {
      const react = () => {
        const { isFulfilled, value } = this.#outcome ?? {};
        const reaction = isFulfilled ? onFulfilled : onRejected;
        try {
          if (reaction) resolve(reaction(value as never));
          else (isFulfilled ? resolve : reject)(value);
        } catch (thrown) {
          reject(thrown);
        }
      };
      (this.#outcome ? jobs : this.#waiting).push(react);
    });
  }

  #resolve(value: unknown): void {
    if (isThenable(value)) {
      jobs.push(() =>
        value.then(
          (inner) => this.#resolve(inner),
          (reason) => this.#settle(false, reason),
        ),
      );
    } else {
      this.#settle(true, value);
    }
  }

  #settle(isFulfilled: boolean, value: unknown): void {
    if (!isFulfilled && !this.#outcome && this.#waiting.length === 0) unhandled.set(this, value);
    this.#outcome ??= { isFulfilled, value };
    jobs.push(...this.#waiting.splice(0));
  }
}

// `all`, `race`, `catch`, `finally` and the rest are defined in terms of the constructor and `then`.
Object.setPrototypeOf(QueuedPromise, Promise);
Object.setPrototypeOf(QueuedPromise.prototype, Promise.prototype);

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === "function";
}

/** Runs all pending jobs, and gives the value of `result`, which may be a promise. */
export function settle<T>(result: T | PromiseLike<T>): T {
  if (!isThenable(result) && jobs.length === 0) return result;
  let take = (): T => {
    throw new Error("a promise never settled; a plugin has no timers or events to wait for");
  };
  new QueuedPromise((resolve) => resolve(result)).then(
    (value: T) => {
      take = () => value;
    },
    (reason: unknown) => {
      take = () => {
        throw reason;
      };
    },
  );
  runJobs();
  return take();
}
