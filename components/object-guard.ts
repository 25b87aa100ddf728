/**
 * One Command after each group of objects. Pulumi deletes it before them, so it can refuse a deletion in another cluster
 * or of another owner's object. On the way up it fails the run if an object is still not as the plan has it.
 */

import { Command } from "@pulumi/command/local";
import * as pulumi from "@pulumi/pulumi";
import { describeDrift, driftFailure, driftOf, isHeld } from "../cluster/objects/drift/drift";
import { readPairs } from "../cluster/objects/drift/pairs";
import { problemsAfterWrite } from "../cluster/objects/drift/stack-drift";
import type { Task } from "../cluster/tasks/table";
import { digestOf } from "../kube/digest";
import { isKept, isShared } from "../kube/marks";
import { identityOf, isUnchecked, type KubeObject, nameOf, type ObjectRef, refTo } from "../kube/object";
import type { Cluster } from "./cluster";
import { valueIfKnown } from "./known";
import type { KubernetesObject } from "./kubernetes-object";
import { warn } from "./messages";
import { runnerInputs } from "./runner-command";

/** Long enough for an API server's restart. A destroy of a cluster that is down should not wait for a check's deadline. */
const GUARD_SECONDS = 60;

export interface Applied {
  readonly object: KubeObject;
  readonly resource: KubernetesObject;
}

/** `group` has the objects as they are applied. An empty group needs no guard. */
export function guardObjects(
  name: string,
  cluster: Cluster,
  group: readonly Applied[],
  parent: pulumi.Resource,
): pulumi.Resource[] {
  if (group.length === 0) return [];
  const objects = group.map(({ object }) => object);
  const stays = (object: KubeObject): boolean => isKept(object) || isShared(object);
  const remaining = pulumi.output(remainingDrift(cluster, group));
  // The program does not throw, since it also runs for destroy. This Command then fails, so the state never holds it.
  const task = pulumi.all([cluster.id, remaining]).apply(
    ([clusterId, { problems, held }]): Task =>
      problems.length > 0
        ? { do: "report-drift", problems, held }
        : {
            do: "guard-deletion",
            clusterId,
            stack: cluster.stack,
            component: cluster.component,
            storedKubeconfig: cluster.kubeconfig !== undefined,
            objects: objects.filter((object) => !stays(object)).map(refTo),
            kept: objects.filter(stays).map(refTo),
            ...(objects.some(isUnchecked) && { unchecked: objects.filter(isUnchecked).map(identityOf) }),
          },
  );
  const inputs: pulumi.Inputs = {
    ...runnerInputs({ cluster, task, timeoutSeconds: GUARD_SECONDS }),
    create: remaining.apply(({ problems }) => (problems.length > 0 ? "report-drift" : undefined)),
    delete: "guard-deletion",
    // When an object leaves the group, the old guard is deleted, and so runs, ahead of that object.
    triggers: [digestOf(objects.map(identityOf).sort())],
  };
  // Otherwise a failed run would leave the old guard pending deletion, which `up --target` refuses to pass over.
  const options = { parent, dependsOn: group.map(({ resource }) => resource), deleteBeforeReplace: true };
  const guard = new Command(name, inputs, options);
  cluster.lateSteps.push(guard);
  return [guard];
}

interface RemainingDrift {
  readonly problems: string[];
  /** The objects that are being deleted, and that a finalizer holds. */
  readonly held: ObjectRef[];
}

const NONE: RemainingDrift = { problems: [], held: [] };

/** Reads again, once Pulumi is done with them, the objects that differed when the run began. */
async function remainingDrift({ drift, lookout }: Cluster, group: readonly Applied[]): Promise<RemainingDrift> {
  // Pulumi's mocks write nothing to the cluster.
  if (!pulumi.runtime.hasEngine()) return NONE;
  const preview = pulumi.runtime.isDryRun();
  const suspects = group.filter(({ object }) => {
    const found = drift.objects.get(identityOf(object));
    if (!found) return false;
    // A preview cannot tell whether the update will bring a field, but it can tell whether it will create an object.
    return preview ? found.drift.missing : describeDrift(found.drift).length > 0 || found.write?.changes;
  });
  // There is no ID for an object that a preview would create, nor for one that the run leaves out.
  const ids = await Promise.all(suspects.map(({ resource }) => valueIfKnown(resource.id)));
  const objects = suspects.filter((_, index) => ids[index]?.value).map(({ object }) => object);
  if (objects.length === 0) return NONE;
  const pairs = await lookout.read(({ client, wait }) =>
    wait.retry("the stack's objects", () => readPairs(client, objects)),
  );
  const problems = (pairs ?? []).flatMap((pair) =>
    problemsAfterWrite(pair, drift.objects.get(identityOf(pair.wanted))).map(
      (words) => `${nameOf(pair.wanted)}: ${words}`,
    ),
  );
  const held = (pairs ?? [])
    .filter(({ wanted, live }) => isHeld(driftOf(wanted, live)))
    .map(({ wanted }) => refTo(wanted));
  if (preview && problems.length > 0) warn(`An update will fail. ${driftFailure(problems, held).message}`);
  return { problems, held };
}
