/** Why something is not ready. Logic branches on these codes, and never on a verdict's text. */
export type Reason =
  | "absent"
  | "deleting"
  /** The controller has written no status, or none for the latest spec. */
  | "status-missing"
  /** Nothing has ever written the object's status, so its controller may be turned off. */
  | "never-reported"
  /** As `status-missing`, where that controller is the Gateway's. */
  | "gateway-status-missing"
  /** The controller has seen the latest spec, and says that it is not ready. */
  | "condition-unmet"
  /** A route does not name the Gateway or its listener, or the Gateway lacks the listener. */
  | "detached"
  | "load-balancer-pending"
  /** A container has only just started, so nobody knows yet whether it stays up. */
  | "just-started"
  | "restarting"
  /** Our own deadline ended a request, which therefore says nothing about its target. */
  | "cut-off"
  /** No logic needs to tell this cause from others. */
  | "other";

/** Not ready yet. `remedy` is what to do if it stays so until the deadline. */
export interface Waiting {
  readonly state: "absent" | "progressing";
  /** More than one where the verdict sums up several. */
  readonly reasons: readonly Reason[];
  readonly detail: string;
  readonly remedy?: string;
}

/** Waiting cannot help. */
export interface Failed {
  readonly state: "failed";
  readonly reasons: readonly Reason[];
  readonly detail: string;
  readonly remedy: string;
}

export interface Ready<T> {
  readonly state: "ready";
  readonly detail: string;
  readonly value: T;
}

export type Verdict<T = undefined> = Waiting | Failed | Ready<T>;

export const ABSENT: Waiting = { state: "absent", reasons: ["absent"], detail: "does not exist yet" };
export const DELETING = waitingOn("deleting", "it is being deleted");
export const NOT_OBSERVED = waitingOn("status-missing", "its controller has not seen the latest change yet");
export const CUT_OFF = waitingOn(
  "cut-off",
  "the time ran out before it could be checked",
  "run the same command again. If the steps before this one were only slow, raise timeoutSeconds.",
);

export function waitingOn(reason: Reason, detail: string, remedy?: string): Waiting {
  return { state: "progressing", reasons: [reason], detail, remedy };
}

export function progressing(detail: string, remedy?: string): Waiting {
  return waitingOn("other", detail, remedy);
}

export function failed(detail: string, remedy: string, reason: Reason = "other"): Failed {
  return { state: "failed", reasons: [reason], detail, remedy };
}

export function ready(detail: string): Ready<undefined> {
  return readyWith(undefined, detail);
}

export function readyWith<T>(value: T, detail: string): Ready<T> {
  return { state: "ready", detail, value };
}

/** Whether this is the verdict's one and only reason. */
export function isOnly(reason: Reason, verdict: Verdict<unknown>): boolean {
  return verdict.state !== "ready" && verdict.reasons.every((each) => each === reason);
}

/** Puts the subject's name before the detail. */
export function about<V extends Verdict<unknown>>(subject: string, verdict: V): V {
  return { ...verdict, detail: `${subject}: ${verdict.detail}` };
}

/** Ready only when all are. Otherwise it lists the failures, or else the known causes, or else what was cut off. */
export function allOf(verdicts: readonly Verdict<unknown>[], whenReady: string): Verdict {
  const unready = verdicts.filter((verdict) => verdict.state !== "ready");
  const broken = unready.filter((verdict) => verdict.state === "failed");
  const known = unready.filter((verdict) => !isOnly("cut-off", verdict));
  const worst = [broken, known, unready].find((some) => some.length > 0) ?? [];
  const [first] = worst;
  if (!first) return ready(whenReady);
  const remedies = [...new Set(worst.flatMap(({ remedy }) => remedy ?? []))].join(" Also: ");
  const detail = worst.map((verdict) => verdict.detail).join("\n");
  const reasons = [...new Set(worst.flatMap((verdict) => verdict.reasons))];
  return first.state === "failed"
    ? { state: "failed", reasons, detail, remedy: remedies }
    : { state: first.state, reasons, detail, remedy: remedies || undefined };
}
