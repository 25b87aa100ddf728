/** Sums up what the cluster's pods take of each node. It keeps only sums, so its memory does not grow with the pods. */

import { thousandthsOf } from "../../../kube/quantity";
import type { Live } from "../../../kube/views";
import { type Amounts, amountsOf, fitsIn, minus, NOTHING, plus } from "./amounts";
import { obstacles } from "./node-fit";
import { isBrief, type PlannedPods } from "./planned-pods";
import { requestsOf } from "./requests";
import { RESTARTS, type Restart, restartOf } from "./restarts";

/** Why a pod may give its room up. */
export type Leaving = "terminating" | "brief" | "preemptible" | "replaced";

export class NodeRoom {
  /** How many of our pods run here as they are planned. */
  readonly running = new Map<PlannedPods, number>();
  readonly leaving = new Set<Leaving>();
  private taken = NOTHING;
  private takenPermanently = NOTHING;
  private takenByUs = NOTHING;

  constructor(readonly node: Live<"Node">) {}

  addStaying(requests: Amounts): void {
    this.taken = plus(this.taken, requests);
    this.takenPermanently = plus(this.takenPermanently, requests);
  }

  addLeaving(requests: Amounts, why: Leaving): void {
    this.taken = plus(this.taken, requests);
    this.leaving.add(why);
  }

  addOurs(requests: Amounts, pods: PlannedPods): void {
    this.taken = plus(this.taken, requests);
    this.takenByUs = plus(this.takenByUs, requests);
    this.running.set(pods, (this.running.get(pods) ?? 0) + 1);
  }

  freeNow(): Amounts {
    return minus(this.allocatable() ?? NOTHING, this.taken);
  }

  /** The room that this stack has once all pods that may leave have left. Never less than its running pods use now. */
  freeAtBest(): Amounts {
    const free = minus(this.allocatable() ?? amountsOf(() => Infinity), this.takenPermanently);
    return amountsOf((resource) => Math.max(free[resource], this.takenByUs[resource]));
  }

  /** Undefined until a joining node reports its size. */
  private allocatable(): Amounts | undefined {
    const reported = this.node.status?.allocatable;
    if (reported === undefined) return undefined;
    const { cpu, memory, pods } = amountsOf((resource) => thousandthsOf(reported[resource] ?? 0));
    return { cpu, memory: Math.ceil(memory / 1000), pods: Math.ceil(pods / 1000) };
  }
}

export class Occupancy {
  readonly rooms: ReadonlyMap<string, NodeRoom>;
  /** For each custom resource, the worst that its placement does to one of its pods. */
  readonly restarts = new Map<PlannedPods, Restart>();

  /** `preemptsBelow` is the highest priority among the planned pods, since an eviction for one may make room for another. */
  constructor(
    nodes: readonly Live<"Node">[],
    private readonly planned: readonly PlannedPods[],
    private readonly preemptsBelow: number,
  ) {
    this.rooms = new Map(nodes.map((node) => [node.metadata.name, new NodeRoom(node)]));
  }

  add(pod: Live<"Pod">): void {
    const room = this.rooms.get(pod.spec?.nodeName ?? "");
    const phase = pod.status?.phase;
    if (!room || phase === "Succeeded" || phase === "Failed") return;
    const requests = requestsOf(pod.spec ?? {}, pod.status);
    const ours = this.planned.find((pods) => pods.namespace === pod.metadata.namespace && pods.includes(pod));
    if (ours && !pod.metadata.deletionTimestamp) this.noteRestart(ours, restartOf(pod, ours, room.node));
    if (pod.metadata.deletionTimestamp) room.addLeaving(requests, "terminating");
    else if (ours && runsAsPlanned(pod, requests, ours, room.node)) room.addOurs(requests, ours);
    else if (ours) room.addLeaving(requests, "replaced");
    else if (isBrief(pod.spec)) room.addLeaving(requests, "brief");
    else if ((pod.spec?.priority ?? 0) < this.preemptsBelow) room.addLeaving(requests, "preemptible");
    else room.addStaying(requests);
  }

  private noteRestart(pods: PlannedPods, restart: Restart | undefined): void {
    const worst = RESTARTS.findLast((each) => each === restart || each === this.restarts.get(pods));
    if (worst) this.restarts.set(pods, worst);
  }
}

/** Admission may have made the pod larger, and its node may have been tainted or cordoned since. */
function runsAsPlanned(pod: Live<"Pod">, requests: Amounts, planned: PlannedPods, node: Live<"Node">): boolean {
  const daemon = planned.life === "daemon";
  const spec = { ...pod.spec, nodeName: undefined };
  const sinceItStarted = obstacles(spec, node, daemon);
  return (
    fitsIn(requestsOf(planned.spec), requests) &&
    obstacles(planned.spec, node, daemon).every(({ reason, subject }) =>
      sinceItStarted.some((known) => known.reason === reason && known.subject === subject),
    )
  );
}
