/** Explains an object that is not ready by its pods, their events and their logs. */
import type { KubeObject } from "../../kube/object";
import { isKind, type Live, viewsOf } from "../../kube/views";
import { ApiError } from "../api/api-error";
import type { ClusterReader } from "../api/client";
import { isHealthy, newestEvent, type Trouble, troubleOf } from "./pod-trouble";
import { POD_CONTROLLERS } from "./workload-judges";
import { podsOf, selectorOf } from "./workload-pods";

export async function newestWarning(client: ClusterReader, { metadata }: KubeObject): Promise<string | undefined> {
  const fieldSelector = `involvedObject.uid=${metadata.uid},type=Warning`;
  const events = await client.list({ apiVersion: "v1", kind: "Event", namespace: metadata.namespace, fieldSelector });
  return newestEvent(viewsOf("Event", events));
}

export async function diagnosePod(client: ClusterReader, pod: Live<"Pod">): Promise<Trouble> {
  return withLog(client, pod, troubleOf(pod) ?? { words: (await newestWarning(client, pod)) ?? startingWords(pod) });
}

/** Adds the pod's name, and the last log lines where the trouble points at a log. Given a count, each has a line of its own. */
export async function withLog(
  client: ClusterReader,
  pod: Live<"Pod">,
  trouble: Trouble,
  count?: number,
): Promise<Trouble> {
  const log = trouble.log ? `; ${await lastLines(client, pod, trouble.log, count)}` : "";
  return { words: `pod ${pod.metadata.name}: ${trouble.words}${log}`, remedy: trouble.remedy };
}

export async function diagnoseWorkload(client: ClusterReader, workload: KubeObject): Promise<Trouble | undefined> {
  if (isKind(workload, "Pod")) return diagnosePod(client, workload);
  if (!isKind(workload, ...POD_CONTROLLERS, "Job") || !selectorOf(workload)) return undefined;
  const pods = await podsOf(client, workload);
  const stuck = pods.filter((pod) => !isHealthy(pod) && !pod.metadata.deletionTimestamp);
  const newestFirst = stuck.toSorted((a, b) => createdAt(b).localeCompare(createdAt(a)));
  const culprit = newestFirst.find(troubleOf) ?? newestFirst[0];
  if (culprit) return diagnosePod(client, culprit);
  // If there is no such pod, admission may have refused to create it. The controller says so in an event.
  const words = await newestWarning(client, workload);
  return words ? { words } : undefined;
}

function createdAt(pod: Live<"Pod">): string {
  return pod.metadata.creationTimestamp ?? "";
}

function startingWords(pod: Live<"Pod">): string {
  const phase = pod.status?.phase ?? "Pending";
  return phase === "Running" ? "running, not ready yet" : phase === "Pending" ? "starting" : phase;
}

async function lastLines(
  client: ClusterReader,
  pod: Live<"Pod">,
  { container, previous }: NonNullable<Trouble["log"]>,
  count: number | undefined,
): Promise<string> {
  try {
    const log = (await client.logTail(pod, container, previous, count)).trim();
    if (!log) return "it logged nothing";
    return `last log lines:${count ? `\n${log.replace(/^/gm, "  ")}` : ` ${log.replaceAll("\n", " | ")}`}`;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    // The kubelet is often out of the API server's reach, which must not hide the trouble itself.
    return `its log cannot be read (${error.message})`;
  }
}
