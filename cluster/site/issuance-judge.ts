/** A pure judge of a Certificate and the chain of objects behind it. */

import { dropFinalizersCommand } from "../../errors/wording";
import { conditionOf, isTrue, wordsOf } from "../../kube/conditions";
import type { KubeObject } from "../../kube/object";
import { allOf, failed, NOT_OBSERVED, progressing, readyWith, type Verdict } from "../../kube/verdict";
import type { Live } from "../../kube/views";
import { type AcmeProblem, parseAcmeProblem, parseChallengeReason } from "./acme-messages";
import type { Attempt, Issuance } from "./issuance";

/** An attempt that is over, and after which cert-manager waits an hour or more. */
export interface FailedIssuance {
  readonly certificate: Live<"Certificate">;
  readonly order?: Live<"Order">;
  /** One line for each failed host, or else the Order's or the request's reason. */
  readonly reasons: readonly string[];
  /** What the CA said in them, as codes. */
  readonly problem: AcmeProblem;
  /** Failures since the last success. cert-manager keeps this count, so it holds across runs and machines. */
  readonly failures: number;
  readonly failedAt: number;
  readonly now: number;
}

const FAILED_STATES = ["invalid", "expired", "errored"];
/** One failed host fails the Order at once. The others get this long to finish, so that the retry need not repeat them. */
const SETTLING_MS = 20_000;
/** A cert-manager that runs starts a renewal on the second. This leaves room for its restart. */
const OVERDUE_MS = 10 * 60_000;

export function isIssued(certificate: KubeObject): boolean {
  return isTrue(conditionOf(certificate, "Ready"));
}

/** Issued, with no renewal open or failed. A failed request for hosts that have since been taken back does not count. */
export function isSettled(issuance: Issuance): boolean {
  const issuing = conditionOf(issuance.certificate, "Issuing");
  // With its ServerSideApply feature, cert-manager keeps the condition after a success.
  const over = !issuing || (issuing.status === "False" && (issuing.reason === "Issued" || isOutdated(issuance)));
  return isIssued(issuance.certificate) && over;
}

/**
 * A ready verdict means that the attempt is over. Its value describes the failure, or is undefined after a success.
 * `probed` says that the gate has reached the edge from outside.
 */
export function judgeIssuance(issuance: Issuance, probed: boolean): Verdict<FailedIssuance | undefined> {
  // A valid certificate is not enough: one whose renewal has failed will expire.
  return isSettled(issuance) ? judgeSettled(issuance) : judgeUnfinished(issuance, probed);
}

/** A Certificate stays Ready for as long as cert-manager is down, even after it has expired. */
function judgeSettled({ certificate, now }: Issuance): Verdict {
  const due = certificate.status?.renewalTime;
  if (due && now > timeOf(due) + OVERDUE_MS) {
    return progressing(`its renewal was due at ${due}, and has not started`, "check that cert-manager is running.");
  }
  return readyWith(undefined, `issued, valid until ${certificate.status?.notAfter}`);
}

function judgeUnfinished(issuance: Issuance, probed: boolean): Verdict<FailedIssuance | undefined> {
  const { certificate, request, attempts, now } = issuance;
  if (!conditionOf(certificate, "Ready")?.current || isOutdated(issuance)) return NOT_OBSERVED;

  const refusal = request && [conditionOf(request, "Denied"), conditionOf(request, "InvalidRequest")].find(isTrue);
  if (refusal) {
    const { name, namespace } = request.metadata;
    return failed(
      `the request was refused: ${wordsOf(refusal)}`,
      `change the policy that refused it, then run kubectl delete certificaterequest ${name} -n ${namespace} and pulumi up.`,
    );
  }
  const issuing = conditionOf(certificate, "Issuing");
  const failedAt = Math.max(timeOf(certificate.status?.lastFailureTime), timeOf(request?.status?.failureTime));
  if (issuing?.status === "False" && failedAt > 0) {
    const reasons = failureReasons(issuance, issuing.message);
    // Sites share their reads of Orders, so this one may be from before the failure, and lack the CA's reason.
    if (issuance.order && isOpen(issuance.order) && now < failedAt + SETTLING_MS) return NOT_OBSERVED;
    if (attempts.some(({ challenge }) => isOpen(challenge)) && now < failedAt + SETTLING_MS) {
      return progressing([...reasons, "letting the other hosts' validations finish"].join("\n"));
    }
    const failures = certificate.status?.failedIssuanceAttempts ?? 1;
    const problem = parseAcmeProblem(reasons.join("\n"));
    return readyWith({ certificate, order: issuance.order, reasons, problem, failures, failedAt, now }, "");
  }
  if (timeOf(request?.status?.failureTime) > 0) return progressing("cert-manager is clearing the failed attempt");
  return judgeProgress(issuance, probed);
}

function timeOf(timestamp: string | undefined): number {
  return Date.parse(timestamp ?? "") || 0;
}

/** A request for another issuer or other hosts. cert-manager replaces it by itself, with no back-off. */
function isOutdated({ certificate, request, order }: Issuance): boolean {
  const issuerOf = ({ spec }: Live<"Certificate" | "CertificateRequest">): string | undefined => spec?.issuerRef?.name;
  const hostsOf = ({ spec }: Live<"Certificate" | "Order">): string => (spec?.dnsNames ?? []).toSorted().join();
  return (
    (request !== undefined && issuerOf(request) !== issuerOf(certificate)) ||
    (order !== undefined && hostsOf(order) !== hostsOf(certificate))
  );
}

export function stateOf(object: Live<"Order" | "Challenge"> | undefined): string {
  return object?.status?.state ?? "pending";
}

function isOpen(object: Live<"Order" | "Challenge">): boolean {
  return stateOf(object) !== "valid" && !FAILED_STATES.includes(stateOf(object));
}

function hostOf(challenge: Live<"Challenge">): string {
  return `${challenge.spec?.wildcard ? "*." : ""}${challenge.spec?.dnsName}`;
}

function failureReasons({ attempts, order, request }: Issuance, fallback: string): string[] {
  const hosts = attempts
    .map(({ challenge }) => challenge)
    .filter((challenge) => FAILED_STATES.includes(stateOf(challenge)))
    .map((challenge) => `${hostOf(challenge)}: ${challenge.status?.reason || `the Challenge is ${stateOf(challenge)}`}`)
    .sort();
  const orderReason = order?.status?.reason;
  const reasons = [...hosts, ...(orderReason ? [`the Order is ${stateOf(order)}: ${orderReason}`] : [])];
  if (reasons.length === 0 && order) {
    reasons.push(
      `the Order is ${stateOf(order)}, but no Challenge failed and the CA gave no reason. An authorization may have ` +
        `expired, or a CAA record may forbid this CA. Its own record is at ${order.status?.url ?? "no known URL"}`,
    );
  }
  // A request that was answered with an expired certificate counts as ready, and only the Certificate says what is wrong.
  const outcome = request && conditionOf(request, "Ready");
  if (reasons.length === 0) reasons.push(outcome && !isTrue(outcome) ? wordsOf(outcome) : fallback);
  // The link that unpauses a Let's Encrypt account holds a token.
  return reasons.map((reason) => reason.replace(/([?&]jwt=)[^\s"]+/g, "$1… (the whole link is in the Order's status)"));
}

function judgeProgress({ certificate, request, order, orderWarning, attempts }: Issuance, probed: boolean): Verdict {
  if (!request) return progressing(`no request yet: ${wordsOf(conditionOf(certificate, "Ready"))}`);
  if (!order) return progressing(`the request is open: ${wordsOf(conditionOf(request, "Ready"))}`);
  const open = attempts.filter(({ challenge }) => stateOf(challenge) !== "valid");
  if (open.length > 0)
    return allOf(
      open.map((attempt) => judgeAttempt(attempt, probed)),
      "",
    );
  return progressing(`the Order is ${stateOf(order)}${orderWarning ? `: ${orderWarning}` : ""}`);
}

function judgeAttempt({ challenge, solverTrouble, predecessor, warning }: Attempt, probed: boolean): Verdict {
  const host = hostOf(challenge);
  if (solverTrouble) return progressing(`${host}: solver ${solverTrouble.words}`, solverTrouble.remedy);
  if (predecessor) {
    const { name, namespace } = predecessor.metadata;
    return progressing(
      `${host}: an earlier Challenge has not been cleaned up: ${predecessor.status?.reason || "no reason given"}`,
      `remove what it left in DNS, if anything, and run ${dropFinalizersCommand("challenge", name, namespace)}`,
    );
  }
  const reason = warning ?? (challenge.status?.reason || `the Challenge is ${stateOf(challenge)}`);
  const code = parseChallengeReason(challenge.status?.reason);
  if (code === "unknown-host") {
    return progressing(
      `${host}: ${reason}`,
      "the cluster's DNS does not know the host. If its record is new, a resolver remembers that it was missing, for as long as " +
        "the zone's SOA record says. cert-manager goes on by itself after that, and the CA has not been asked yet: run pulumi up again then.",
    );
  }
  if (code !== "self-check") return progressing(`${host}: ${reason}`);
  return progressing(
    `${host}: ${reason}`,
    `cert-manager's own check fails from inside the cluster${probed ? ", although the edge answered from outside" : ""}. ` +
      "The CA has not been asked yet. Let pods resolve the hosts and reach the edge's public address on port 80.",
  );
}
