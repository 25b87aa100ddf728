/** Asks the API server what this login may do, so that a run does not fail halfway. */

import { digestOf } from "../../kube/digest";
import { type Fields, valueAt } from "../../kube/fields";
import type { ClusterReader } from "../api/client";

export interface Right {
  readonly verb: string;
  readonly group: string;
  /** In the plural, as a Role names it, such as `certificates` or `certificates/status`. */
  readonly resource: string;
  /** Absent for the whole cluster. */
  readonly namespace?: string;
  /** Absent for every object. */
  readonly name?: string;
}

export const EVERYTHING: Right = { verb: "*", group: "*", resource: "*" };

/** A right to a path that is no resource's, such as `/metrics`. */
export interface PathRight {
  readonly verb: string;
  readonly path: string;
}

/** Whether the login has a right. */
export type RightsCheck = (right: Right | PathRight) => Promise<boolean>;

/** Asks each question once. Few rules name objects, so a right to every object is asked first. */
export function rightsCheck(client: ClusterReader): RightsCheck {
  const answers = new Map<string, Promise<boolean>>();
  const ask: RightsCheck = (right) => {
    const key = digestOf(right);
    const answer = answers.get(key) ?? isAllowed(client, right);
    answers.set(key, answer);
    return answer;
  };
  return async (right) => {
    if ("path" in right) return ask(right);
    const { verb, group, resource, namespace, name } = right;
    return (await ask({ verb, group, resource, namespace })) || (name !== undefined && ask(right));
  };
}

export async function missingRights(client: ClusterReader, rights: readonly Right[]): Promise<Right[]> {
  const allowed = await Promise.all(rights.map((right) => isAllowed(client, right)));
  return rights.filter((_, index) => !allowed[index]);
}

async function isAllowed(client: ClusterReader, right: Right | PathRight): Promise<boolean> {
  const review = await client.dryRunCreate({
    apiVersion: "authorization.k8s.io/v1",
    kind: "SelfSubjectAccessReview",
    metadata: { name: "" },
    spec: "path" in right ? { nonResourceAttributes: right } : { resourceAttributes: attributesOf(right) },
  });
  return valueAt(review, "status", "allowed") === true;
}

function attributesOf(right: Right): Fields {
  const [resource, subresource] = right.resource.split("/");
  return { ...right, resource, subresource };
}

/** One line for each resource, such as `create, patch on httproutes (gateway.networking.k8s.io) in team-a`. */
export function describeRights(rights: readonly Right[]): string[] {
  const verbs = new Map<string, string[]>();
  for (const { verb, group, resource, namespace } of rights) {
    const target = `${resource}${group ? ` (${group})` : ""}${namespace ? ` in ${namespace}` : ""}`;
    verbs.set(target, [...new Set([...(verbs.get(target) ?? []), verb])]);
  }
  return [...verbs].map(([target, own]) => `${own.join(", ")} on ${target}`);
}
