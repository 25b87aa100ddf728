/** cert-manager reports what a CA said, and what a Challenge waits for, only as text. This file turns that text into codes. */

export interface AcmeProblem {
  /** The CA answered with a 4xx status. */
  readonly refused: boolean;
  readonly rateLimited: boolean;
  /** The time that the CA named for the next try. */
  readonly retryAt?: number;
  /** The CA found no address that it would call. */
  readonly noPublicAddress: boolean;
}

export function parseAcmeProblem(text: string): AcmeProblem {
  return {
    refused: /\b4\d\d urn:|HTTP 4\d\d\b/.test(text),
    rateLimited: text.includes("rateLimited"),
    retryAt: timeNamedIn(text),
    noPublicAddress: text.includes("no valid A records found"),
  };
}

/** cert-manager drops the Retry-After header, so the text is all there is. Let's Encrypt has used two formats. */
export function timeNamedIn(text: string): number | undefined {
  const times = [...text.matchAll(/retry after (\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(?:\.\d+)?([-+]\d\d:\d\d)?/gi)]
    .map(([, day, time, offset]) => Date.parse(`${day}T${time}${offset ?? "Z"}`))
    .filter((time) => !Number.isNaN(time));
  return times.length > 0 ? Math.max(...times) : undefined;
}

/** `self-check`: cert-manager cannot fetch its own solver's answer yet. `redacted`: only an event has the whole error. */
export function parseChallengeReason(text = ""): "self-check" | "redacted" | "other" {
  if (text.includes("<redacted")) return "redacted";
  return text.startsWith("Waiting for HTTP-01 challenge propagation") ? "self-check" : "other";
}
