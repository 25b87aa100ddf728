/**
 * An add-on's webhooks and its own custom resources wait for its pods. But some pods cannot start without them. So a check
 * whose pods run and do not get ready applies them ahead of Pulumi, which later takes them over by their mark.
 */

import { isFields, listAt, withoutNulls } from "../../kube/fields";
import { isCustom, WEBHOOK_CONFIGURATIONS } from "../../kube/kinds";
import { groupKind, type KubeObject, nameOf, type ObjectRef, refTo } from "../../kube/object";
import type { Verdict } from "../../kube/verdict";
import { isKind, type Live } from "../../kube/views";
import { ApiError } from "../api/api-error";
import type { ClusterReader } from "../api/client";
import { getAll } from "../api/get-all";
import type { Session } from "../wait/session";
import { isHealthy } from "./pod-trouble";
import { POD_CONTROLLERS } from "./workload-judges";
import { podsOf } from "./workload-pods";

/** How long a container may run unready, beyond its probes' initial delay, before the next round is lent. */
const PATIENCE_MS = 20_000;
/** Pods are listed no more often than this. */
const LOOK_EVERY_MS = 2000;
/** No request is sent after the deadline, and a wait sleeps for up to 5 s. */
const LAST_CALL_MS = 7000;

type Probe<T> = () => Promise<Verdict<T>>;

/** Waits as `wait.until` does. Each of `rounds` is lent only if the pods are still stuck with those before it. */
export async function untilWithLending<T>(
  session: Session,
  subject: string,
  workloads: readonly ObjectRef[],
  rounds: readonly (readonly KubeObject[])[],
  probe: Probe<T>,
): Promise<T> {
  const { client, wait } = session;
  const left = rounds.filter((round) => round.length > 0);
  const lent: KubeObject[] = [];
  let nextLook = LOOK_EVERY_MS;
  async function lendIfStuck(): Promise<void> {
    const [round] = left;
    if (!round || wait.msElapsed() < nextLook) return;
    nextLook = wait.msElapsed() + LOOK_EVERY_MS;
    if (!(await isAnyStuck(client, workloads))) return;
    const before = lent.length;
    await lend(session, round, lent);
    left.shift();
    if (lent.length > before) nextLook = wait.msElapsed() + PATIENCE_MS;
  }
  return wait.until(subject, async () => {
    const verdict = await probe();
    if (verdict.state === "ready") return verdict;
    if (verdict.state === "failed" || wait.msLeft() < LAST_CALL_MS) await takeBack(session, lent);
    else await lendIfStuck();
    return verdict;
  });
}

async function lend({ client, wait }: Session, objects: readonly KubeObject[], lent: KubeObject[]): Promise<void> {
  const live = await getAll(client, objects.map(refTo));
  for (const object of objects.filter((_, index) => !live[index])) {
    const { apiVersion, kind, metadata } = object;
    try {
      await client.apply(disarmed({ apiVersion, kind, metadata, ...withoutNulls(object) }));
    } catch (error) {
      // A custom resource may need the very webhook that is not up yet.
      if (!(error instanceof ApiError) || (error.transient && !error.webhook)) throw error;
      wait.report(`${nameOf(object)} cannot be applied before the pods are ready: ${error.message}`);
      continue;
    }
    lent.push(object);
    wait.report(`The pods do not get ready, so ${nameOf(object)} is applied ahead of them`);
  }
}

/** Until Pulumi applies them as they are written, webhooks let a request through if they do not answer. */
function disarmed(object: KubeObject): KubeObject {
  if (!WEBHOOK_CONFIGURATIONS.includes(groupKind(object))) return object;
  const webhooks = listAt(object, "webhooks").filter(isFields);
  return { ...object, webhooks: webhooks.map((webhook) => ({ ...webhook, failurePolicy: "Ignore" })) };
}

/** No stack's state has these, so no destroy would delete them. A custom resource stays, since it may hold data by now. */
async function takeBack({ client, wait }: Session, lent: KubeObject[]): Promise<void> {
  for (const object of [...lent]) {
    const live = isCustom(object) ? undefined : await client.get(refTo(object));
    if (live) await client.delete(live);
    lent.shift();
    wait.report(
      `Applying ${nameOf(object)} early did not help. ${isCustom(object) ? "It stays." : "It is removed again."}`,
    );
  }
}

async function isAnyStuck(client: ClusterReader, refs: readonly ObjectRef[]): Promise<boolean> {
  const objects = (await getAll(client, refs)).filter((object) => object !== undefined);
  const lists = objects.filter((object) => isKind(object, ...POD_CONTROLLERS)).map((one) => podsOf(client, one));
  const pods = [...objects.filter((object) => isKind(object, "Pod")), ...(await Promise.all(lists)).flat()];
  const now = await client.serverTime();
  return pods.some((pod) => isStuck(pod, now));
}

/** Whether the pod's own program may be what holds it up. A pod with no node or no image needs nothing of ours. */
export function isStuck(pod: Live<"Pod">, now: number): boolean {
  const { spec, status, metadata } = pod;
  if (metadata.deletionTimestamp) return false;
  const statuses = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
  const containers = [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])];
  const delays = containers.flatMap(({ readinessProbe, startupProbe }) => [readinessProbe, startupProbe]);
  const allowedMs = PATIENCE_MS + Math.max(0, ...delays.map((probe) => probe?.initialDelaySeconds ?? 0)) * 1000;
  const isOverdue = (since: string | undefined): boolean =>
    !isHealthy(pod) && now - Date.parse(since ?? "") > allowedMs;
  return statuses.some(({ state, restartCount }) => {
    if ((restartCount && !isHealthy(pod)) || state?.terminated?.exitCode) return true;
    if (state?.running) return isOverdue(state.running.startedAt);
    // It may lack a Secret that a controller makes for one of the add-on's resources.
    return (
      ["ContainerCreating", "CreateContainerConfigError"].includes(state?.waiting?.reason ?? "") &&
      isOverdue(status?.startTime)
    );
  });
}
