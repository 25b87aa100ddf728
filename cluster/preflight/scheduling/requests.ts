/** What a pod takes of a node, as the scheduler counts it. Pure. */
import { type Fields, listAt, textAt, valueAt } from "../../../kube/fields";
import { thousandthsOf } from "../../../kube/quantity";
import type { PodStatus } from "../../../kube/views";
import type { Amounts } from "./amounts";

/** `spec` may come from a manifest, and `status` is that of a live pod. An amount is NaN where the spec has something that is no quantity. */
export function requestsOf(spec: Fields, status?: PodStatus): Amounts {
  return {
    cpu: podRequest(spec, status, "cpu"),
    memory: Math.ceil(podRequest(spec, status, "memory") / 1000),
    pods: 1,
  };
}

function podRequest(spec: Fields, status: PodStatus | undefined, resource: string): number {
  const containers = [...listAt(spec, "containers"), ...listAt(spec, "initContainers")];
  // The pod's own limit stands in for its request only where no container asks for anything.
  const own = containers.some((container) => askedBy(container, resource) !== undefined)
    ? valueAt(spec, "resources", "requests", resource)
    : askedBy(spec, resource);
  const asked = own === undefined ? containersPeak(spec, status, resource) : thousandthsOf(own);
  return asked + thousandthsOf(valueAt(spec, "overhead", resource) ?? 0);
}

/** The API server fills a missing request in from the limit, but only in a pod, not in a template. */
function askedBy(holder: unknown, resource: string): unknown {
  return valueAt(holder, "resources", "requests", resource) ?? valueAt(holder, "resources", "limits", resource);
}

/** An init container runs beside the sidecars that come before it, and the main containers beside all of them. */
function containersPeak(spec: Fields, status: PodStatus | undefined, resource: string): number {
  let running = 0;
  let peak = 0;
  for (const container of listAt(spec, "initContainers")) {
    if (textAt(container, "restartPolicy") === "Always") running += heldBy(container, status, resource);
    else peak = Math.max(peak, running + thousandthsOf(askedBy(container, resource) ?? 0));
  }
  for (const container of listAt(spec, "containers")) running += heldBy(container, status, resource);
  return Math.max(peak, running);
}

/** While a container is resized in place, the larger size counts, unless the kubelet has refused the new one. */
function heldBy(container: unknown, status: PodStatus | undefined, resource: string): number {
  const asked = thousandthsOf(askedBy(container, resource) ?? 0);
  const reported = [...(status?.containerStatuses ?? []), ...(status?.initContainerStatuses ?? [])].find(
    ({ name }) => name === textAt(container, "name"),
  );
  if (!reported?.resources) return asked;
  const refused = status?.conditions?.some(
    ({ type, reason }) => type === "PodResizePending" && reason === "Infeasible",
  );
  return Math.max(
    refused ? 0 : asked,
    thousandthsOf(reported.resources.requests?.[resource] ?? 0),
    thousandthsOf(reported.allocatedResources?.[resource] ?? 0),
  );
}
