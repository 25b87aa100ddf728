/**
 * Envoy Gateway drops a status that it fails to write, as in an API server's restart, and writes it again only once it has
 * restarted itself. Its proxies go on serving, although a request may get a 503 as they reconnect.
 */

import type { EdgeTarget } from "../../edges/descriptor";
import { isOnly } from "../../kube/verdict";
import { viewOf, viewsOf } from "../../kube/views";
import type { Client } from "../api/client";
import { isHealthy } from "../objects/pod-trouble";
import { instabilityOf } from "../objects/restarts";
import type { Session } from "../wait/session";

const STALLED_MS = 30_000;

/** Restarts the controller, at most once, if a wait stalls on nothing but Gateway API statuses that it should have written. */
export function wakingController(session: Session, edge: EdgeTarget): Session {
  const { client, wait } = session;
  const { controller } = edge;
  let restarted = false;
  wait.onStall(STALLED_MS, async (verdict) => {
    if (!controller || restarted || !isOnly("gateway-status-missing", verdict)) return;
    if (!(await isInOurClass(client, edge))) return;
    const now = await client.serverTime();
    const pods = viewsOf("Pod", await client.list({ apiVersion: "v1", kind: "Pod", ...controller }));
    // A controller that is down or crashing has not lost a status, and deleting its pods would only lose their logs.
    const working = pods.filter((pod) => !pod.metadata.deletionTimestamp && isHealthy(pod) && !instabilityOf(pod, now));
    if (working.length === 0) return;
    for (const pod of working) await client.delete(pod);
    restarted = true;
    wait.report("Restarting Envoy Gateway's controller, which may have lost a status.");
  });
  return session;
}

/** The controller ignores a Gateway that is gone or has moved to another class, and any Gateway whose class is gone. */
async function isInOurClass(client: Client, { addressOf, gatewayClass }: EdgeTarget): Promise<boolean> {
  if (!gatewayClass) return true;
  const [gateway, liveClass] = await Promise.all([client.get(addressOf), client.get(gatewayClass)]);
  const exist = [gateway, liveClass].every((object) => object && !object.metadata.deletionTimestamp);
  return exist && viewOf("Gateway", gateway)?.spec?.gatewayClassName === gatewayClass.name;
}
