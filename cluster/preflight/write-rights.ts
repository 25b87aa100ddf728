/** Names every right that the login lacks for the run's writes. What stays as it is needs none. */

import { travelsWithCrds } from "../../kube/crds";
import { textAt } from "../../kube/fields";
import { crdFor } from "../../kube/kinds";
import { groupOf, identityOf, type KubeObject, type ObjectRef } from "../../kube/object";
import type { Plan } from "../../plan/stack";
import { FORBIDDEN, ifAllowed } from "../api/api-error";
import type { ClusterReader } from "../api/client";
import { missingToGrant } from "./escalation";
import { type PlannedWrite, plannedWrites } from "./planned-writes";
import { describeRights, EVERYTHING, type Right, rightsCheck } from "./rights";
import type { PartPairs, Writes } from "./writes";

export interface LackOfRights {
  readonly refusal: string;
  /** It has none of the rights, like a login that is meant for previews. */
  readonly readsOnly: boolean;
}

export async function inspectRights(
  client: ClusterReader,
  plan: Plan,
  parts: readonly PartPairs[],
  writes: Writes,
): Promise<LackOfRights | undefined> {
  const planned = plannedWrites(plan, parts, writes);
  const may = rightsCheck(client);
  if (planned.length === 0 || (await may(EVERYTHING))) return undefined;
  const objects = [...parts.flatMap(({ part }) => part.objects), ...planned.map(({ object }) => object)];
  const crds = objects.filter(travelsWithCrds);
  const byIdentity = new Map(objects.map((object) => [identityOf(object), object]));
  const findRole = async (ref: ObjectRef): Promise<KubeObject | undefined> => {
    const role = byIdentity.get(identityOf(ref)) ?? (await ifAllowed(client.get(ref)));
    return role === FORBIDDEN ? undefined : role;
  };
  const needed = (await Promise.all(planned.map((write) => rightsFor(client, write, crds)))).flat();
  const allowed = await Promise.all(needed.map(may));
  const toGrant = (await Promise.all(planned.map(({ object }) => missingToGrant(object, may, findRole)))).flat();
  const missing = [...needed.filter((_, index) => !allowed[index]), ...toGrant];
  if (missing.length === 0) return undefined;
  const lines = describeRights(missing).map((line) => `  ${line}`);
  const instead = toGrant.length > 0 ? " In place of escalate and bind, it may hold all that the roles grant." : "";
  return {
    refusal:
      `This login lacks rights that the run needs:\n${lines.join("\n")}\n` +
      `Fix: have them given to it, or use a context that has them.${instead}`,
    readsOnly: !allowed.includes(true),
  };
}

/** None for a kind that an operator will register, whose name in RBAC is not known yet. */
async function rightsFor(
  client: ClusterReader,
  { object, verbs }: PlannedWrite,
  crds: readonly KubeObject[],
): Promise<Right[]> {
  const resource = textAt(crdFor(object, crds), "spec", "names", "plural") ?? (await client.pluralOf(object));
  const { name, namespace } = object.metadata;
  // The API server takes a request for an existing Namespace to be in that namespace.
  const scope = resource === "namespaces" && !verbs.includes("create") ? name : namespace;
  const group = groupOf(object.apiVersion);
  return resource ? verbs.map((verb) => ({ verb, group, resource, namespace: scope, name })) : [];
}
