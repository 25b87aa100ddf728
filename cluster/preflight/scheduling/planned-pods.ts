/** The pods that a plan leads to, also those that a controller makes at run time. Pure. */

import { formatPath } from "../../../config/problems";
import type { ControllerPods } from "../../../edges/descriptor";
import { EDGE_KINDS } from "../../../edges/table";
import { type Fields, fieldsAt, numberAt, textAt, valueAt, withoutNulls } from "../../../kube/fields";
import { podSpecPath } from "../../../kube/kinds";
import { type KubeObject, nameOf, type ObjectRef, refTo } from "../../../kube/object";
import type { Live } from "../../../kube/views";
import type { PlacedPods } from "../../../plan/addon/custom-pods";
import type { ChartPlan } from "../../../plan/chart/chart-plan";
import { dueEvents } from "../../../plan/chart/events";
import type { SitePlan } from "../../../plan/site/site-plan";
import type { Part, Plan } from "../../../plan/stack";
import { argsOf } from "../../../transforms/containers";
import { placePodSpec } from "../../../transforms/placement";

/** Pods that are all alike. */
export interface PlannedPods {
  readonly part: string;
  /** The setting that places them, for messages. */
  readonly placementSetting: string;
  readonly name: string;
  readonly namespace: string | undefined;
  readonly spec: Fields;
  /** Those of a workload's pod template. */
  readonly labels?: Fields;
  /** How many run at once. For a DaemonSet, on each node. */
  readonly count: number;
  /** Brief pods end, and can take turns. Occasional ones run at times of their own, and `up` does not wait for them. */
  readonly life: "lasting" | "daemon" | "brief" | "occasional";
  /** Once this object exists, brief pods may not have to run again, and pods that we cannot recognise may be running. */
  readonly outcome?: ObjectRef;
  /** The parts whose pods are sure to be running when these brief ones start. */
  readonly after?: readonly string[];
  /** Set where an operator makes them for a custom resource. */
  readonly custom?: PlacedPods;
  /** Whether a pod of that namespace is one of these. */
  includes(pod: Live<"Pod">): boolean;
}

type Unplaced = Omit<PlannedPods, "part" | "placementSetting">;

/** The defaults in cert-manager's source. */
const SOLVER = { cpu: "10m", memory: "64Mi" };

export function plannedPods(plan: Plan, parts: readonly Part[]): PlannedPods[] {
  return parts
    .flatMap(({ name: part, objects, placementSetting }) => {
      const addon = plan.addons.find(({ name }) => name === part);
      const edge = plan.edges.find((edge) => edge.part === part);
      const site = plan.sites.find((site) => site.part === part);
      // An add-on's manifest may also hold objects for which an edge's controller makes pods.
      const proxies = EDGE_KINDS.flatMap((kind) =>
        objects.flatMap((object) => kind.controllerPods(object, kind === edge?.kind ? edge.layout.target : undefined)),
      );
      const placedBy = (placementSetting: string) => (pods: Unplaced) => ({ ...pods, part, placementSetting });
      return [
        ...objects.flatMap(workloadPods).map(placedBy(placementSetting)),
        ...(addon?.chart ? hookPods(addon.chart) : []).map(placedBy(placementSetting)),
        ...(addon?.customPods ?? []).map(operatorPods).map(placedBy(placementSetting)),
        ...proxies.map(proxyPods).map(placedBy(edge?.controller?.placementSetting ?? placementSetting)),
        ...(site ? solverPods(site, parts) : []).map(placedBy(placementSetting)),
      ];
    })
    .filter(({ count }) => count > 0);
}

/** Whether a pod with this spec is meant to end. */
export function isBrief(spec: unknown): boolean {
  return (textAt(spec, "restartPolicy") ?? "Always") !== "Always";
}

function workloadPods(object: KubeObject): Unplaced[] {
  const path = podSpecPath(object);
  if (!path) return [];
  const { name, namespace } = object.metadata;
  const spec = withoutNulls(fieldsAt(object, ...path));
  const pods: Unplaced = {
    name: nameOf(object),
    namespace,
    spec,
    labels: fieldsAt(object, ...path.slice(0, -1), "metadata", "labels"),
    count: numberAt(object, "spec", "replicas") ?? 1,
    life: "lasting",
    includes: (pod) => ownerOf(pod, object.kind) === name,
  };
  // A Deployment's ReplicaSets and a CronJob's Jobs have its name and a suffix.
  const through = (kind: string) => (pod: Live<"Pod">) => ownerOf(pod, kind)?.replace(/-[^-]+$/, "") === name;
  switch (object.kind) {
    case "Deployment":
      return [{ ...pods, includes: through("ReplicaSet") }];
    case "DaemonSet":
      return [{ ...pods, count: 1, life: "daemon" }];
    case "Job":
      return [{ ...pods, count: parallelismOf(object.spec), life: "brief", outcome: refTo(object) }];
    case "CronJob": {
      const suspended = valueAt(object, "spec", "suspend") === true;
      const count = suspended ? 0 : parallelismOf(valueAt(object, "spec", "jobTemplate", "spec"));
      return [{ ...pods, count, life: "occasional", includes: through("Job") }];
    }
    case "Pod": {
      const pod = { ...pods, includes: ({ metadata }: KubeObject) => metadata.name === name };
      return [isBrief(spec) ? { ...pod, life: "brief", outcome: refTo(object) } : pod];
    }
    default:
      return [pods];
  }
}

/** Those of the hooks that this run will start. A Job that an earlier run left does not spare them. */
function hookPods({ revision, finishedHooks, stage }: ChartPlan): Unplaced[] {
  const due = new Set(dueEvents(revision, finishedHooks, stage).flatMap(({ hooks }) => hooks));
  return [...due].flatMap(workloadPods).map((pods) => ({ ...pods, name: `the hook ${pods.name}`, outcome: undefined }));
}

function ownerOf(pod: Live<"Pod">, kind: string): string | undefined {
  return pod.metadata.ownerReferences?.find((owner) => owner.kind === kind)?.name;
}

function parallelismOf(job: unknown): number {
  if (valueAt(job, "suspend") === true) return 0;
  return Math.min(numberAt(job, "parallelism") ?? 1, numberAt(job, "completions") ?? Infinity);
}

function operatorPods(custom: PlacedPods): Unplaced {
  const { resource, at, spec, count, labels, placement } = custom;
  return {
    name: `the pods of ${nameOf(resource)}${at.length > 1 ? ` (${formatPath(at)})` : ""}`,
    namespace: resource.metadata.namespace,
    spec: placePodSpec(withoutNulls(spec), placement),
    count: count === "each-node" ? 1 : count,
    life: count === "each-node" ? "daemon" : "lasting",
    outcome: labels ? undefined : refTo(resource),
    custom,
    includes: ({ metadata }) =>
      labels !== undefined && Object.entries(labels).every(([key, value]) => metadata.labels?.[key] === value),
  };
}

/** Where to change pods that the placement does not reach. Undefined for all others. */
export function placedElsewhere({ custom, part }: PlannedPods): string | undefined {
  if (custom?.placedBy === "patch") return `the patch under addons.${part}.patches`;
  return custom?.placedBy === "resource" ? `${nameOf(custom.resource)} itself` : undefined;
}

function proxyPods({ name, spec, count, running }: ControllerPods): Unplaced {
  const labels = running?.labelSelector.split(",").map((label) => label.split("="));
  return {
    name,
    namespace: running?.namespace,
    spec,
    count,
    life: running ? "lasting" : "occasional",
    includes: (pod) => labels?.every(([key = "", value]) => pod.metadata.labels?.[key] === value) ?? false,
  };
}

/** One for each host, while its HTTP-01 challenge lasts. */
function solverPods({ order, edge, settings }: SitePlan, parts: readonly Part[]): Unplaced[] {
  if (!order) return [];
  const { issuer, certificate } = order;
  // An issuer's HTTP-01 solvers all have the same pod template.
  const [solver] = Object.values(fieldsAt(issuer.object, "spec", "acme", "solvers", 0, "http01"));
  if (!solver) return [];
  const template = fieldsAt(solver, "podTemplate", "spec");
  const { name, namespace } = certificate.metadata;
  const requests = { cpu: solverRequest(parts, "cpu"), memory: solverRequest(parts, "memory") };
  return [
    {
      name: "the ACME solver pods",
      namespace,
      spec: {
        ...template,
        nodeSelector: { "kubernetes.io/os": "linux", ...fieldsAt(template, "nodeSelector") },
        containers: [{ resources: { requests } }],
      },
      count: settings.hosts.length,
      life: settings.waitForDns ? "brief" : "occasional",
      outcome: { apiVersion: "v1", kind: "Secret", namespace, name: settings.secretName },
      after: ["cert-manager", edge.part, ...(edge.controller ? [edge.controller.name] : [])],
      includes: (pod) => ownerOf(pod, "Challenge")?.startsWith(`${name}-`) ?? false,
    },
  ];
}

function solverRequest(parts: readonly Part[], resource: keyof typeof SOLVER): string {
  const flag = `--acme-http01-solver-resource-request-${resource}`;
  const words = (parts.find(({ name }) => name === "cert-manager")?.objects ?? [])
    .flatMap((object) => argsOf(object, "cert-manager-controller"))
    .flatMap((arg) => arg.split("="));
  return (words.includes(flag) && words[words.lastIndexOf(flag) + 1]) || SOLVER[resource];
}
