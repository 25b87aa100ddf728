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
  uselessRoles: /^(Acr|Container Registry)/,
  nameParts: ({ storageAccount, container }) => ["storage", storageAccount, ...(container ? [container] : [])],
  async lookUpScope({ storageAccount: accountName, storageResourceGroup, container: containerName }, readId) {
    const where = { resourceGroup: storageResourceGroup, resourceGroupKey: "storageResourceGroup", module: "storage" };
    const account = `storage account ${accountName}`;
    // The account is read first, so that a wrong account is not reported as a missing container.
    const accountId = await readId({ ...where, what: account, getter: "getStorageAccount", args: { accountName } });
    if (containerName === undefined) return accountId;
    const what = `container ${containerName} of ${account}`;
    return readId({ ...where, what, getter: "getBlobContainer", args: { accountName, containerName } });
  },
} satisfies GrantTarget<typeof keys>;
