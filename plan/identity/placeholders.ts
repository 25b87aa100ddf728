/** What stands for an identity's IDs until Azure has made it. Each is a GUID, since a chart's schema may ask for one. */

import { PHASES } from "../../addons/descriptor";
import { ID_NAMES, type IdentityIds } from "../../config/identity-references";
import { Failure } from "../../errors/failure";
import { digestOf } from "../../kube/digest";
import { nameOf } from "../../kube/object";
import type { Plan } from "../stack";

export function placeholderIds(identity: string): IdentityIds {
  const guid = (id: string): string => `00000000-0000-4000-8000-${digestOf([identity, id]).slice(0, 12)}`;
  return { clientId: guid("clientId"), principalId: guid("principalId"), tenantId: guid("tenantId") };
}

/** Puts words such as `[clientId of eso]` in place of the placeholders of these identities. */
export function withPlaceholdersNamed(text: string, identities: readonly string[]): string {
  let named = text;
  for (const identity of identities) {
    const ids = placeholderIds(identity);
    for (const id of ID_NAMES) named = named.replaceAll(ids[id], `[${id} of ${identity}]`);
  }
  return named;
}

/** The preflight and the preview go by the objects' names, and run before a new identity has its IDs. */
export function refuseIdsInNames(plan: Pick<Plan, "addons">, identities: readonly string[]): void {
  const names = plan.addons.flatMap((addon) => PHASES.flatMap((phase) => addon.objectsIn(phase).map(nameOf)));
  for (const name of names) {
    const named = withPlaceholdersNamed(name, identities);
    if (named === name) continue;
    throw new Failure(
      "bad-input",
      `${named} is named after an identity's ID, which is not known before the identity is made.`,
      "keep the reference out of the values that name an object.",
    );
  }
}
