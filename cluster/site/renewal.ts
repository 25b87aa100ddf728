/** A pure judge of a Certificate long after its first issuance: is it valid, and will it stay so? */

import { conditionOf } from "../../kube/conditions";
import { failed, ready, type Verdict } from "../../kube/verdict";
import type { Issuance } from "./issuance";
import { isIssued, judgeIssuance } from "./issuance-judge";
import { formatTime, heldBack } from "./retry-budget";
import { firstStep } from "./standing-refusals";

const DAY_MS = 86_400_000;
/** A renewal over HTTP-01 takes half a minute, and over DNS-01 a few. */
const USUAL_RENEWAL_MS = 10 * 60_000;

/** Whole days. Undefined before the first issuance. */
export function daysLeft({ certificate, now }: Issuance): number | undefined {
  const notAfter = Date.parse(certificate.status?.notAfter ?? "");
  return Number.isNaN(notAfter) ? undefined : Math.floor((notAfter - now) / DAY_MS);
}

export function judgeCertificate(issuance: Issuance, probed: boolean): Verdict<unknown> {
  const { certificate, now } = issuance;
  const days = daysLeft(issuance);
  const life =
    days === undefined ? "not issued yet" : days < 0 ? "expired" : `${days} ${days === 1 ? "day" : "days"} left`;
  const attempt = judgeIssuance(issuance, probed);
  if (attempt.state === "ready") {
    if (!attempt.value) return ready(life);
    const next = heldBack(attempt.value);
    const when = next ? ` after ${formatTime(next.at)}, because ${next.because}` : "";
    return failed(
      [`${life}, and the last attempt failed`, ...attempt.value.reasons].join("\n"),
      `${firstStep(attempt.value)}, then run cluster-addons retry-certificate${when}.`,
    );
  }
  const since = Date.parse(conditionOf(certificate, "Issuing")?.lastTransitionTime ?? "");
  const inTime = attempt.state !== "failed" && isIssued(certificate) && now - since < USUAL_RENEWAL_MS;
  return inTime ? ready(`${life}, and being renewed`) : { ...attempt, detail: `${life}\n${attempt.detail}` };
}
