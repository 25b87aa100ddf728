import { lowerCase, reference } from "../values";
import { keyVault } from "./key-vault";
import { registry } from "./registry";
import type { GrantTarget } from "./target";

const NAME = "(?!\\.\\.?(?:/|$))[^/\\s?#%\\\\]+";
const SCOPE = new RegExp(
  `^/subscriptions/(?<subscriptionId>[-0-9a-f]{36})/resourceGroups/(?<group>${NAME})(?<path>/providers/${NAME}(?:/${NAME}/${NAME})+)?$`,
  "i",
);
const VAULT = /^\/providers\/Microsoft\.KeyVault\/vaults\/([^/]+)/i;
const REGISTRY = /^\/providers\/Microsoft\.ContainerRegistry\/registries\/([^/]+)$/i;

const keys = {
  /** The whole ID of a resource or a resource group. */
  scope: reference(
    SCOPE,
    "give the whole ID of a resource or a resource group, starting with /subscriptions/<ID>/resourceGroups/<name>",
  ),
};

/** Any resource or resource group, by its ID. */
export const scope = {
  noun: "a scope",
  keys,
  takesOutput: { scope: true },
  defaultRole: undefined,
  uselessRoles: undefined,
  proof: undefined,
  nameParts: ({ scope }) => ["scope", lowerCase(scope).replace(/^\//, "")],
  async lookUp({ scope }, reader, wanted) {
    const { subscriptionId = "", group = "", path = "" } = SCOPE.exec(scope)?.groups ?? {};
    const azure = reader.namedBy("scope", lowerCase(subscriptionId));
    // A role that a vault or a registry would ignore is refused, whichever way the grant names the resource.
    const [vaultName, registryName] = [VAULT.exec(path)?.[1], REGISTRY.exec(path)?.[1]];
    if (registryName) return registry.lookUp({ registry: registryName, registryResourceGroup: group }, azure, wanted);
    if (vaultName) await keyVault.lookUp({ keyVault: vaultName, keyVaultResourceGroup: group }, azure, wanted);
    return { id: (await azure.readById(scope, "scope")).id, role: wanted.role };
  },
} satisfies GrantTarget<typeof keys>;
