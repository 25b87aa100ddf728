/** Limits on requests that keep our own slowness, or a busy machine's, from being taken for the network's. */

import { codeOf, messageOf } from "../../errors/failure";

export interface Unreachable {
  /** Node's code, such as ECONNREFUSED, or else a message. */
  readonly error: string;
  /** Our own deadline ended the request before it had had its usual time. */
  readonly cutOff?: true;
}

const TIMED_OUT: Unreachable = { error: "timed out" };
export const PAST_DEADLINE: Unreachable = { ...TIMED_OUT, cutOff: true };

/** A request's time starts with its turn. With more at once, our own work on the others would use that time up. */
export const MOST_AT_ONCE = 32;
/** A request's time passes in this many steps. However long this process stalls, that uses up only one. */
const STEPS = 20;

/** Returns a function that runs work once fewer than `MOST_AT_ONCE` of its other calls are running. */
export function takingTurns(): <T>(work: () => Promise<T>) => Promise<T> {
  let running = 0;
  const waiting: (() => void)[] = [];
  return async (work) => {
    if (running < MOST_AT_ONCE) running++;
    else await new Promise<void>((start) => waiting.push(start));
    try {
      return await work();
    } finally {
      const next = waiting.shift();
      if (next) next();
      else running--;
    }
  };
}

/** Aborts the work after `limitMs` in which this process was able to hear a reply, or else at the deadline. */
export async function timed<T>(
  limitMs: number,
  msLeft: number,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T | Unreachable> {
  const controller = new AbortController();
  let ending: Unreachable | undefined;
  const end = (why: Unreachable): void => {
    ending ??= why;
    controller.abort();
  };
  let steps = 0;
  const stepper = setInterval(() => ++steps >= STEPS && end(TIMED_OUT), limitMs / STEPS);
  const deadline = atDeadline(msLeft, () => end(PAST_DEADLINE));
  try {
    return await work(controller.signal);
  } catch (error) {
    return ending ?? { error: codeOf(error) ?? messageOf(error) };
  } finally {
    clearInterval(stepper);
    clearTimeout(deadline);
  }
}

/** Stops waiting at the deadline for work that others share, and that therefore goes on. */
export function beforeDeadline<T>(msLeft: number, shared: Promise<T>): Promise<T | Unreachable> {
  return new Promise((resolve, reject) => {
    const deadline = atDeadline(msLeft, () => resolve(PAST_DEADLINE));
    shared.then(resolve, reject).finally(() => clearTimeout(deadline));
  });
}

function atDeadline(msLeft: number, act: () => void): NodeJS.Timeout {
  // Node runs a timer at once if its delay does not fit 32 bits.
  return setTimeout(act, Math.min(Math.max(1, Math.ceil(msLeft)), 2 ** 31 - 1));
}

/** Returns a function whose callers share one result for each key, while it is under way and for `keepMs` after. */
export function sharedFor<T>(keepMs: number, now: () => number): (key: string, work: () => Promise<T>) => Promise<T> {
  const entries = new Map<string, { readonly result: Promise<T>; until: number }>();
  return (key, work) => {
    const known = entries.get(key);
    if (known && now() < known.until) return known.result;
    const result = work().finally(() => {
      entry.until = now() + keepMs;
    });
    const entry = { result, until: Number.POSITIVE_INFINITY };
    entries.set(key, entry);
    return result;
  };
}
