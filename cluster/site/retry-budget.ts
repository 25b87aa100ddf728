/**
 * When another attempt may start. Let's Encrypt allows 5 failed validations a host and gives one back every 12 minutes.
 * So we allow four failures in a row, which leaves one spare, and after that one try every 15 minutes.
 */
import type { FailedIssuance } from "./issuance-judge";

export const RETRIES_PER_RUN = 2;
const FAILURES_BACK_TO_BACK = 4;
const PAUSE_MS = 15 * 60_000;
/** For a rate limit that names no time. cert-manager's own first back-off is as long. */
const UNNAMED_LIMIT_MS = 60 * 60_000;

export interface NextTry {
  readonly at: number;
  readonly because: string;
}

/** Undefined when a try is allowed now. */
export function heldBack({
  problem,
  failures,
  failedAt,
  now,
}: Omit<FailedIssuance, "certificate" | "reasons">): NextTry | undefined {
  const limits: NextTry[] = [];
  if (problem.retryAt !== undefined) limits.push({ at: problem.retryAt, because: "the CA named that time" });
  else if (problem.rateLimited)
    limits.push({ at: failedAt + UNNAMED_LIMIT_MS, because: "the CA's rate limit was hit" });
  if (failures >= FAILURES_BACK_TO_BACK) {
    limits.push({
      at: failedAt + PAUSE_MS,
      because: `${failures} attempts in a row have failed, and a CA locks a host out after a few more`,
    });
  }
  return limits.filter(({ at }) => at > now).sort((a, b) => b.at - a.at)[0];
}

export function formatTime(time: number): string {
  return new Date(time).toISOString().replace(/\.\d+Z$/, "Z");
}
