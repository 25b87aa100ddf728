/** The OpenTelemetry operator's kinds. */
import { listAt, numberAt, textAt, valueAt } from "../fields";
import type { KubeObject } from "../object";
import type { FieldPath } from "../paths";
import { type CustomKind, type CustomPods, containerImagesAt, podSpecIn, unlessSet } from "./descriptor";

const IMAGES = ["spec.image", "spec.additionalContainers[].image", ...containerImagesAt("spec")];
const LANGUAGES = ["java", "nodejs", "python", "dotnet", "go", "apacheHttpd", "nginx"];
const LONGEST_LABEL = 63;

function podsAt(resource: KubeObject, at: FieldPath, component: string): CustomPods {
  const holder = valueAt(resource, ...at);
  const instance = `${resource.metadata.namespace}.${resource.metadata.name}`;
  const labels = {
    "app.kubernetes.io/instance": instance,
    "app.kubernetes.io/component": `opentelemetry-${component}`,
  };
  const count = Math.max(numberAt(holder, "replicas") ?? 1, numberAt(holder, "autoscaler", "minReplicas") ?? 0);
  const running = textAt(holder, "mode") === "daemonset" ? "each-node" : count;
  return {
    at,
    spec: podSpecIn(holder, listAt(holder, "additionalContainers")),
    count: textAt(resource, "spec", "managementState") === "unmanaged" ? 0 : running,
    // The operator shortens a longer value in a way of its own.
    labels: instance.length <= LONGEST_LABEL ? labels : undefined,
  };
}

function hasAllocator(collector: KubeObject): boolean {
  return valueAt(collector, "spec", "targetAllocator", "enabled") === true;
}

function deploymentKind(kind: string, component: string): CustomKind {
  return {
    groupKind: `${kind}.opentelemetry.io`,
    pods: (resource) => [podsAt(resource, ["spec"], component)],
    images: IMAGES,
    unsetImages: (resource) => unlessSet(resource, "spec.image"),
  };
}

export const OPENTELEMETRY_KINDS: readonly CustomKind[] = [
  {
    groupKind: "OpenTelemetryCollector.opentelemetry.io",
    pods: (resource) => [
      // A sidecar runs in other people's pods, and its schema refuses tolerations.
      { ...podsAt(resource, ["spec"], "collector"), isOff: textAt(resource, "spec", "mode") === "sidecar" },
      { ...podsAt(resource, ["spec", "targetAllocator"], "targetallocator"), isOff: !hasAllocator(resource) },
    ],
    images: [...IMAGES, "spec.targetAllocator.image"],
    unsetImages: (resource) => [
      ...unlessSet(resource, "spec.image"),
      ...(hasAllocator(resource) ? unlessSet(resource, "spec.targetAllocator.image") : []),
    ],
  },
  deploymentKind("TargetAllocator", "targetallocator"),
  deploymentKind("OpAMPBridge", "opamp-bridge"),
  {
    groupKind: "Instrumentation.opentelemetry.io",
    pods: () => [],
    images: [...LANGUAGES.map((language) => `spec.${language}.image`), "spec.java.extensions[].image"],
    unsetImages: (resource) =>
      LANGUAGES.filter((language) => valueAt(resource, "spec", language)).flatMap((language) =>
        unlessSet(resource, `spec.${language}.image`),
      ),
  },
];
