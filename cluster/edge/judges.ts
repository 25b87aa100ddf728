/**
 * Pure judges for Gateway API objects. None looks at the HTTPS listener, or at the Gateway's own Accepted and Programmed:
 * until the certificate exists, Envoy Gateway reports that listener as invalid, and Traefik the whole Gateway.
 */

import { type Condition, conditionOf, isFalse, isTrue, wordsOf } from "../../kube/conditions";
import type { KubeObject, ObjectRef } from "../../kube/object";
import {
  ABSENT,
  DELETING,
  failed,
  type Reason,
  ready,
  type Verdict,
  type Waiting,
  waitingOn,
} from "../../kube/verdict";
import { isKind, type Live, type ParentRef } from "../../kube/views";

const RESTORE = "if somebody has deleted or edited it, run pulumi up --refresh.";

/** The edge's objects are applied before they are checked, so waiting alone seldom brings an absent one. */
export const MISSING: Waiting = { ...ABSENT, remedy: RESTORE };

export function addressesOf(object: KubeObject | undefined): string[] {
  return [...new Set(reportedAddresses(object))].sort();
}

function reportedAddresses(object: KubeObject | undefined): string[] {
  if (isKind(object, "Gateway")) return object.status?.addresses?.map(({ value }) => value) ?? [];
  if (!isKind(object, "Service", "Ingress")) return [];
  return object.status?.loadBalancer?.ingress?.flatMap(({ ip, hostname }) => ip ?? hostname ?? []) ?? [];
}

/** Until a controller writes a condition, the Gateway API's CRDs give it the status Unknown. */
function reasonOf(condition: Condition | undefined): Reason {
  return isFalse(condition) ? "condition-unmet" : "gateway-status-missing";
}

export function judgeGatewayClass(gatewayClass: Live<"GatewayClass"> | undefined): Verdict {
  if (!gatewayClass) return MISSING;
  const accepted = conditionOf(gatewayClass, "Accepted");
  if (isTrue(accepted)) return ready("accepted");
  const remedy = "check that the class's controller is running.";
  return waitingOn(reasonOf(accepted), `not accepted: ${wordsOf(accepted)}`, remedy);
}

export function judgeHttpListener(gateway: Live<"Gateway"> | undefined, name: string, routes: number): Verdict {
  if (!gateway) return MISSING;
  if (gateway.metadata.deletionTimestamp) return DELETING;
  if (gateway.spec?.listeners.every((listener) => listener.name !== name)) {
    return waitingOn("detached", `it has no listener ${name}`, RESTORE);
  }
  const listener = gateway.status?.listeners?.find((status) => status.name === name);
  const accepted = conditionOf(gateway, "Accepted", listener ?? {});
  if (isFalse(accepted) && accepted.reason === "PortUnavailable") {
    return failed(
      `listener ${name}: ${wordsOf(accepted)}`,
      "set edge.ports to the ports that the controller listens on. Traefik's chart, as in k3s, uses { http: 8000, https: 8443 }.",
      "condition-unmet",
    );
  }
  const programmed = conditionOf(gateway, "Programmed", listener ?? {});
  if (!isTrue(programmed)) {
    const cause = isFalse(accepted) ? accepted : programmed;
    return waitingOn(reasonOf(cause), `listener ${name} is not programmed: ${wordsOf(cause)}`);
  }
  const attached = listener?.attachedRoutes ?? 0;
  // If a route is at fault, its own verdict has another reason. If none is, the count is out of date.
  return attached >= routes
    ? ready("programmed")
    : waitingOn("gateway-status-missing", `listener ${name} has ${attached} of ${routes} routes attached`);
}

/** Whether the Gateway has accepted the route, on `listener` if one is named. The route's backends are not judged. */
export function judgeRoute(
  route: Live<"HTTPRoute" | "GRPCRoute"> | undefined,
  gateway: ObjectRef,
  listener?: string,
): Verdict {
  if (!route) return MISSING;
  if (route.metadata.deletionTimestamp) return DELETING;
  const isOurParent = ({ name, namespace = route.metadata.namespace, sectionName }: ParentRef): boolean =>
    name === gateway.name && namespace === gateway.namespace && (!listener || !sectionName || sectionName === listener);
  if (route.spec && !route.spec.parentRefs?.some(isOurParent)) {
    const parent = `${listener ? `listener ${listener} of ` : ""}${gateway.kind} ${gateway.namespace}/${gateway.name}`;
    return waitingOn("detached", `its parentRefs do not name ${parent}`, RESTORE);
  }
  const parent = route.status?.parents?.find(({ parentRef }) => isOurParent(parentRef));
  const accepted = conditionOf(route, "Accepted", parent ?? {});
  if (isTrue(accepted)) return ready("accepted");
  const remedy = isFalse(accepted) ? "check the hostname and allowedRoutes of the Gateway's listener." : undefined;
  return waitingOn(reasonOf(accepted), `not accepted: ${wordsOf(accepted)}`, remedy);
}
