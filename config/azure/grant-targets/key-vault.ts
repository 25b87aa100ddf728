import { Failure } from "../../../errors/failure";
import { textAt, valueAt } from "../../../kube/fields";
import { builtInRole } from "../roles";
import { lowerCase, reference, resourceGroupOf } from "../values";
import type { GrantTarget } from "./target";

const keys = {
  keyVault: reference(/^[a-z][-a-z0-9]{1,22}[a-z0-9]$/i, "give the vault's name, without .vault.azure.net").transform(
    lowerCase,
  ),
  /** It has no default. */
  keyVaultResourceGroup: resourceGroupOf("the Key Vault"),
  /** Narrows the grant to the secret with this name. */
  secret: reference(/^[-a-z0-9]{1,127}$/i, "give the name of a secret in the vault, not its value or its URL")
    .transform(lowerCase)
    .optional(),
};

/** A Key Vault, or one of its secrets. */
export const keyVault = {
  noun: "a Key Vault",
  keys,
  takesOutput: { keyVault: true, keyVaultResourceGroup: true, secret: true },
  defaultRole: builtInRole("Key Vault Secrets User"),
  uselessRoles: /^(?!Key Vault|Reader$|Contributor$|Monitoring)/,
  proof: {
    service: "vault",
    principal: "identity",
    roles: {
      "Key Vault Secrets User": "read",
      "Key Vault Secrets Officer": "read",
      "Key Vault Certificate User": "read",
      "Key Vault Administrator": "read",
    },
  },
  nameParts: ({ keyVault, secret }) => ["vault", keyVault, ...(secret ? [secret] : [])],
  async lookUp({ keyVault: vaultName, keyVaultResourceGroup, secret: secretName }, azure, { role }) {
    const where = {
      resourceGroup: keyVaultResourceGroup,
      resourceGroupKey: "keyVaultResourceGroup",
      module: "keyvault",
    };
    const what = `Key Vault ${vaultName}`;
    const vault = await azure.read({ ...where, what, getter: "getVault", args: { vaultName } });
    // Other roles may be about the vault itself, which roles govern in either permission model.
    if (valueAt(vault, "properties", "enableRbacAuthorization") !== true && role.name.startsWith("Key Vault")) {
      throw new Failure(
        "bad-input",
        `${what} uses access policies, so the role ${role.name} would allow nothing in it.`,
        "remove this grant, and give the principal an access policy with az keyvault set-policy. Or move the vault to roles, which " +
          `locks out everyone who has only a policy: give them roles first, then run az keyvault update --name ${vaultName} --enable-rbac-authorization true.`,
      );
    }
    const endpoint = textAt(vault, "properties", "vaultUri");
    if (secretName === undefined) return { id: vault.id, role, endpoint };
    const secret = { what: `secret ${secretName} of ${what}`, getter: "getSecret", args: { vaultName, secretName } };
    return { id: (await azure.read({ ...where, ...secret })).id, role, endpoint, item: secretName };
  },
} satisfies GrantTarget<typeof keys>;
