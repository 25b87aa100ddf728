/**
 * Envoy Gateway drops a status that it fails to write, as in an API server's restart, and writes it again only once it has
 * restarted itself. Its proxies go on serving, although a request may get a 503 as they reconnect.
 */

import type { EdgeTarget } from "../../edges/descriptor";
import { isOnly, type Waiting } from "../../kube/verdict";
import { viewOf, viewsOf } from "../../kube/views";
import type { Client } from "../api/client";
import { isHealthy } from "../objects/pod-trouble";
import { instabilityOf } from "../objects/restarts";
import type { Session } from "../wait/session";
import type { Wait } from "../wait/wait";
import { retryLoadBalancers } from "./azure-retry";

const STALLED_MS = 30_000;

/** Restarts the controller, at most once, if a wait stalls on nothing but Gateway API statuses that it should have written. */
export function wakingController(session: Session, ...edges: readonly EdgeTarget[]): Session {
  const wake = controllerWaker(session, edges);
  session.wait.onStall(STALLED_MS, async (verdict) => {
    await wake(verdict);
    await retryLoadBalancers(session, edges, verdict);
  });
  return session;
}

/** For waits that run side by side, of which only one may restart the controller. */
export function sharedWaking(session: Session, edges: readonly EdgeTarget[]): (wait: Wait) => void {
  const wake = controllerWaker(session, edges);
  let waking: Promise<void> | undefined;
  return (wait) =>
    wait.onStall(STALLED_MS, (verdict) => {
      waking ??= wake(verdict).finally(() => {
        waking = undefined;
      });
      return waking;
    });
}

/** The edges whose controller is ours all have the same one. */
function controllerWaker({ client, wait }: Session, edges: readonly EdgeTarget[]): (verdict: Waiting) => Promise<void> {
  const edge = edges.find(({ controller }) => controller);
  let restarted = false;
  return async (verdict) => {
    if (!edge?.controller || restarted || !isOnly("gateway-status-missing", verdict)) return;
    if (!(await isInOurClass(client, edge))) return;
    const now = await client.serverTime();
    const pods = viewsOf("Pod", await client.list({ apiVersion: "v1", kind: "Pod", ...edge.controller }));
    // A controller that is down or crashing has not lost a status, and deleting its pods would only lose their logs.
    const working = pods.filter((pod) => !pod.metadata.deletionTimestamp && isHealthy(pod) && !instabilityOf(pod, now));
    if (working.length === 0) return;
    for (const pod of working) await client.delete(pod);
    restarted = true;
    wait.report("Restarting Envoy Gateway's controller, which may have lost a status.");
  };
}

/** The controller ignores a Gateway that is gone or has moved to another class, and any Gateway whose class is gone. */
async function isInOurClass(client: Client, { addressOf, gatewayClass }: EdgeTarget): Promise<boolean> {
  if (!gatewayClass) return true;
  const [gateway, liveClass] = await Promise.all([client.get(addressOf), client.get(gatewayClass)]);
  const exist = [gateway, liveClass].every((object) => object && !object.metadata.deletionTimestamp);
  return exist && viewOf("Gateway", gateway)?.spec?.gatewayClassName === gatewayClass.name;
}
