/** The IDs of the identities that add-ons use, as the plan needs them: plain text, before any object is registered. */
import type * as pulumi from "@pulumi/pulumi";
import { NOT_KNOWN_YET } from "../../config/azure/values";
import type { IdentityIds } from "../../config/identity-references";
import type { Settings } from "../../config/settings";
import { allOrRefuse } from "../../errors/failure";
import { type Fields, isFields } from "../../kube/fields";
import { withPlaceholdersNamed } from "../../plan/identity/placeholders";
import { isDeferred, valueIfKnown } from "../known";
import type { AzureLookups } from "./lookups";
import { sdk } from "./sdk";

export type KnownIds = ReadonlyMap<string, IdentityIds>;

/** Those that exist already. With them, the preflight compares the cluster with the objects as they were applied. */
export function lookUpIds(
  lookups: AzureLookups | undefined,
  identities: readonly string[],
  settings: Settings,
): Promise<KnownIds> {
  return idsBy(identities, async (identity) => {
    const args = lookups?.identities.get(identity);
    const [group, cluster] = args
      ? await Promise.all([valueIfKnown(args.resourceGroup), valueIfKnown(args.cluster)])
      : [];
    if (!group || !cluster) return undefined;
    const where = { resourceGroupName: group.value, resourceName: cluster.value.identityName };
    const request = {
      what: `managed identity ${where.resourceName}`,
      resourceGroup: group.value,
      subscriptionId: settings.identities[identity]?.subscriptionId,
      setting: `identities.${identity}.resourceGroup`,
    };
    return lookups?.arm.find(request, (options) => sdk("managedidentity").getUserAssignedIdentity(where, options));
  });
}

/** In an update, this waits until each identity is made. A preview knows only those that it leaves as they are. */
export function awaitIds(
  outputs: Readonly<Record<string, pulumi.Output<IdentityIds>>>,
  identities: readonly string[],
): Promise<KnownIds> {
  return idsBy(identities, async (identity) => {
    const output = outputs[identity];
    return output && (await valueIfKnown(output))?.value;
  });
}

async function idsBy(
  identities: readonly string[],
  read: (identity: string) => Promise<IdentityIds | undefined>,
): Promise<KnownIds> {
  const found = await allOrRefuse(identities.map(read));
  return new Map(
    identities.flatMap((identity, index): [string, IdentityIds][] => {
      const ids = found[index];
      // An identity that the run leaves out, as `--target` may, has no outputs.
      if (!ids?.clientId) return [];
      return [[identity, { clientId: ids.clientId, principalId: ids.principalId, tenantId: ids.tenantId }]];
    }),
  );
}

/** For a preview: each text of an object that holds a placeholder of these identities is shown as unknown. */
export function placeholdersAsUnknown(identities: readonly string[]): pulumi.ResourceTransformation {
  const within = (value: unknown): unknown => {
    if (typeof value === "string") return withPlaceholdersNamed(value, identities) === value ? value : NOT_KNOWN_YET;
    if (Array.isArray(value)) return value.map(within);
    return isFields(value) && !isDeferred(value) ? inFields(value) : value;
  };
  const inFields = (fields: Fields): Fields =>
    Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, within(value)]));
  return ({ type, props, opts }) => (type.startsWith("kubernetes:") ? { props: inFields(props), opts } : undefined);
}
