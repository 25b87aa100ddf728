/** Ends an add-on's pods where Pulumi's own deletion of them could hang. */
import { textsAt } from "../../kube/fields";
import { groupOf, type KubeObject, nameOf, type ObjectRef, refTo } from "../../kube/object";
import { progressing, ready, type Verdict } from "../../kube/verdict";
import { ApiError, FORBIDDEN, ifAllowed } from "../api/api-error";
import { getAll } from "../api/get-all";
import type { PodController } from "../objects/workload-judges";
import { podsOf } from "../objects/workload-pods";
import type { Session } from "../wait/session";
import { convertsThrough } from "./conversions";
import { mayReturn, type Sweep } from "./sweep";

/**
 * Deletes those custom resources that cannot be deleted once the pods are gone, and waits for them. The others of their API
 * group go too, since an operator may keep its finalizer on one resource for as long as another exists.
 */
export async function deleteWhileServed(
  { client, wait }: Session,
  resources: readonly KubeObject[],
  services: readonly ObjectRef[],
): Promise<void> {
  const needsPods = async (resource: KubeObject): Promise<boolean> => {
    if (finalizersOf(resource).length > 0) return true;
    const crd = await ifAllowed(client.definitionOf(resource));
    return crd !== undefined && crd !== FORBIDDEN && convertsThrough(crd, services);
  };
  const groups = new Set<string>();
  for (const resource of resources) {
    if (await wait.retry(nameOf(resource), () => needsPods(resource))) groups.add(groupOf(resource.apiVersion));
  }
  const due = resources.filter(({ apiVersion }) => groups.has(groupOf(apiVersion)));
  if (due.length === 0) return;
  for (const resource of due) await wait.retry(`the deletion of ${nameOf(resource)}`, () => client.delete(resource));
  const refs = due.map(refTo);
  await wait.until("the custom resources' removal", async (): Promise<Verdict> => {
    const left = (await getAll(client, refs)).filter((object) => object !== undefined);
    if (left.length === 0) return ready(`deleted ${refs.map(nameOf).join(", ")} ahead of the add-on's pods`);
    return progressing(
      left.map((object) => `${nameOf(object)} still has ${finalizersOf(object).join(", ")}`).join("\n"),
      "see in the log of the controller what it waits for, then run the same command again. " +
        "Taking a finalizer off by hand leaves behind whatever it would have cleaned up.",
    );
  });
}

function finalizersOf(object: KubeObject): readonly string[] {
  return textsAt(object, "metadata", "finalizers");
}

/**
 * An operator registers its webhooks again for as long as it runs, and a webhook with no server can block the deletion of
 * the operator's last pod. So the sweep is repeated until the pods are gone.
 */
export async function stopWorkloads(
  { client, wait }: Session,
  workloads: readonly PodController[],
  sweep: Sweep,
): Promise<void> {
  const undeleted = new Set(workloads);
  await wait.until("the end of the add-on's pods", async (): Promise<Verdict> => {
    // Pods are read first, so that the last sweep comes after the last pod's last write.
    const pods = (await Promise.all(workloads.map((workload) => podsOf(client, workload)))).flat();
    const removed = await sweep.removeRegistrations();
    for (const workload of undeleted) {
      try {
        await client.delete(workload);
        undeleted.delete(workload);
      } catch (error) {
        if (!(error instanceof ApiError && error.webhook)) throw error;
        // The API server goes on calling a removed webhook for a moment.
        return progressing(
          `${nameOf(workload)}: ${error.message}`,
          "deal with that webhook, then run the same command again.",
        );
      }
    }
    if (pods.length > 0) {
      const remedy = "see with kubectl describe what holds them, then run the same command again.";
      return progressing(`still there: ${pods.map(nameOf).join(", ")}`, remedy);
    }
    return removed.length > 0 ? mayReturn(removed) : ready("gone");
  });
}
