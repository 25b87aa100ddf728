/** The steps by which an uninstall leaves nothing that calls a deleted Service, and by which a reinstall undoes that. */
import * as z from "zod";
import { hasLostMark, KEPT_ANNOTATION, markedComponentOf, OWNER_ANNOTATION } from "../../kube/marks";
import { annotationOf, type KubeObject, nameOf, type ObjectRef, refSchema, refTo } from "../../kube/object";
import { ready, type Verdict } from "../../kube/verdict";
import { isKind } from "../../kube/views";
import { getAll } from "../api/get-all";
import { clusterIdOf, requireNoMoveFrom, requireSameCluster } from "../api/identity";
import { loginFault } from "../api/login";
import { POD_CONTROLLERS } from "../objects/workload-judges";
import { DISARMED_CRDS, rearming } from "../uninstall/conversions";
import { deleteWhileServed, stopWorkloads } from "../uninstall/operator";
import { mayReturn, Sweep } from "../uninstall/sweep";
import type { Session } from "../wait/session";
import { defineTask } from "./descriptor";

/** A controller that watches its webhooks puts one back within this time. */
const QUIET_MS = 3000;

export const ownerSchema = z.object({
  clusterId: z.string(),
  /** The add-on's mark. */
  owner: z.string(),
  component: z.string(),
  /** Whether the kubeconfig comes from the state, where it may be older than the one that this run uses. */
  storedKubeconfig: z.boolean(),
});

const stopSchema = ownerSchema.extend({
  do: z.literal("stop-addon"),
  services: z.array(refSchema),
  workloads: z.array(refSchema),
  /** The custom resources that Pulumi would delete after the workloads. */
  resources: z.array(refSchema),
});

const releaseSchema = ownerSchema.extend({ do: z.literal("release-service"), service: refSchema });

export type AddonOwner = z.output<typeof ownerSchema>;

/** Runs when a whole add-on goes, before Pulumi deletes its workloads. */
export const stopAddonTask = defineTask({ role: "teardown", schema: stopSchema, run: stopAddon, status: "none" });

/** Runs when one Service goes: after the workloads that go with it, and before the Service itself. */
export const releaseServiceTask = defineTask({
  role: "teardown",
  schema: releaseSchema,
  run: releaseService,
  status: "none",
});

export const rearmCrdsTask = defineTask({
  role: "action",
  schema: z.object({ do: z.literal("rearm-crds"), service: refSchema }),
  run: (session, { service }) => rearmCrds(session, service),
  status: "none",
});

async function stopAddon(session: Session, task: z.output<typeof stopSchema>): Promise<void> {
  const { client, wait } = session;
  if (!(await isOwnCluster(session, task))) return;
  const leaving = async (refs: readonly ObjectRef[]): Promise<KubeObject[]> => {
    const live = await wait.retry("the add-on's objects", () => getAll(client, refs));
    return live.filter((object) => object !== undefined).filter((object) => isDeletedBy(task, object));
  };
  const services = await leavingServices(session, task, task.services);
  await deleteWhileServed(session, await leaving(task.resources), services);
  if (services.length === 0) return;
  const sweep = new Sweep(session, services, task.owner);
  const removals = await wait.retry("the cluster's webhooks and APIServices", () => sweep.find());
  if (!removals.some(({ blocks }) => blocks)) return;
  const workloads = (await leaving(task.workloads)).filter((object) => isKind(object, ...POD_CONTROLLERS));
  await stopWorkloads(session, workloads, sweep);
}

async function releaseService(session: Session, task: z.output<typeof releaseSchema>): Promise<void> {
  const { wait } = session;
  if (!(await isOwnCluster(session, task))) return;
  const services = await leavingServices(session, task, [task.service]);
  if (services.length === 0) return;
  const sweep = new Sweep(session, services, task.owner);
  const subject = `the release of ${nameOf(task.service)}`;
  let last: { removed: KubeObject[]; atMs: number } | undefined;
  await wait.until(subject, async (): Promise<Verdict> => {
    const removed = await sweep.removeRegistrations();
    if (removed.length > 0) last = { removed, atMs: wait.msElapsed() };
    return last && wait.msElapsed() - last.atMs < QUIET_MS ? mayReturn(last.removed) : ready("");
  });
  await wait.retry(subject, () => sweep.disarmCrds());
}

function rearmCrds({ client, wait }: Session, service: ObjectRef): Promise<void> {
  return wait.retry(`the CRDs that call ${nameOf(service)}`, async () => {
    for (const crd of await client.list(DISARMED_CRDS)) {
      const change = rearming(crd, service);
      if (!change) continue;
      await client.patch(refTo(crd), change.patch);
      wait.report(change.words);
    }
  });
}

/** Throws in another cluster, as the guards do, so that the step stays in the state for a run in the right one. */
async function isOwnCluster({ client, wait }: Session, { clusterId, storedKubeconfig }: AddonOwner): Promise<boolean> {
  const stale = storedKubeconfig ? await loginFault(client) : undefined;
  if (stale) {
    wait.report(
      "Check by hand that no webhook, APIService or CRD calls the Services that this run deletes. " +
        `The kubeconfig in the state no longer works: ${stale.message}`,
    );
    return false;
  }
  const found = await wait.retry("the cluster's ID", () => clusterIdOf(client));
  requireSameCluster(clusterId, found);
  requireNoMoveFrom(found);
  return found === clusterId;
}

/** One that is gone already counts too: what calls it is just as stuck. */
async function leavingServices(
  { client, wait }: Session,
  owner: AddonOwner,
  services: readonly ObjectRef[],
): Promise<ObjectRef[]> {
  const live = await wait.retry("the Services' owners", () => getAll(client, services));
  return services.filter((_, index) => {
    const service = live[index];
    return service === undefined || isDeletedBy(owner, service);
  });
}

/** The whole mark must match, since the state may have passed the object on to another add-on with `formerly`. */
function isDeletedBy({ owner, component }: AddonOwner, object: KubeObject): boolean {
  const isMarked = annotationOf(object, OWNER_ANNOTATION) === owner && markedComponentOf(object) === component;
  return (isMarked || hasLostMark(object)) && annotationOf(object, KEPT_ANNOTATION) === undefined;
}
