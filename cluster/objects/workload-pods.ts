/** Finds the pods of workloads, or why a DaemonSet rightly has none. */
import type { KubeObject } from "../../kube/object";
import { absentPlatformOf } from "../../kube/platforms";
import { ready, type Verdict } from "../../kube/verdict";
import { isKind, type Live, viewsOf } from "../../kube/views";
import { FORBIDDEN, ifAllowed } from "../api/api-error";
import type { ClusterReader } from "../api/client";
import { type PodController, wantsNoPods } from "./workload-judges";

/** Workloads in more namespaces than this share one list of the whole cluster. */
const MOST_NAMESPACES = 3;
/** Keeps a request's URL within what proxies accept. */
const MOST_LABEL_VALUES = 100;

interface Requirement {
  readonly key: string;
  readonly operator: string;
  readonly values?: readonly string[];
}

function requirementsOf(workload: PodController | Live<"Job">): Requirement[] {
  const selector = isKind(workload, "ReplicationController")
    ? { matchLabels: workload.spec?.selector }
    : workload.spec?.selector;
  return [
    ...Object.entries(selector?.matchLabels ?? {}).map(([key, value]) => ({ key, operator: "In", values: [value] })),
    ...(selector?.matchExpressions ?? []),
  ];
}

function formatRequirement({ key, operator, values = [] }: Requirement): string {
  if (operator === "Exists") return key;
  if (operator === "DoesNotExist") return `!${key}`;
  if (operator === "In" && values.length === 1) return `${key}=${values[0]}`;
  return `${key} ${operator.toLowerCase()} (${values.join(",")})`;
}

/** As the `labelSelector` of a list request. */
export function selectorOf(workload: PodController | Live<"Job">): string {
  return requirementsOf(workload).map(formatRequirement).join(",");
}

function meets({ metadata }: Live<"Pod">, { key, operator, values = [] }: Requirement): boolean {
  const value = metadata.labels?.[key];
  const found = value !== undefined && (operator === "Exists" || operator === "DoesNotExist" || values.includes(value));
  return found === (operator === "In" || operator === "Exists");
}

/** Labels alone do not decide: a chart's Job, hook or test often has the labels that its Deployment selects. */
export function podFilter(workload: PodController): (pod: Live<"Pod">) => boolean {
  const { name, namespace } = workload.metadata;
  const requirements = requirementsOf(workload);
  return (pod) => {
    if (pod.metadata.namespace !== namespace || !requirements.every((each) => meets(pod, each))) return false;
    const owner = pod.metadata.ownerReferences?.find(({ controller }) => controller);
    // A controller makes no pod that may end.
    if (!owner) return (pod.spec?.restartPolicy ?? "Always") === "Always";
    // A Deployment's ReplicaSets have its name and a hash.
    return workload.kind === "Deployment"
      ? owner.kind === "ReplicaSet" && owner.name.replace(/-[^-]+$/, "") === name
      : owner.uid === workload.metadata.uid;
  };
}

/** In any phase. */
export async function podsOf(client: ClusterReader, workload: PodController | Live<"Job">): Promise<Live<"Pod">[]> {
  const query = { namespace: workload.metadata.namespace, labelSelector: selectorOf(workload) };
  const pods = viewsOf("Pod", await client.list({ apiVersion: "v1", kind: "Pod", ...query }));
  return isKind(workload, "Job") ? pods : pods.filter(podFilter(workload));
}

/** One selector that takes in the pods of all these workloads, by the label keys that all of them select on. */
function sharedSelector(workloads: readonly PodController[]): string {
  const all = workloads.map((workload) => requirementsOf(workload).filter(({ operator }) => operator === "In"));
  return [...new Set(all[0]?.map(({ key }) => key))]
    .flatMap((key) => {
      const each = all.map((requirements) => requirements.find((one) => one.key === key)?.values);
      const values = [...new Set(each.flatMap((some) => some ?? []))];
      if (each.includes(undefined) || values.length > MOST_LABEL_VALUES) return [];
      return formatRequirement({ key, operator: "In", values });
    })
    .join(",");
}

/**
 * A verdict on a DaemonSet that wants no pods because no node has its operating system or architecture, as with a
 * driver's half for Windows. Undefined for any other object, and for a user who may not list nodes.
 */
export async function judgeOtherPlatform(client: ClusterReader, object: KubeObject): Promise<Verdict | undefined> {
  if (!isKind(object, "DaemonSet") || !wantsNoPods(object)) return undefined;
  const platform = await ifAllowed(absentPlatform(client, object));
  return platform && platform !== FORBIDDEN ? ready(`no node has ${platform}, so it wants 0 pods`) : undefined;
}

/** Nodes are large, so it holds one page at a time, and stops at the first that has a node of the platform. */
async function absentPlatform(client: ClusterReader, { spec }: Live<"DaemonSet">): Promise<string | undefined> {
  let platform: string | undefined;
  for await (const page of client.pages({ apiVersion: "v1", kind: "Node" })) {
    if (page.length === 0) continue;
    platform = absentPlatformOf(spec?.template.spec, viewsOf("Node", page));
    if (!platform) return undefined;
  }
  return platform;
}

/** Each workload's running pods, without those that are being deleted. More workloads do not take more requests. */
export async function runningPodsOf(
  client: ClusterReader,
  workloads: readonly PodController[],
): Promise<ReadonlyMap<PodController, readonly Live<"Pod">[]>> {
  const found = new Map<PodController, Live<"Pod">[]>();
  async function collect(namespace: string | undefined): Promise<void> {
    const inScope = workloads.filter(({ metadata }) => !namespace || metadata.namespace === namespace);
    const filters = inScope.map((workload) => ({ workload, isOwn: podFilter(workload) }));
    const selectors = { labelSelector: sharedSelector(inScope), fieldSelector: "status.phase=Running" };
    for await (const page of client.pages({ apiVersion: "v1", kind: "Pod", namespace, ...selectors })) {
      const pods = viewsOf("Pod", page).filter(({ metadata }) => !metadata.deletionTimestamp);
      for (const { workload, isOwn } of filters) {
        found.set(workload, [...(found.get(workload) ?? []), ...pods.filter(isOwn)]);
      }
    }
  }
  const namespaces = [...new Set(workloads.map(({ metadata }) => metadata.namespace))];
  // A user may have the right to list pods in these namespaces only.
  if (namespaces.length <= MOST_NAMESPACES || (await ifAllowed(collect(undefined))) === FORBIDDEN) {
    await Promise.all(namespaces.map(collect));
  }
  return found;
}
