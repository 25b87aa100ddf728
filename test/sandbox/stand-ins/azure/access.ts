// Part of the Azure stand-in: what a principal may do right now. The stand-ins for data planes and controllers ask it.
import { textAt, valueAt } from "../../../../kube/fields";
import type { Directory, Stored } from "./directory";
import { within } from "./resource-types";

/** From Azure's list of built-in roles, apart from the product's own table. */
export const ROLES = {
  blobContributor: "ba92f5b4-2d11-453d-a403-e96b0029c9fe",
  blobReader: "2a2b9908-6ea1-4ae2-8e65-a410df84e7d1",
  acrPull: "7f951dda-4ed3-4680-a7ca-43fe172d538d",
  repositoryReader: "b93aa761-3e63-49ed-ac28-beffa264f7ac",
  secretsUser: "4633458b-17de-408a-b874-0445c86b69e6",
  busSender: "69a216fc-b8fb-44d8-bc22-1f3c2cd27a39",
  network: "4d97b98b-1d4f-4787-a291-c67834d212e7",
  dnsZone: "befefa01-2a29-4197-83a8-272ff33ce314",
  contributor: "b24988ac-6180-42a0-ab88-20f7382dd24c",
  reader: "acdd72a7-3385-48ef-bd42-f606fba81ae7",
};

export const ABAC_MODE = { roleAssignmentMode: "AbacRepositoryPermissions" };

const roleOf = ({ inputs }: Stored) => textAt(inputs, "roleDefinitionId")?.split("/").at(-1)?.toLowerCase();

/** The assignments that give a principal a role at a scope or above it, whether or not they work yet. */
export function assignmentsOf(arm: Directory, principalId: string | undefined, role: string, scope: string): Stored[] {
  if (ignores(arm, scope, role)) return [];
  return arm
    .all("authorization:RoleAssignment")
    .filter((one) => textAt(one.inputs, "principalId")?.toLowerCase() === principalId?.toLowerCase())
    .filter((one) => roleOf(one) === role && within(scope, `${one.inputs.scope}`));
}

function ignores(arm: Directory, scope: string, role: string): boolean {
  const [vault] = arm.all("keyvault:Vault").filter(({ id }) => within(scope, id));
  if (vault) return valueAt(vault.outputs, "properties", "enableRbacAuthorization") !== true;
  const [registry] = arm.all("containerregistry:Registry").filter(({ id }) => within(scope, id));
  const isAbac = registry?.inputs.roleAssignmentMode === ABAC_MODE.roleAssignmentMode;
  return isAbac ? role === ROLES.acrPull : role === ROLES.repositoryReader;
}
