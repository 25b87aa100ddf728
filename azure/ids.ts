/** Reading Azure's resource IDs, and deriving names that cannot collide. */

import { v5 as uuidV5 } from "uuid";
import { lowerCase } from "../config/azure/values";
import { Failure } from "../errors/failure";
import { digestOf } from "../kube/digest";

/** The value after `key`, such as `resourceGroups`, in an ID. */
export function partOf(id: string, key: string): string {
  const parts = id.split("/").slice(1);
  const value = parts.find((_, at) => at % 2 === 1 && parts[at - 1]?.toLowerCase() === key.toLowerCase());
  if (value) return value;
  throw new Failure("cannot-check", `The Azure ID ${id} has no ${key} part.`);
}

export function lastPartOf(id: string): string {
  return id.slice(id.lastIndexOf("/") + 1);
}

/** Any change to this renames, and so replaces, every assignment. */
const ASSIGNMENT_NAMESPACE = "7c1f0d52-9b3e-4a68-8d47-2e5a6c90b1f3";

/** Assignments are immutable, so whatever changes one must also change its name. */
export function assignmentName(scope: string, principalId: string, roleId: string): string {
  return uuidV5(lowerCase([scope, principalId, roleId].join("\n")), ASSIGNMENT_NAMESPACE);
}

/** In the form that Azure returns, so that a refresh finds no difference. */
export function roleDefinitionId(scope: string, roleId: string): string {
  return `/subscriptions/${partOf(scope, "subscriptions")}/providers/Microsoft.Authorization/roleDefinitions/${roleId}`;
}

/**
 * A name for a resource that belongs to one cluster. It digests the cluster's whole ID, so no other cluster gets it.
 */
export function nameForCluster(clusterId: string, purpose: string): string {
  const id = lowerCase(clusterId);
  const readable = `${lastPartOf(id).slice(0, 30)}-${purpose.replaceAll(".", "-").slice(0, 30)}`;
  return `${readable}-${digestOf([id, purpose]).slice(0, 12)}`;
}
