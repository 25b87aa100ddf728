/** Any kind may have conditions, and a custom resource may give them any shape, so they are read defensively. */
import { listAt, numberAt, textAt } from "./fields";
import type { KubeObject } from "./object";
import { NOT_OBSERVED, type Waiting, waitingOn } from "./verdict";

export interface Condition {
  readonly status: string;
  readonly reason: string;
  readonly message: string;
  readonly lastTransitionTime?: string;
  /** False when it was written for an earlier version of the spec. */
  readonly current: boolean;
}

/** `holder` is what has the `conditions`: the status, or one listener or parent in it. */
export function conditionOf(object: KubeObject, type: string, holder: unknown = object.status): Condition | undefined {
  const found = listAt(holder, "conditions").find((condition) => textAt(condition, "type") === type);
  if (found === undefined) return undefined;
  const observed = numberAt(found, "observedGeneration") ?? numberAt(object, "status", "observedGeneration");
  return {
    status: textAt(found, "status") ?? "Unknown",
    reason: textAt(found, "reason") ?? "",
    message: textAt(found, "message") ?? "",
    lastTransitionTime: textAt(found, "lastTransitionTime"),
    current: observed === undefined || observed >= (numberAt(object, "metadata", "generation") ?? 0),
  };
}

export function isTrue(condition: Condition | undefined): condition is Condition & { status: "True" } {
  return condition?.status === "True" && condition.current;
}

export function isFalse(condition: Condition | undefined): condition is Condition & { status: "False" } {
  return condition?.status === "False" && condition.current;
}

/** The verdict on an object whose condition of this type is not True. */
export function unmet(type: string, condition: Condition | undefined, remedy?: string): Waiting {
  const reason = condition?.current ? "condition-unmet" : "status-missing";
  return waitingOn(reason, `not ${type}: ${wordsOf(condition)}`, remedy);
}

/** The controller's own words. */
export function wordsOf(condition: Condition | undefined): string {
  if (!condition) return "its controller has not reported on it yet";
  if (!condition.current) return NOT_OBSERVED.detail;
  return [condition.reason, condition.message].filter(Boolean).join(": ") || condition.status;
}
