/**
 * Azure's load balancer controller waits up to 5 minutes after an error, even if its role works by now. Any edit of
 * the Service's annotations ends that wait.
 */
import { lacksRole } from "../../azure/load-balancer-events";
import type { EdgeTarget } from "../../edges/descriptor";
import { OWNER_ANNOTATION } from "../../kube/marks";
import { annotationOf, nameOf, refTo } from "../../kube/object";
import { isOnly, type Waiting } from "../../kube/verdict";
import { newestWarning } from "../objects/diagnosis";
import { proxyServices } from "../objects/services";
import type { Session } from "../wait/session";
import { hasItsAddress } from "./load-balancer";

const RETRY_ANNOTATION = "cluster-addons/load-balancer-retried";

/** For a wait that has stalled. It leaves each Service as it found it. */
export async function retryLoadBalancers(
  { client, wait }: Session,
  edges: readonly EdgeTarget[],
  verdict: Waiting,
): Promise<void> {
  if (!isOnly("load-balancer-pending", verdict)) return;
  for (const edge of edges) {
    for (const service of await proxyServices(client, edge)) {
      // A Service that a controller makes for our Gateway has no mark.
      const isOurs = edge.addressOf.kind === "Gateway" || annotationOf(service, OWNER_ANNOTATION) !== undefined;
      if (!isOurs || hasItsAddress(service, edge) || !lacksRole(await newestWarning(client, service))) continue;
      for (const value of ["true", null]) {
        await client.patch(refTo(service), { metadata: { annotations: { [RETRY_ANNOTATION]: value } } });
      }
      wait.report(`Asking Azure to try ${nameOf(service)} again: a new role can take 10 minutes to work.`);
    }
  }
}
