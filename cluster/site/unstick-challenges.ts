/** Repairs the states in which cert-manager stays stuck during an attempt. No repair uses up a validation at the CA. */

import { valueAt } from "../../kube/fields";
import { nameOf, refTo } from "../../kube/object";
import type { Live } from "../../kube/views";
import { withoutFinalizers } from "../objects/finalizers";
import { hasEnded } from "../objects/pod-trouble";
import type { Session } from "../wait/session";
import { parseAcmeProblem } from "./acme-messages";
import { type Attempt, belongsTo, type Issuance, isProcessing } from "./issuance";
import { stateOf } from "./issuance-judge";
import { formatTime, heldBack, RETRIES_PER_RUN } from "./retry-budget";

/** A repair that applies to the present state. */
interface Repair {
  readonly report: string;
  readonly mostTimes: number;
  /** How long cert-manager gets to move on by itself first. */
  readonly afterMs: number;
  run(): Promise<unknown>;
}

const GRACE_MS = 10_000;

/** Returns a function to call on each look at the attempt. It limits how often each repair runs. */
export function challengeUnsticker(session: Session): (issuance: Issuance) => Promise<void> {
  const { wait } = session;
  const timesRun = new Map<string, number>();
  let stuckSince = new Map<string, number>();
  return async (issuance) => {
    const stillStuck = new Map<string, number>();
    for (const attempt of issuance.attempts) {
      for (const find of [replaceSolver, releasePredecessor, replaceChallenge, presentAgain, presentUntilRoleWorks]) {
        const key = `${find.name} ${attempt.challenge.metadata.name}`;
        const [repair, times] = [find(session, attempt, issuance), timesRun.get(key) ?? 0];
        if (!repair || times >= repair.mostTimes) continue;
        const since = stuckSince.get(key) ?? wait.msElapsed();
        if (wait.msElapsed() - since < repair.afterMs) {
          stillStuck.set(key, since);
          continue;
        }
        await repair.run();
        timesRun.set(key, times + 1);
        wait.report(repair.report);
      }
    }
    stuckSince = stillStuck;
  };
}

/** cert-manager recreates a solver pod that is gone, but never one that has ended. */
function replaceSolver({ client }: Session, { solver, solverTrouble }: Attempt): Repair | undefined {
  if (!solver || !hasEnded(solver)) return undefined;
  const report = `Replacing a solver that has ended: ${solverTrouble?.words}`;
  return { report, mostTimes: 3, afterMs: 0, run: () => client.delete(solver) };
}

/**
 * cert-manager cleans a deleted Challenge up with that Challenge's solver settings, and fails for ever if they are wrong.
 * A Challenge that was never presented has nothing to clean up, so its finalizer can go.
 */
function releasePredecessor(
  { client }: Session,
  { predecessor }: Attempt,
  { certificate }: Issuance,
): Repair | undefined {
  if (!predecessor || isPresented(predecessor) || !belongsTo(predecessor, certificate.metadata.name)) return undefined;
  const report = `Releasing ${nameOf(predecessor)}, which was never presented and holds its successor up.`;
  return {
    report,
    mostTimes: 1,
    afterMs: GRACE_MS,
    run: () => withoutFinalizers(client, predecessor, "acme.cert-manager.io"),
  };
}

/** An error on the way to the CA ends a Challenge, while the CA, which has not validated, keeps the Order pending. */
function replaceChallenge({ client }: Session, { challenge }: Attempt, { order, now }: Issuance): Repair | undefined {
  if (stateOf(order) !== "pending" || !["errored", "expired"].includes(stateOf(challenge))) return undefined;
  const reason = challenge.status?.reason ?? "";
  const failedAt = Date.parse(challenge.metadata.creationTimestamp ?? "");
  if (heldBack({ problem: parseAcmeProblem(reason), failures: 0, failedAt, now })) return undefined;
  const report = `Replacing ${nameOf(challenge)}, which is ${stateOf(challenge)} under a pending Order: ${reason}`;
  return { report, mostTimes: RETRIES_PER_RUN, afterMs: GRACE_MS, run: () => client.delete(challenge) };
}

/** After an error, cert-manager waits up to 30 minutes, even if the token or role is right by now. Any edit ends that wait. */
function presentAgain({ client }: Session, { challenge }: Attempt, { now }: Issuance): Repair | undefined {
  if (!isProcessing(challenge) || isPresented(challenge) || !challenge.status?.reason) return undefined;
  const metadata = { annotations: { "cluster-addons/presenting-retried": formatTime(now) } };
  const report = `Asking cert-manager to present ${nameOf(challenge)} again.`;
  return { report, mostTimes: 1, afterMs: 0, run: () => client.patch(refTo(challenge), { metadata }) };
}

/** A new role or federated credential in Azure works only after some minutes. */
function presentUntilRoleWorks(session: Session, attempt: Attempt, issuance: Issuance): Repair | undefined {
  if (!valueAt(attempt.challenge, "spec", "solver", "dns01", "azureDNS")) return undefined;
  const repair = presentAgain(session, attempt, issuance);
  return repair && { ...repair, mostTimes: Infinity, afterMs: 30_000 };
}

function isPresented(challenge: Live<"Challenge">): boolean {
  return challenge.status?.presented === true;
}
