/** Deletes hooks' objects, and knows when they are really gone. */
import { identityOf, type KubeObject, nameOf, type ObjectRef, refTo } from "../../kube/object";
import { allOf, progressing, ready, type Verdict } from "../../kube/verdict";
import { isKind, viewsOf } from "../../kube/views";
import { hasDeletePolicy } from "../../plan/chart/hooks";
import { FORBIDDEN, ifAllowed } from "../api/api-error";
import type { Client, ClusterReader } from "../api/client";
import type { Session } from "../wait/session";
import { HOOK_LABEL, isNeverDeleted, isOfRelease, isOurHook, type Release, runsToCompletion } from "./hook-marks";

const STUCK_REMEDY = "look at its finalizers, and at the node that it is on. Then run the same command again.";

/** An earlier revision may have had hooks of these kinds, although the present one has none. */
const USUAL_KINDS = [
  { apiVersion: "batch/v1", kind: "Job" },
  ...["Pod", "ConfigMap", "Secret", "ServiceAccount"].map((kind) => ({ apiVersion: "v1", kind })),
  ...["RoleBinding", "Role", "ClusterRoleBinding", "ClusterRole"].map((kind) => ({
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind,
  })),
];

/** One step towards the removal of this very object. It is ready once the object is gone, and a Job's pods with it. */
export async function probeRemoval(client: Client, object: KubeObject): Promise<Verdict> {
  const find = async (): Promise<KubeObject | undefined> => {
    const live = await client.get(refTo(object));
    return live?.metadata.uid === object.metadata.uid ? live : undefined;
  };
  const live = await find();
  if (live && !live.metadata.deletionTimestamp) await client.delete(live);
  if (live && (await find())) return progressing(`deleting ${nameOf(object)}`, STUCK_REMEDY);
  return isKind(object, "Job") ? probePodsGone(client, refTo(object)) : ready("");
}

/** A deleted Job's pods run on until their grace period is over. */
export async function probePodsGone(client: ClusterReader, { name, namespace }: ObjectRef): Promise<Verdict> {
  const pods = await client.list({ apiVersion: "v1", kind: "Pod", namespace, labelSelector: `job-name=${name}` });
  const owned = viewsOf("Pod", pods).filter(({ metadata }) => metadata.ownerReferences?.length);
  return allOf(
    owned.map((pod) => progressing(`${nameOf(pod)} of the earlier Job is still there`, STUCK_REMEDY)),
    "",
  );
}

/**
 * Removes what the release's hooks have left in the cluster, in any revision. Unless the add-on is known to be gone, its
 * pods may still use what a hook made to last, so that stays.
 */
export async function removeLeftovers(
  { client, wait }: Session,
  release: Release,
  isUninstall: boolean,
): Promise<void> {
  const subject = "the objects that hooks have left";
  const found = await wait.retry(subject, () => findLeftovers(client, release));
  const going = found.filter(
    (object) =>
      !isNeverDeleted(object) && (isUninstall || runsToCompletion(object) || hasDeletePolicy(object, "hook-succeeded")),
  );
  const staying = found.filter((object) => !going.includes(object));
  if (staying.length > 0) wait.report(`Hooks made these, which stay: ${staying.map(nameOf).join(", ")}.`);
  await wait.until(subject, async () =>
    allOf(
      await Promise.all(going.map((object) => probeRemoval(client, object))),
      going.length > 0 ? `removed ${going.map(nameOf).join(", ")}` : "",
    ),
  );
}

async function findLeftovers(client: ClusterReader, release: Release): Promise<KubeObject[]> {
  const { ref, record } = release;
  const own = record.finishedHooks.map(refTo);
  const usual = USUAL_KINDS.map((kind) => ({ ...kind, name: "", namespace: ref.namespace }));
  const places = new Map([...usual, ...own].map((place) => [identityOf({ ...place, name: "" }), place]));
  const lists = await Promise.all(
    [...places.values()].map((place) => {
      const list = client.list({ ...place, labelSelector: HOOK_LABEL });
      // A user who may not list a kind has made no hook of it.
      return own.includes(place) ? list : ifAllowed(list);
    }),
  );
  const all = lists.flatMap((list) => (list === FORBIDDEN ? [] : list));
  const ours = all.filter((object) => isOurHook(object, release) && isOfRelease(object, ref));
  return [...new Map(ours.map((object) => [identityOf(object), object])).values()];
}
