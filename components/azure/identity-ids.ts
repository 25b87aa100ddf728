/** The IDs of the identities that add-ons use, as the plan needs them: plain text, before any object is registered. */
import type * as pulumi from "@pulumi/pulumi";
import type { IdentityIds } from "../../config/identity-references";
import { valueIfKnown } from "../known";
import type { AzureLookups } from "./lookups";

export type KnownIds = ReadonlyMap<string, IdentityIds>;

/** Those that exist already. With them, the preflight compares the cluster with the objects as they were applied. */
export function existingIds(lookups: AzureLookups | undefined, identities: readonly string[]): KnownIds {
  return knownAmong(identities.map((identity) => [identity, lookups?.identities.get(identity)?.live]));
}

/** In an update, this waits until each identity is made. A preview knows only those that exist. */
export async function awaitIds(
  outputs: Readonly<Record<string, pulumi.Output<IdentityIds>>>,
  identities: readonly string[],
): Promise<KnownIds> {
  const read = async (identity: string): Promise<Entry> => {
    const output = outputs[identity];
    return [identity, output && (await valueIfKnown(output))?.value];
  };
  return knownAmong(await Promise.all(identities.map(read)));
}

type Entry = readonly [identity: string, ids: IdentityIds | undefined];

function knownAmong(entries: readonly Entry[]): KnownIds {
  return new Map(
    entries.flatMap(([identity, ids]): [string, IdentityIds][] =>
      // An identity that the run leaves out, as `--target` may, has no outputs.
      ids?.clientId
        ? [[identity, { clientId: ids.clientId, principalId: ids.principalId, tenantId: ids.tenantId }]]
        : [],
    ),
  );
}
