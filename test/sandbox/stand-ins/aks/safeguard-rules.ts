// Stand-in for the rules of Deployment Safeguards at the level Enforce, written from AKS's documentation.
import { isDeepStrictEqual } from "node:util";
import type { V1Container, V1PodTemplateSpec, V1Service } from "@kubernetes/client-node";
import { thousandthsOf } from "../../../../kube/quantity";

const SIZES = { cpu: { least: "100m", unset: "500m" }, memory: { least: "100Mi", unset: "2Gi" } };

function resize(container: V1Container): void {
  const [requests, limits] = [{ ...container.resources?.requests }, { ...container.resources?.limits }];
  for (const [key, { least, unset }] of Object.entries(SIZES)) {
    if (!requests[key] && !limits[key]) requests[key] = limits[key] = unset;
    for (const amounts of [requests, limits]) {
      if (thousandthsOf(amounts[key]) < thousandthsOf(least)) amounts[key] = least;
    }
  }
  const cpu = requests.cpu ?? limits.cpu;
  if (cpu) [requests.cpu, limits.cpu] = [cpu, limits.cpu ?? cpu];
  container.resources = { ...container.resources, requests, limits };
}

/** A workload's pod template, as the two mutators leave it. */
export function mutated(kind: string, name: string, given: V1PodTemplateSpec): V1PodTemplateSpec {
  const template = structuredClone(given);
  const { spec } = template;
  if (!spec) return template;
  for (const container of [...spec.containers, ...(spec.initContainers ?? [])]) resize(container);
  const isSpread = spec.affinity?.podAntiAffinity || spec.topologySpreadConstraints?.length;
  if (isSpread || !["Deployment", "StatefulSet"].includes(kind)) return template;

  const labels = { ...template.metadata?.labels };
  const key = ["app", "app.kubernetes.io/name"].find((one) => labels[one]) ?? "default-antiaffinity-applabel";
  const matchLabels = { [key]: labels[key] ?? name };
  const overNodes = { topologyKey: "kubernetes.io/hostname", labelSelector: { matchLabels } };
  const preferred = [{ weight: 100, podAffinityTerm: overNodes }];
  template.metadata = { ...template.metadata, labels: { ...labels, ...matchLabels } };
  spec.affinity = { ...spec.affinity, podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: preferred } };
  spec.topologySpreadConstraints = [{ ...overNodes, maxSkew: 1, whenUnsatisfiable: "ScheduleAnyway" }];
  return template;
}

export function containerViolations(containers: readonly V1Container[]): string[] {
  return containers.flatMap(({ name, image = "", resources }) => [
    ...(/:latest$|^[^:@]*$/.test(image) && !image.startsWith("sandbox.invalid/")
      ? [`[azurepolicy-k8sazurev2containernolatestima-0] Avoiding the latest tag for container: ${name}`]
      : []),
    ...(resources?.requests?.cpu && resources.requests.memory
      ? []
      : [`[azurepolicy-k8sazurev1containerrequests-0] container <${name}> has no resource requests`]),
  ]);
}

/** The strict form of the rule. Later releases spare headless Services, and those with no port in common. */
export function serviceViolations({ metadata, spec }: V1Service, neighbours: readonly V1Service[]): string[] {
  return neighbours
    .filter((other) => other.metadata?.name !== metadata?.name)
    .filter((other) => spec?.selector && isDeepStrictEqual(other.spec?.selector, spec.selector))
    .map(
      (other) => `[azurepolicy-k8sazurev1uniqueserviceselecto-0] same selector as service <${other.metadata?.name}>`,
    );
}
