/** Changes objects so that AKS's policies admit them as they are, wherever that keeps their meaning. */
import type { KubeObject } from "../../kube/object";
import { withOwnLeases } from "./leader-election";
import { isSafeguarded, type Policies } from "./policies";
import { withSafeguardedResources } from "./resources";
import { withUniqueSelectors } from "./service-selectors";
import { withoutSystemTolerations } from "./system-pool";

/** The changes that need only the object itself. They come before the placement. */
export function fitObject(object: KubeObject, policies: Policies): KubeObject {
  const sized = isSafeguarded(policies, object.metadata.namespace) ? withSafeguardedResources(object) : object;
  return policies.managedSystem ? withoutSystemTolerations(sized) : sized;
}

/** The changes that span several objects of one add-on. */
export function fitTogether(objects: readonly KubeObject[], policies: Policies): readonly KubeObject[] {
  return withUniqueSelectors(withOwnLeases(objects, policies), policies);
}
