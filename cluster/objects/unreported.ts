/**
 * Custom resources on which no controller has ever reported. A manifest may ship one whose controller is off by default,
 * so a check gives the controller some time, and then passes with a warning. Once there is a status, it counts as usual.
 */
import { indentedList } from "../../errors/wording";
import { textsAt } from "../../kube/fields";
import { nameOf, type ObjectRef } from "../../kube/object";
import { isOnly, readyWith, type Verdict, waitingOn } from "../../kube/verdict";
import type { Wait } from "../wait/wait";

/** Counted from when all else is ready. Long enough for a new controller to win its leader election. */
const FIRST_REPORT_MS = 60_000;

type Probe = () => Promise<Verdict<unknown>>;

export function isReported(verdict: Verdict<unknown>): boolean {
  return !isOnly("never-reported", verdict);
}

/** Makes the unreported resources a ready check's result. `verdicts` are those of `refs`, in order. */
export function withUnreported(
  check: Verdict<unknown>,
  refs: readonly ObjectRef[],
  verdicts: readonly Verdict<unknown>[],
): Verdict<unknown> {
  const unreported = refs.filter((_, index) => verdicts[index] && !isReported(verdicts[index])).map(nameOf);
  if (check.state !== "ready" || unreported.length === 0) return check;
  return readyWith({ unreported }, `no controller has written a status for ${summaryOf(unreported)}`);
}

function summaryOf([first, ...rest]: readonly string[]): string {
  return rest.length > 0 ? `${first} and ${rest.length} more` : `${first}`;
}

function unreportedIn(result: unknown): readonly string[] {
  return textsAt(result, "unreported");
}

/** Given the result of a check that has just passed, waits for the reports that it lacks. Returns the final result. */
export async function awaitFirstReports(wait: Wait, subject: string, probe: Probe, result: unknown): Promise<unknown> {
  if (unreportedIn(result).length === 0) return result;
  await wait.atMost(FIRST_REPORT_MS, `the controllers of ${subject}`, async () => {
    const verdict = await probe();
    const isSilent = verdict.state === "ready" && unreportedIn(verdict.value).length > 0;
    return isSilent ? waitingOn("never-reported", verdict.detail) : verdict;
  });
  // A controller that has begun to report gets the check's whole time.
  return wait.until(subject, probe);
}

/** For any check's result. */
export function unreportedWarnings(result: unknown): string[] {
  const names = unreportedIn(result);
  if (names.length === 0) return [];
  return [
    `No controller has written a status for these, so nothing shows that they work:\n${indentedList(names)}\n` +
      "If their controller should be running, look at its log. If it is off on purpose, patch in the annotation " +
      'cluster-addons/check: "false" to end this warning.',
  ];
}
