/** Watches a Certificate until it is issued, and gets it out of cert-manager's back-off, within the retry budget. */

import { Failure } from "../../errors/failure";
import { conditionOf } from "../../kube/conditions";
import { nameOf, type ObjectRef } from "../../kube/object";
import { ABSENT, about, progressing, ready, type Verdict } from "../../kube/verdict";
import { type Live, viewOf } from "../../kube/views";
import type { Client } from "../api/client";
import type { Session } from "../wait/session";
import { ONLY_PRIVATE, passGate } from "./gate";
import { type Issuance, readIssuance } from "./issuance";
import { type FailedIssuance, isIssued, judgeIssuance } from "./issuance-judge";
import { formatTime, heldBack, RETRIES_PER_RUN } from "./retry-budget";
import { firstStep, stopAtStandingRefusal } from "./standing-refusals";
import { challengeUnsticker } from "./unstick-challenges";
import type { Site } from "./visits";

export interface CertificateTask {
  readonly certificate: ObjectRef;
  readonly issuer: ObjectRef;
  readonly site: Site;
}

/** Also sees a renewal through, while the old certificate is still valid. `command` is what a failure says to run again. */
export async function issueCertificate(session: Session, task: CertificateTask, command = "pulumi up"): Promise<void> {
  const { wait } = session;
  const unstick = challengeUnsticker(session);
  for (let retries = 0; ; retries++) {
    const failure = await wait.until("the certificate", () => probeAttempt(session, task, unstick));
    if (!failure) return;
    await stopAtStandingRefusal(session, failure, retries, command);
    const refusal = refuseRetry(failure, retries, wait.elapsed(), command);
    if (refusal) throw refusal;
    for (const reason of failure.reasons) wait.report(`Issuance failed: ${reason}`);
    refuseIfPrivate(await passGate(session, task.site, task.issuer), failure, command);
    await wait.until(`retry ${retries + 1} of ${RETRIES_PER_RUN}`, () =>
      startAttempt(session.client, task.certificate, failure),
    );
  }
}

async function probeAttempt(
  session: Session,
  { certificate: ref, site }: CertificateTask,
  unstick: (issuance: Issuance) => Promise<void>,
): Promise<Verdict<FailedIssuance | undefined>> {
  const certificate = await session.client.get(ref);
  if (!certificate) return about(nameOf(ref), ABSENT);
  const issuance = await readIssuance(session.client, certificate);
  await unstick(issuance);
  return judgeIssuance(issuance, site.probe !== false);
}

function refuseRetry(failure: FailedIssuance, retries: number, elapsed: string, command: string): Failure | undefined {
  const next = heldBack(failure);
  if (!next && retries < RETRIES_PER_RUN) return undefined;
  const when = next
    ? `The next try is allowed at ${formatTime(next.at)}, because ${next.because}.`
    : `The next try is allowed now, but one run makes at most ${RETRIES_PER_RUN} retries.`;
  return new Failure(
    "not-ready",
    [`The certificate was not issued after ${elapsed}.`, ...failure.reasons.map((reason) => `  ${reason}`), when].join(
      "\n",
    ),
    `${firstStep(failure)}, then run ${command} again${next ? " after that time" : ""}.`,
  );
}

/** The CA has confirmed what the gate suspected, so a retry would only use up validations. */
function refuseIfPrivate(privateHosts: readonly string[], { problem }: FailedIssuance, command: string): void {
  if (privateHosts.length === 0 || !problem.noPublicAddress) return;
  throw new Failure(
    "not-ready",
    `The certificate was not issued: ${privateHosts.join(", ")} ${ONLY_PRIVATE}.`,
    `give the edge a public address (on k3s, with --node-external-ip) or use DNS-01, then run ${command} again.`,
  );
}

/**
 * Sets Issuing=True, which bypasses the back-off. The condition's time must be the API server's. If it is not later than
 * the failure, cert-manager takes the failed request for the new one. If it is in the future, cert-manager retries without end.
 */
async function startAttempt(client: Client, ref: ObjectRef, failure: FailedIssuance): Promise<Verdict> {
  const certificate = viewOf("Certificate", await client.get(ref));
  if (!certificate || progressOf(certificate) !== progressOf(failure.certificate)) {
    return ready("not needed: cert-manager has moved on by itself");
  }
  const now = await client.serverTime();
  if (now <= failure.failedAt) return progressing("the API server's clock is not past the failure yet");
  const issuing = {
    type: "Issuing",
    status: "True",
    reason: "ManuallyTriggered",
    message: "cluster-addons is retrying a failed issuance",
    observedGeneration: certificate.metadata.generation,
    lastTransitionTime: formatTime(now),
  };
  const others = certificate.status?.conditions?.filter(({ type }) => type !== "Issuing") ?? [];
  await client.replaceStatus({
    ...certificate,
    status: { ...certificate.status, conditions: [...others, issuing] },
  });
  return ready("started");
}

/** Changes when anybody starts or finishes an attempt. Our decision to retry is then out of date. */
function progressOf(certificate: Live<"Certificate">): string {
  return [
    certificate.metadata.uid,
    isIssued(certificate),
    conditionOf(certificate, "Issuing")?.status,
    certificate.status?.lastFailureTime,
  ].join();
}
