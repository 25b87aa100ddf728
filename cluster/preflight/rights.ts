/** Asks the API server what this login may do, so that a run does not fail halfway. */

import { valueAt } from "../../kube/fields";
import type { ClusterReader } from "../api/client";

export interface Right {
  readonly verb: string;
  readonly group: string;
  /** In the plural, as a Role names it, such as `certificates` or `certificates/status`. */
  readonly resource: string;
  /** Absent for the whole cluster. */
  readonly namespace?: string;
}

export async function missingRights(client: ClusterReader, rights: readonly Right[]): Promise<Right[]> {
  const allowed = await Promise.all(rights.map((right) => isAllowed(client, right)));
  return rights.filter((_, index) => !allowed[index]);
}

async function isAllowed(client: ClusterReader, right: Right): Promise<boolean> {
  const [resource, subresource] = right.resource.split("/");
  const review = await client.dryRunCreate({
    apiVersion: "authorization.k8s.io/v1",
    kind: "SelfSubjectAccessReview",
    metadata: { name: "" },
    spec: { resourceAttributes: { ...right, resource, subresource } },
  });
  return valueAt(review, "status", "allowed") === true;
}

/** One line for each resource, such as `create, patch on httproutes (gateway.networking.k8s.io) in team-a`. */
export function describeRights(rights: readonly Right[]): string[] {
  const verbs = new Map<string, string[]>();
  for (const { verb, group, resource, namespace } of rights) {
    const target = `${resource}${group ? ` (${group})` : ""}${namespace ? ` in ${namespace}` : ""}`;
    verbs.set(target, [...(verbs.get(target) ?? []), verb]);
  }
  return [...verbs].map(([target, own]) => `${own.join(", ")} on ${target}`);
}
