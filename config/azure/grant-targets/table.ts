import { valueAt } from "../../../kube/fields";
import { dnsZone } from "./dns-zone";
import { keyVault } from "./key-vault";
import { registry } from "./registry";
import { scope } from "./scope";
import { storage } from "./storage";
import type { GrantTarget } from "./target";

/** Everything that the `grants` setting can give a role on. */
export const GRANT_TARGETS = [storage, registry, keyVault, dnsZone, scope] as const satisfies readonly GrantTarget[];

/** The target whose keys an unchecked grant uses. With the keys of several, the last wins; with none, the first. */
export function targetOf(grant: unknown): GrantTarget {
  const isUsed = ({ keys }: GrantTarget): boolean => Object.keys(keys).some((key) => valueAt(grant, key) !== undefined);
  return GRANT_TARGETS.findLast(isUsed) ?? GRANT_TARGETS[0];
}

/** Whether a program may pass an Output for this key of some target. */
export function targetTakesOutput(key: string): boolean {
  return GRANT_TARGETS.some(({ takesOutput }: GrantTarget) => takesOutput[key] === true);
}
