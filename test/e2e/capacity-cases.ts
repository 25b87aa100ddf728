// Seeded random clusters and workloads, small and tight enough to fall on both sides of what the scheduler places.
import fc from "fast-check";
import type { Fields } from "../../kube/fields";
import type { KubeObject } from "../../kube/object";

/** Every node and pod of a case has this label, and its planned pods select it. */
export const CASE_LABEL = "case";
export const JOINING_TAINT = "node.kubernetes.io/not-ready";

export const CLASSES: KubeObject[] = [
  { apiVersion: "scheduling.k8s.io/v1", kind: "PriorityClass", metadata: { name: "high" }, value: 1000 },
  { apiVersion: "scheduling.k8s.io/v1", kind: "PriorityClass", metadata: { name: "low" }, value: -10 },
  {
    apiVersion: "node.k8s.io/v1",
    kind: "RuntimeClass",
    metadata: { name: "vm" },
    handler: "vm",
    overhead: { podFixed: { cpu: "250m", memory: "128Mi" } },
    scheduling: { tolerations: [{ key: "spot", operator: "Exists" }] },
  },
];

const FATES = ["stays", "ended", "terminating", "will end"] as const;

export interface Case {
  readonly id: string;
  readonly nodes: readonly KubeObject[];
  readonly existing: readonly { readonly pod: KubeObject; readonly fate: (typeof FATES)[number] }[];
  readonly planned: readonly KubeObject[];
}

function oneIn<T>(times: number, some: fc.Arbitrary<T>): fc.Arbitrary<T | undefined> {
  return fc.oneof({ weight: 1, arbitrary: some }, { weight: times - 1, arbitrary: fc.constant(undefined) });
}

const pick = fc.constantFrom;
// Round sizes, so that a pod often needs exactly what is left.
const cpu = pick<string | number>("0", "125m", "250m", "250m", "0.25", 0.5, "5e-1", "501m", "750000u", 1);
const memory = pick<string | number>("0", "128Mi", "256Mi", "0.25Gi", 268435456, "524288Ki", "500M", "3e8", "1Gi");
const amounts = fc.record({ cpu, memory: oneIn(2, memory) });
const resources = fc.oneof(
  { weight: 4, arbitrary: fc.record({ requests: amounts }) },
  { weight: 1, arbitrary: fc.record({ limits: amounts }) },
  {
    weight: 1,
    arbitrary: fc.record({ requests: fc.record({ cpu }), limits: fc.constant({ cpu: 2, memory: "256Mi" }) }),
  },
  { weight: 1, arbitrary: fc.constant({}) },
);

const named = (prefix: string, containers: readonly Fields[] = []): Fields[] =>
  containers.map((container, index) => ({ name: `${prefix}-${index}`, image: "none", ...container }));

const perContainer = fc.record({
  containers: fc.array(fc.record({ resources }), { minLength: 1, maxLength: 2 }),
  initContainers: oneIn(
    3,
    fc.array(fc.record({ resources, restartPolicy: oneIn(2, pick("Always")) }), { maxLength: 3 }),
  ),
  resources: fc.constant(undefined),
});
const perPod = fc.record({
  containers: pick<Fields[]>([{}], [{ resources: { requests: { cpu: "125m" } } }]),
  initContainers: fc.constant(undefined),
  resources: pick(
    { requests: { cpu: "750m" } },
    { limits: { cpu: "1", memory: "1Gi" } },
    { requests: { memory: "1Gi" } },
  ),
});
const size = fc
  .tuple(fc.oneof({ weight: 5, arbitrary: perContainer }, { weight: 1, arbitrary: perPod }), oneIn(6, pick("vm")))
  .map(([{ containers, initContainers, resources }, runtimeClassName]) => ({
    containers: named("main", containers),
    initContainers: named("init", initContainers),
    resources,
    runtimeClassName,
  }));

const nodeShape = fc.record({
  labels: fc.record({ zone: pick("a", "a", "b"), rank: oneIn(2, pick("1", "5", "5.5")) }),
  taint: oneIn(
    3,
    pick<Fields>(
      { key: "pool", value: "system", effect: "NoSchedule" },
      { key: "pool", value: "gpu", effect: "NoExecute" },
      { key: "spot", effect: "NoSchedule" },
      { key: "spot", effect: "PreferNoSchedule" },
      { key: JOINING_TAINT, effect: "NoSchedule" },
    ),
  ),
  unschedulable: oneIn(15, pick(true)),
  allocatable: fc.record({
    cpu: pick("1", "1500m", "2", "3", "4"),
    memory: pick("1Gi", "2Gi", "4G", "8Gi"),
    pods: pick("3", "5", "110", "110"),
  }),
  pods: fc.array(
    fc.record({
      size,
      fate: oneIn(3, pick(...FATES)),
      priorityClassName: oneIn(6, pick("high", "low")),
    }),
    { maxLength: 2 },
  ),
});

const rule = pick<Fields>(
  { key: "zone", operator: "In", values: ["a", "c"] },
  { key: "zone", operator: "NotIn", values: ["b"] },
  { key: "rank", operator: "NotIn", values: ["1"] },
  { key: "rank", operator: "Exists" },
  { key: "rank", operator: "DoesNotExist" },
  { key: "rank", operator: "Gt", values: ["1"] },
  { key: "rank", operator: "Lt", values: ["6"] },
);
const term = fc.record({ matchExpressions: fc.array(rule, { minLength: 1, maxLength: 2 }) });

const workloadShape = fc.record({
  kind: pick("Deployment", "Deployment", "Deployment", "StatefulSet", "DaemonSet", "Job", "Pod"),
  count: pick(1, 1, 2, 3),
  size,
  tolerations: fc.subarray<Fields>([
    { key: "pool", operator: "Exists" },
    { key: "pool", value: "system" },
    { key: "pool", operator: "Exists", effect: "NoSchedule" },
    { key: "spot", operator: "Exists", effect: "NoSchedule" },
  ]),
  zone: oneIn(6, pick("a", "a", "b")),
  terms: oneIn(5, fc.array(term, { minLength: 1, maxLength: 2 })),
  priorityClassName: oneIn(10, pick("high")),
});

type ShapeOf<T> = T extends fc.Arbitrary<infer Shape> ? Shape : never;

function workloadOf(id: string, name: string, shape: ShapeOf<typeof workloadShape>): KubeObject {
  const { kind, count, size, tolerations, zone, terms, priorityClassName } = shape;
  const labels = { [CASE_LABEL]: id, app: name };
  const metadata = { name, namespace: "default", labels };
  const spec = {
    ...size,
    tolerations,
    priorityClassName,
    terminationGracePeriodSeconds: 0,
    nodeSelector: { [CASE_LABEL]: id, zone },
    affinity: terms && {
      nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: terms } },
    },
  };
  if (kind === "Pod") return { apiVersion: "v1", kind, metadata, spec };
  if (kind === "Job") {
    const template = { metadata: { labels }, spec: { ...spec, restartPolicy: "Never" } };
    return { apiVersion: "batch/v1", kind, metadata, spec: { parallelism: count, completions: count, template } };
  }
  return {
    apiVersion: "apps/v1",
    kind,
    metadata,
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec },
      replicas: kind === "DaemonSet" ? undefined : count,
      podManagementPolicy: kind === "StatefulSet" ? "Parallel" : undefined,
    },
  };
}

export function randomCases(seed: number, numRuns: number): Case[] {
  const shapes = fc.record({
    nodes: fc.array(nodeShape, { minLength: 1, maxLength: 3 }),
    workloads: fc.array(workloadShape, { minLength: 1, maxLength: 2 }),
  });
  const cases = fc.sample(shapes, { seed, numRuns, unbiased: true }).map(({ nodes, workloads }, number): Case => {
    const id = `c${number}`;
    return {
      id,
      nodes: nodes.map(({ labels, taint, unschedulable, allocatable }, index) => ({
        apiVersion: "v1",
        kind: "Node",
        metadata: { name: `${id}-${index}`, labels: { ...labels, [CASE_LABEL]: id } },
        spec: { taints: taint && [taint], unschedulable },
        status: { capacity: allocatable, allocatable },
      })),
      existing: nodes.flatMap(({ pods }, node) =>
        pods.map(({ size, fate = "stays", priorityClassName }, index) => ({
          fate,
          pod: {
            apiVersion: "v1",
            kind: "Pod",
            metadata: { name: `${id}-${node}-old-${index}`, namespace: "default", labels: { [CASE_LABEL]: id } },
            spec: {
              ...size,
              priorityClassName,
              nodeName: `${id}-${node}`,
              tolerations: [{ operator: "Exists" }],
              restartPolicy: fate === "will end" ? "Never" : "Always",
              // With no kubelet, a pod goes at once or never.
              terminationGracePeriodSeconds: fate === "terminating" ? 3600 : 0,
            },
          },
        })),
      ),
      planned: workloads.map((shape, index) => workloadOf(id, `${id}-new-${index}`, shape)),
    };
  });
  // Drops the keys that are undefined, as a manifest has none.
  return JSON.parse(JSON.stringify(cases));
}
