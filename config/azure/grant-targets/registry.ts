import { Failure } from "../../../errors/failure";
import { textAt } from "../../../kube/fields";
import { builtInRole, type RoleName } from "../roles";
import { lowerCase, reference, resourceGroupOf } from "../values";
import type { GrantTarget } from "./target";

const keys = {
  registry: reference(/^[a-z0-9]{5,50}$/i, "give the registry's name, without .azurecr.io").transform(lowerCase),
  /** It has no default. */
  registryResourceGroup: resourceGroupOf("the registry"),
};

/** The SDK's `getRegistry` uses an older version, which leaves out `roleAssignmentMode`. */
const API_VERSION = "2025-11-01";

/** The roles that a registry in ABAC mode ignores, and the role that takes the place of each. */
const IN_ABAC_MODE: Readonly<Record<string, RoleName>> = {
  AcrPull: "Container Registry Repository Reader",
  AcrPush: "Container Registry Repository Writer",
  AcrDelete: "Container Registry Repository Contributor",
};

/** A container registry. */
export const registry = {
  noun: "a registry",
  keys,
  takesOutput: { registry: true, registryResourceGroup: true },
  defaultRole: builtInRole("AcrPull"),
  uselessRoles: /^(Storage|Key Vault|Azure (Service Bus|Event Hubs))/,
  proof: {
    service: "registry",
    principal: "kubelet",
    roles: {
      AcrPull: "read",
      AcrPush: "read",
      "Container Registry Repository Reader": "read",
      "Container Registry Repository Writer": "read",
      "Container Registry Repository Contributor": "read",
    },
  },
  nameParts: ({ registry }) => ["registry", registry],
  async lookUp({ registry, registryResourceGroup }, azure, { role, isDefault }) {
    const found = await azure.read({
      what: `registry ${registry}`,
      resourceGroup: registryResourceGroup,
      resourceGroupKey: "registryResourceGroup",
      module: "containerregistry",
      getter: "getRegistry",
      args: { registryName: registry },
    });
    const scope = {
      id: found.id,
      role,
      endpoint: textAt(found, "loginServer"),
      isPublic: found.anonymousPullEnabled === true,
    };
    const replacement = IN_ABAC_MODE[role.name];
    if (!replacement) return scope;
    const details = await azure.readById(found.id, "registryResourceGroup", API_VERSION);
    if (textAt(details, "properties", "roleAssignmentMode") !== "AbacRepositoryPermissions") return scope;
    if (isDefault) return { ...scope, role: builtInRole(replacement) };
    throw new Failure(
      "bad-input",
      `The registry ${registry} is in ABAC mode, where the role ${role.name} allows nothing.`,
      `set the grant's role to ${replacement}.`,
    );
  },
} satisfies GrantTarget<typeof keys>;
