import { setTimeout } from "node:timers/promises";
import { Failure } from "../../errors/failure";
import { CUT_OFF, ready, type Verdict, type Waiting } from "../../kube/verdict";
import { ApiError, ApiTimeout } from "../api/api-error";

const SHORTEST_SLEEP_MS = 250;
const LONGEST_SLEEP_MS = 5000;
/** In a progress line. The final error lists every line. */
const MOST_LINES_SHOWN = 8;
/** An API server that has just started forbids everything until it has read the roles. */
const STARTING_MS = 15_000;
/** A request's timer may fire a moment before the deadline that it was set for. */
const TIMER_SLACK_MS = 50;
/** A request that had less time than this before the deadline may have been sound, and only too late. */
const FAIR_TIME_MS = 5000;
const DEFAULT_REMEDY = "deal with the cause above and run pulumi up again. If it is only slow, raise timeoutSeconds.";

/** A wait that has not ended, and what it saw last. */
export interface OpenWait {
  readonly subject: string;
  readonly detail: string;
  readonly remedy?: string;
}

/** `id` tells one wait from those beside it. Undefined means that the wait has ended. */
type Watcher = (id: symbol, wait: OpenWait | undefined) => void;

/** The one poll loop. All that a check waits for shares one deadline. */
export class Wait {
  private start: number;
  private shortestSleepMs = SHORTEST_SLEEP_MS;
  private lastOutage = -Infinity;
  private stall: { afterMs: number; act(verdict: Waiting): Promise<void> } | undefined;
  private watcher: Watcher | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly timeoutSeconds: number,
    readonly report: (line: string) => void,
  ) {
    this.start = clock.now();
  }

  /**
   * A wait with the same deadline, to run beside others. The more there are, the longer each should sleep at least.
   * `part` tells its subjects from theirs, for the watcher.
   */
  fork(report: (line: string) => void, shortestSleepMs: number, part?: string): Wait {
    const fork = new Wait(this.clock, this.timeoutSeconds, report);
    fork.watcher = (id, wait) =>
      this.watcher?.(id, wait && part ? { ...wait, subject: `${wait.subject} (${part})` } : wait);
    fork.start = this.start;
    fork.shortestSleepMs = Math.max(this.shortestSleepMs, shortestSleepMs);
    return fork;
  }

  /** The time to the deadline. No request may take longer. */
  msLeft(): number {
    return this.start + this.timeoutSeconds * 1000 - this.clock.now();
  }

  msElapsed(): number {
    return this.clock.now() - this.start;
  }

  /** The measured time, as messages give it. */
  elapsed(): string {
    return `${(this.msElapsed() / 1000).toFixed(1)} s`;
  }

  /** Records that the API server was down just now, so that a 403 in the next seconds is not final. */
  noteOutage(): void {
    this.lastOutage = this.clock.now();
  }

  /** From now on, `act` runs each time a wait has seen the same verdict for that long. */
  onStall(afterMs: number, act: (verdict: Waiting) => Promise<void>): void {
    this.stall = { afterMs, act };
  }

  /** From now on, `watcher` is told what each wait sees, also in forks. */
  watch(watcher: Watcher): void {
    this.watcher = watcher;
  }

  /** Probes until the verdict is ready, and returns its value. Throws a Failure otherwise. */
  async until<T>(subject: string, probe: () => Promise<Verdict<T>>): Promise<T> {
    const id = Symbol(subject);
    try {
      return await this.poll(id, subject, probe);
    } finally {
      this.watcher?.(id, undefined);
    }
  }

  private async poll<T>(id: symbol, subject: string, probe: () => Promise<Verdict<T>>): Promise<T> {
    const began = this.clock.now();
    let seen: Waiting | undefined;
    let outage: ApiError | undefined;
    let said = "";
    let changedAt = began;
    do {
      const msAllowed = this.msLeft();
      const result = await this.look(subject, async () => {
        if (this.stall && seen && !outage && this.clock.now() - changedAt >= this.stall.afterMs) {
          await this.stall.act(seen);
          changedAt = this.clock.now();
        }
        return probe();
      });
      // The deadline aborts whichever requests are open, so a probe that ends there may blame their targets wrongly.
      // What an earlier, complete probe found is kept instead.
      const keepEarlier = this.msLeft() <= TIMER_SLACK_MS && (seen ?? outage) !== undefined;
      if (result instanceof ApiError) {
        const tooLate = result instanceof ApiTimeout && msAllowed < FAIR_TIME_MS;
        if (!keepEarlier && tooLate) seen ??= CUT_OFF;
        else if (!keepEarlier) outage = result;
      } else if (result.state === "ready") {
        if (result.detail) this.report(`${subject}: ${result.detail} (after ${this.elapsed()})`);
        return result.value;
      } else if (result.state === "failed") {
        throw new Failure(
          "not-ready",
          `${subject} failed after ${this.elapsed()}.\n${indent(result.detail)}`,
          result.remedy,
        );
      } else if (!keepEarlier) {
        seen = result;
        outage = undefined;
      }
      const detail = outage?.message ?? seen?.detail ?? "";
      this.watcher?.(id, { subject, detail, remedy: (outage ?? seen)?.remedy });
      const state = inOneLine(detail);
      if (state !== said) this.report(`Waiting for ${subject} (${this.elapsed()}): ${state}`);
      if (state !== said) changedAt = this.clock.now();
      said = state;
      const pause = Math.min(Math.max((this.clock.now() - began) / 10, this.shortestSleepMs), LONGEST_SLEEP_MS);
      if (this.msLeft() > 0) await this.clock.sleep(Math.min(pause, this.msLeft()));
    } while (this.msLeft() > 0);

    const problem = `Gave up on ${subject} after ${this.elapsed()}.`;
    const last = seen ? `\n${indent(seen.detail)}` : "";
    if (outage) throw new Failure("cannot-check", `${problem}${last}\n${indent(outage.message)}`, outage.remedy);
    throw new Failure("not-ready", `${problem}${last}`, seen?.remedy ?? DEFAULT_REMEDY);
  }

  /** An optional wait. After `limitMs`, or near the deadline, it reports what is still missing and returns without an error. */
  async atMost(limitMs: number, subject: string, probe: () => Promise<Verdict<unknown>>): Promise<void> {
    const began = this.clock.now();
    let waited = false;
    await this.until(subject, async () => {
      const verdict = await probe();
      if (verdict.state === "failed") return verdict;
      if (verdict.state === "ready") return ready(verdict.detail || (waited ? "ready" : ""));
      waited = true;
      const hasTime = this.clock.now() - began < limitMs && this.msLeft() > 2 * LONGEST_SLEEP_MS;
      return hasTime ? verdict : ready(`going on, although ${inOneLine(verdict.detail)}`);
    });
  }

  /** Runs requests that need no waiting, and repeats them after a transient fault. */
  retry<T>(subject: string, requests: () => Promise<T>): Promise<T> {
    return this.until(subject, async () => ({ state: "ready", detail: "", value: await requests() }));
  }

  private async look<T>(subject: string, probe: () => Promise<Verdict<T>>): Promise<Verdict<T> | ApiError> {
    try {
      return await probe();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (error.transient && (error.status ?? 500) >= 500) this.noteOutage();
      if (error.transient || (error.status === 403 && this.clock.now() - this.lastOutage < STARTING_MS)) return error;
      throw new Failure(
        "cannot-check",
        `${subject} failed after ${this.elapsed()}.\n${indent(error.message)}`,
        error.remedy,
      );
    }
  }
}

function inOneLine(text: string): string {
  const lines = text.split("\n");
  const more = lines.length - MOST_LINES_SHOWN;
  return [...lines.slice(0, MOST_LINES_SHOWN), ...(more > 0 ? [`and ${more} more`] : [])].join("; ");
}

function indent(text: string): string {
  return text.replace(/^/gm, "  ");
}

export interface Clock {
  /** Milliseconds on a scale of its own. Anything that needs the time of day asks the API server. */
  now(): number;
  sleep(ms: number): Promise<void>;
}

export const systemClock: Clock = { now: () => performance.now(), sleep: (ms) => setTimeout(ms) };
