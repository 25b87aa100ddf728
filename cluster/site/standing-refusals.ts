/**
 * Some refusals by a CA stand until a person has acted, so the run that meets one makes no retry. Only a new order shows
 * whether they have acted, so a later run makes one.
 */

import { Failure } from "../../errors/failure";
import { annotationOf, refTo } from "../../kube/object";
import type { Session } from "../wait/session";
import type { AcmeProblem } from "./acme-messages";
import type { FailedIssuance } from "./issuance-judge";
import { formatTime } from "./retry-budget";

/** On the Certificate, with the time of the failure. */
const REPORTED = "cluster-addons/refusal-reported";
/** A failure this old is not this run's, whether or not a run has reported it. */
const EARLIER_RUN_MS = 10 * 60_000;

interface StandingRefusal {
  readonly cause: string;
  step(failure: FailedIssuance): string;
}

const REFUSALS: Record<NonNullable<AcmeProblem["standing"]>, StandingRefusal> = {
  paused: {
    cause: "The CA has paused this account for these hosts, after many failed validations. Waiting does not end that.",
    step: ({ certificate, order }) =>
      "unpause the account by opening the link that " +
      `kubectl get orders.acme.cert-manager.io ${order?.metadata.name ?? ""} -n ${certificate.metadata.namespace} -o yaml shows`,
  },
  caa: {
    cause: "A CAA record forbids this CA, and a retry would only use up validations.",
    step: () => "permit the CA in the CAA records of public DNS, or use an issuer that they permit",
  },
};

/** What to do before the next try. */
export function firstStep(failure: FailedIssuance): string {
  const { standing } = failure.problem;
  return standing ? REFUSALS[standing].step(failure) : "deal with the cause";
}

/** Throws, unless the refusal is of another kind or from before this run. */
export async function stopAtStandingRefusal(
  { client, wait }: Session,
  failure: FailedIssuance,
  retries: number,
  command: string,
): Promise<void> {
  const { certificate, problem, reasons, failedAt, now } = failure;
  if (!problem.standing) return;
  const reported = annotationOf(certificate, REPORTED) === formatTime(failedAt);
  if (retries === 0 && (reported || now - failedAt > EARLIER_RUN_MS)) return;
  const metadata = { annotations: { [REPORTED]: formatTime(failedAt) } };
  await wait.retry("the Certificate", () => client.patch(refTo(certificate), { metadata }));
  const lines = reasons.map((reason) => `  ${reason}`);
  throw new Failure(
    "not-ready",
    [`The certificate was not issued after ${wait.elapsed()}.`, ...lines, REFUSALS[problem.standing].cause].join("\n"),
    `${firstStep(failure)}, then run ${command} again.`,
  );
}
