/** The cluster's right to make load balancers in a subnet, or with the addresses of a resource group. */
import type * as pulumi from "@pulumi/pulumi";
import { type AksCluster, controlPlanePrincipalOf } from "../../azure/aks-cluster";
import { holdsNetworkRole } from "../../azure/assignments";
import { builtInRole } from "../../config/azure/roles";
import type { Arm } from "./arm";
import { assignRole } from "./role-assignment";

const ROLE = builtInRole("Network Contributor");

export interface NetworkRole {
  readonly scope: string;
  readonly principalId: string;
}

/** Undefined if the cluster holds the role already. `optOut` is the setting with which the user assigns it instead. */
export async function neededRole(
  arm: Arm,
  cluster: AksCluster,
  scope: string,
  optOut: string,
): Promise<NetworkRole | undefined> {
  const principalId = controlPlanePrincipalOf(cluster, optOut);
  const applying = await arm.assignmentsAt(scope, principalId);
  return applying && holdsNetworkRole(scope, ROLE, applying) ? undefined : { scope, principalId };
}

export function assignNetworkRole(
  name: string,
  { scope, principalId }: pulumi.Output<NetworkRole>,
  optOut: string,
  parent: pulumi.Resource,
  aliases: readonly pulumi.Alias[] = [],
): pulumi.Resource {
  const fixIfAssigned = `set ${optOut} to false.`;
  const assignment = { principalId, principalType: "ServicePrincipal", scope, role: ROLE, fixIfAssigned } as const;
  return assignRole(name, { ...assignment, aliases }, parent).resource;
}
