/** Judges a wanted role assignment against those that its principal has already. */
import { isOneOf, type Role } from "../config/azure/roles";
import { lowerCase, sameInAzure } from "../config/azure/values";
import { Failure } from "../errors/failure";
import { textAt } from "../kube/fields";
import { assignmentName, lastPartOf } from "./ids";

const OWNER = "8e3af657-a8ff-443c-a75c-2fe8c4bcb635";

export interface ListedAssignment {
  readonly id: string;
  readonly scope: string;
  readonly roleId: string;
  readonly hasCondition: boolean;
  /** Whether it has the name that cluster-addons derives, in this stack or in another. */
  readonly isOurs: boolean;
}

/** Reads one item of ARM's list. */
export function listedAssignment(item: unknown): ListedAssignment {
  const property = (key: string): string => textAt(item, "properties", key) ?? "";
  const [id, scope, roleId] = [textAt(item, "id") ?? "", property("scope"), lastPartOf(property("roleDefinitionId"))];
  const isOurs = sameInAzure(lastPartOf(id), assignmentName(scope, property("principalId"), roleId));
  return { id, scope, roleId, hasCondition: property("condition") !== "", isOurs };
}

/** Those that apply at a scope. ARM's list also has the ones below it. */
export function applyingAt(scope: string, listed: readonly ListedAssignment[]): ListedAssignment[] {
  return listed.filter((one) => !lowerCase(one.scope).startsWith(lowerCase(`${scope}/`)));
}

function twinOf(scope: string, role: Role, applying: readonly ListedAssignment[]): ListedAssignment | undefined {
  return applying.find((one) => sameInAzure(one.scope, scope) && sameInAzure(one.roleId, role.id));
}

/**
 * Whether somebody else has given the cluster what it needs for a load balancer, as `az aks create` does on a subnet.
 * An assignment of our own never counts: leaving it out of the program would delete it.
 */
export function holdsNetworkRole(scope: string, role: Role, applying: readonly ListedAssignment[]): boolean {
  if (twinOf(scope, role, applying)?.isOurs) return false;
  const suffices = ({ roleId: id }: ListedAssignment): boolean =>
    isOneOf({ id }, "Network Contributor", "Contributor") || sameInAzure(id, OWNER);
  return applying.some((one) => !one.isOurs && !one.hasCondition && suffices(one));
}

/** Azure would refuse a second assignment, but only in the middle of the update. `prefix` is such as `grants[0].`. */
export function requireUnassigned(
  { scope, role, principalId }: { readonly scope: string; readonly role: Role; readonly principalId: string },
  applying: readonly ListedAssignment[],
  prefix: string,
): void {
  const twin = twinOf(scope, role, applying);
  if (!twin || twin.isOurs) return;
  const problem = `Principal ${principalId} already has ${role.name} on ${scope}, through an assignment that cluster-addons did not make`;
  if (twin.hasCondition) {
    const remedy = `remove ${prefix.slice(0, -1)}, and so keep that limit. Or delete the assignment, which cuts its access until the next pulumi up: ${twin.id}`;
    throw new Failure("bad-input", `${problem} and that has a condition.`, remedy);
  }
  throw new Failure(
    "bad-input",
    `${problem}.`,
    `remove the grant, or adopt the assignment, which a destroy then deletes. To adopt it, set ${prefix}importId:\n  importId: ${twin.id}`,
  );
}
