// Part of the Azure stand-in: the writes that ARM's documentation says it refuses.
import { type Fields, listAt, numberAt, textAt } from "../../../../kube/fields";
import { ArmError } from "./arm-error";
import type { Directory } from "./directory";
import type { TypeName } from "./resource-types";

const GUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;
const parentOf = (id: string) => id.split("/").slice(0, -2).join("/").toLowerCase();

export function checkWrite(arm: Directory, type: TypeName, id: string, inputs: Fields): void {
  const others = arm.all(type).filter((other) => other !== arm.at(id));
  if (type === "authorization:RoleAssignment") checkAssignment(arm, id, inputs);
  if (type === "managedidentity:FederatedIdentityCredential") checkCredential(arm, id, inputs);
  if (type === "managedidentity:UserAssignedIdentity" && !/^[a-z0-9][-\w]{2,127}$/i.test(`${inputs.resourceName}`)) {
    throw new ArmError(400, "BadRequest", "The identity's name is not valid.");
  }
  if (type === "network:SecurityRule") {
    const priority = numberAt(inputs, "priority") ?? 0;
    if (priority < 100 || priority > 4096) throw new ArmError(400, "SecurityRuleInvalidPriority", "Out of range.");
    const rivals = others.filter(
      (rule) => parentOf(rule.id) === parentOf(id) && rule.inputs.direction === inputs.direction,
    );
    if (rivals.some((rule) => rule.inputs.priority === priority)) {
      throw new ArmError(400, "SecurityRuleConflict", "Two rules cannot have one priority and direction.");
    }
  }
  const label = textAt(inputs, "dnsSettings", "domainNameLabel");
  if (label && others.some((ip) => textAt(ip.inputs, "dnsSettings", "domainNameLabel") === label)) {
    throw new ArmError(400, "DnsRecordInUse", `Another public IP has the label ${label}.`);
  }
}

function checkAssignment(arm: Directory, id: string, inputs: Fields): void {
  const essence = (of: Fields) => `${of.scope} ${of.principalId} ${of.roleDefinitionId}`.toLowerCase();
  const { roleAssignmentName, scope, principalId, principalType, roleDefinitionId } = inputs;
  if (!GUID.test(`${roleAssignmentName}`)) throw new ArmError(400, "InvalidRoleAssignmentId", "It must be a GUID.");
  if (!arm.at(`${scope}`)) throw new ArmError(404, "ResourceNotFound", `There is nothing at the scope ${scope}.`);
  const definitions = `${`${scope}`.split("/").slice(0, 3).join("/")}/providers/Microsoft.Authorization/roleDefinitions/`;
  if (!GUID.test(`${roleDefinitionId}`.toLowerCase().replace(definitions.toLowerCase(), ""))) {
    throw new ArmError(400, "InvalidRoleDefinitionId", `${roleDefinitionId} is no role of the scope's subscription.`);
  }
  const actual = arm.principals.get(`${principalId}`.toLowerCase());
  if (!actual) throw new ArmError(400, "PrincipalNotFound", `Principal ${principalId} is not in the directory.`);
  if (actual !== principalType) {
    throw new ArmError(400, "UnmatchedPrincipalType", `The principal is a ${actual}, not a ${principalType}.`);
  }
  for (const other of arm.all("authorization:RoleAssignment")) {
    const same = essence(other.inputs) === essence(inputs);
    if (other.inputs.roleAssignmentName === roleAssignmentName && !same) {
      throw new ArmError(400, "RoleAssignmentUpdateNotPermitted", "An assignment cannot be changed.");
    }
    if (same && other !== arm.at(id)) {
      const existing = `${other.inputs.roleAssignmentName}`.replaceAll("-", "");
      throw new ArmError(
        409,
        "RoleAssignmentExists",
        `The role assignment already exists. The ID of the existing role assignment is ${existing}.`,
      );
    }
  }
}

function checkCredential(arm: Directory, id: string, inputs: Fields): void {
  if (!arm.at(parentOf(id))) throw new ArmError(404, "ParentResourceNotFound", "The identity does not exist.");
  const named = /^[a-z0-9][-\w]{2,119}$/i.test(`${inputs.federatedIdentityCredentialResourceName}`);
  if (!named || listAt(inputs, "audiences").length !== 1 || !textAt(inputs, "issuer") || !textAt(inputs, "subject")) {
    throw new ArmError(400, "BadRequest", "A credential needs a valid name, an issuer, a subject and one audience.");
  }
}
