/** After an upgrade, a controller's new pod is ready while the old pod still holds the Lease. It does nothing until it has the Lease. */
import { type KubeObject, nameOf, type ObjectRef } from "../../kube/object";
import { progressing, ready, type Verdict } from "../../kube/verdict";
import { type Live, viewOf } from "../../kube/views";
import type { ReadOnlySession } from "../wait/session";

/** A Lease that was left behind when leader election was turned off is never taken, and is no reason to fail. */
const OPTIONAL_WAIT_MS = 60_000;
/** Time for the new leader's first writes. */
const SETTLING_MS = 1000;

export function awaitLeader({ client, wait }: ReadOnlySession, subject: string, ref: ObjectRef): Promise<void> {
  return wait.atMost(OPTIONAL_WAIT_MS, `the leader of ${subject}`, async () => {
    const lease = viewOf("Lease", await client.get(ref));
    if (!lease) return ready("");
    return judgeLease(lease, await client.list({ apiVersion: "v1", kind: "Pod", namespace: ref.namespace }));
  });
}

function judgeLease(lease: Live<"Lease">, pods: readonly KubeObject[]): Verdict {
  const { holderIdentity = "", acquireTime = "", renewTime = "", leaseTransitions } = lease.spec ?? {};
  // The holder is <host name>_<random>.
  const [holder] = holderIdentity.split("_");
  if (!pods.some(({ metadata }) => metadata.name === holder && !metadata.deletionTimestamp)) {
    return progressing(`no present pod has taken ${nameOf(lease)} over`);
  }
  const justNow = Date.parse(renewTime) - Date.parse(acquireTime) < SETTLING_MS;
  return justNow && leaseTransitions ? progressing(`${holder} has just taken over`) : ready("");
}
