/** cert-manager reports what a CA said, and what a Challenge waits for, only as text. This file turns that text into codes. */

export interface AcmeProblem {
  /** The CA answered with a 4xx status. */
  readonly refused: boolean;
  readonly rateLimited: boolean;
  /** The time that the CA named for the next try. */
  readonly retryAt?: number;
  /** The CA found no address that it would call. */
  readonly noPublicAddress: boolean;
  /** A refusal that stands until a person has acted: the account is paused, or a CAA record forbids the CA. */
  readonly standing?: "paused" | "caa";
}

export function parseAcmeProblem(text: string): AcmeProblem {
  // A paused account gets the type of a rate limit, but no wait ends the pause.
  const paused = /temporarily prevented from requesting certificates|\/unpause\?/.test(text);
  return {
    refused: /\b4\d\d urn:|HTTP 4\d\d\b/.test(text),
    rateLimited: !paused && text.includes("rateLimited"),
    retryAt: timeNamedIn(text),
    noPublicAddress: text.includes("no valid A records found"),
    standing: paused ? "paused" : /acme:error:caa\b/.test(text) ? "caa" : undefined,
  };
}

/** cert-manager drops the Retry-After header, so the text is all there is. Let's Encrypt has used two formats. */
export function timeNamedIn(text: string): number | undefined {
  const times = [...text.matchAll(/retry after (\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(?:\.\d+)?([-+]\d\d:\d\d)?/gi)]
    .map(([, day, time, offset]) => Date.parse(`${day}T${time}${offset ?? "Z"}`))
    .filter((time) => !Number.isNaN(time));
  return times.length > 0 ? Math.max(...times) : undefined;
}

/**
 * `self-check`: cert-manager cannot fetch its own solver's answer yet. `unknown-host`: the same, because the cluster's DNS
 * denies the host. `redacted`: only an event has the whole error.
 */
export function parseChallengeReason(text = ""): "self-check" | "unknown-host" | "redacted" | "other" {
  if (text.includes("<redacted")) return "redacted";
  if (!text.startsWith("Waiting for HTTP-01 challenge propagation")) return "other";
  return text.includes("no such host") ? "unknown-host" : "self-check";
}
