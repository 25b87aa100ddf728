// Stand-in for the passing of time. A sleep returns at once, and is recorded so that tests can assert on it.
import type { Clock } from "../../../cluster/wait/wait";

export const START_OF_TIME = Date.parse("2026-03-01T12:00:00Z");
/** A monotonic clock does not start at zero, so code that takes `now()` for the elapsed time must fail here too. */
const ORIGIN = 7_000_000;
const MOST_SLEEPS = 200_000;

export class FakeClock implements Clock {
  readonly sleeps: number[] = [];
  /** Milliseconds since the clock was made. */
  elapsed = 0;
  private alarms: { time: number; ring: () => void }[] = [];

  now() {
    return ORIGIN + this.elapsed;
  }

  /** The true time of day, which the API server and its controllers use. */
  timeOfDay() {
    return START_OF_TIME + this.elapsed;
  }

  /** As Kubernetes writes a time: in whole seconds. */
  timestamp(offsetMs = 0) {
    return new Date(this.timeOfDay() + offsetMs).toISOString().replace(/\.\d+Z$/, "Z");
  }

  async sleep(ms: number) {
    if (!(ms > 0)) throw new Error(`A sleep of ${ms} ms is no sleep.`);
    if (this.sleeps.push(ms) > MOST_SLEEPS) throw new Error("This wait does not end.");
    this.advance(ms);
  }

  slept() {
    return this.sleeps.reduce((sum, ms) => sum + ms, 0);
  }

  /** Time that passes outside any sleep: a slow request, or the gap between two runs. */
  advance(ms: number) {
    const end = this.elapsed + ms;
    for (let next = this.alarms[0]; next && next.time <= end; next = this.alarms[0]) {
      this.alarms.shift();
      this.elapsed = next.time;
      next.ring();
    }
    this.elapsed = end;
  }

  after(ms: number, ring: () => void) {
    this.alarms = [...this.alarms, { time: this.elapsed + ms, ring }].sort((a, b) => a.time - b.time);
  }

  every(ms: number, ring: () => void) {
    this.after(ms, () => {
      ring();
      this.every(ms, ring);
    });
  }
}
