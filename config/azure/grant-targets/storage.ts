import { textAt } from "../../../kube/fields";
import { builtInRole } from "../roles";
import { lowerCase, reference, resourceGroupOf } from "../values";
import type { GrantTarget } from "./target";

const keys = {
  storageAccount: reference(/^[a-z0-9]{3,24}$/i, "give the account's name: 3 to 24 letters and digits").transform(
    lowerCase,
  ),
  /** It has no default. */
  storageResourceGroup: resourceGroupOf("the storage account"),
  /** Narrows the grant to one blob container. */
  container: reference(/^(\$web|\$root|[a-z0-9][-a-z0-9]{1,61}[a-z0-9])$/i, "give a blob container's name")
    .transform(lowerCase)
    .optional(),
};

/** A storage account, or one of its blob containers. */
export const storage = {
  noun: "a storage account",
  keys,
  takesOutput: { storageAccount: true, storageResourceGroup: true, container: true },
  defaultRole: builtInRole("Storage Blob Data Contributor"),
  uselessRoles: /^(Acr|Container Registry|Key Vault|Azure (Service Bus|Event Hubs))/,
  proof: {
    service: "blob",
    principal: "identity",
    roles: {
      "Storage Blob Data Reader": "read",
      "Storage Blob Data Contributor": "write",
      "Storage Blob Data Owner": "write",
    },
  },
  nameParts: ({ storageAccount, container }) => ["storage", storageAccount, ...(container ? [container] : [])],
  async lookUp({ storageAccount: accountName, storageResourceGroup, container: containerName }, azure, { role }) {
    const where = { resourceGroup: storageResourceGroup, resourceGroupKey: "storageResourceGroup", module: "storage" };
    const what = `storage account ${accountName}`;
    // The account is read first, so that a wrong account is not reported as a missing container.
    const account = await azure.read({ ...where, what, getter: "getStorageAccount", args: { accountName } });
    const endpoint = textAt(account, "primaryEndpoints", "blob");
    if (containerName === undefined) return { id: account.id, role, endpoint };
    const { id } = await azure.read({
      ...where,
      what: `container ${containerName} of ${what}`,
      getter: "getBlobContainer",
      args: { accountName, containerName },
    });
    return { id, role, endpoint, item: containerName };
  },
} satisfies GrantTarget<typeof keys>;
