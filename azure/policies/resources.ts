/**
 * Deployment Safeguards rewrite the requests and limits of containers. A value of ours that they raise is drift for ever,
 * and their defaults reserve 2 GiB and cap the CPU at its request. So we send values that they leave alone.
 */
import { envoyGatewayEdge } from "../../edges/envoy-gateway";
import { type Fields, fieldsAt, isFields, listAt, mergeAt, valueAt } from "../../kube/fields";
import { podSpecPath } from "../../kube/kinds";
import type { KubeObject } from "../../kube/object";
import { thousandthsOf } from "../../kube/quantity";

const LEAST = { cpu: "100m", memory: "100Mi" };
/** For a container that is meant to have no CPU limit, which Safeguards do not allow. */
const CPU_LIMIT = "1";
const PROXY = ["spec", "provider", "kubernetes", "envoyDeployment", "container"];

/** What is no quantity stays, so that the API server names it. */
function atLeast(quantity: unknown, least: string): unknown {
  return thousandthsOf(quantity) < thousandthsOf(least) ? least : quantity;
}

function safeguarded(resources: unknown): Fields {
  const requestOf = (key: keyof typeof LEAST): unknown =>
    // Kubernetes takes a limit for the missing request.
    atLeast(valueAt(resources, "requests", key) ?? valueAt(resources, "limits", key) ?? 0, LEAST[key]);
  const [cpuLimit, memoryLimit] = [valueAt(resources, "limits", "cpu"), valueAt(resources, "limits", "memory")];
  const requests = { cpu: requestOf("cpu"), memory: requestOf("memory") };
  const limits = {
    cpu: cpuLimit === undefined ? atLeast(requests.cpu, CPU_LIMIT) : atLeast(cpuLimit, LEAST.cpu),
    ...(memoryLimit !== undefined && { memory: atLeast(memoryLimit, LEAST.memory) }),
  };
  return mergeAt(mergeAt(fieldsAt(resources), ["requests"], requests), ["limits"], limits);
}

export function safeguardedPodSpec(spec: Fields): Fields {
  const sized = (container: unknown): unknown =>
    isFields(container) ? { ...container, resources: safeguarded(container.resources) } : container;
  const lists = ["containers", "initContainers"].filter((list) => listAt(spec, list).length > 0);
  return { ...spec, ...Object.fromEntries(lists.map((list) => [list, listAt(spec, list).map(sized)])) };
}

/** Sizes the containers of a workload, or the proxy of an EnvoyProxy. Returns any other object as it is. */
export function withSafeguardedResources(object: KubeObject): KubeObject {
  const path = podSpecPath(object);
  if (path) return mergeAt(object, path, safeguardedPodSpec(fieldsAt(object, ...path)));
  // Envoy Gateway asks for 100m and sets no limit, so Safeguards would hold all of the edge's traffic to a tenth of a CPU.
  const [proxy] = envoyGatewayEdge.controllerPods(object, undefined);
  const resources = proxy && safeguarded(valueAt(proxy.spec, "containers", 0, "resources"));
  return resources ? mergeAt(object, PROXY, { resources }) : object;
}
