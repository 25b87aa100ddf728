/** The objects of a render that are installed, which are all but its hooks. */
import { identityOf, type KubeObject, refTo } from "../../kube/object";
import type { Rendering } from "../../sources/chart/chart";
import type { ManifestObject } from "../../sources/manifest";

export function objectsOf({ crds, objects }: Rendering): KubeObject[] {
  return [...crds, ...objects].map(({ object }) => object);
}

/** Helm skips a CRD in `crds/` that exists already, so subcharts may each have their own copy. A template's replaces it. */
export function manifestOf({ crds, objects }: Rendering): ManifestObject[] {
  const keyOf = ({ object }: ManifestObject): string => identityOf({ ...refTo(object), namespace: undefined });
  const templated = new Set(objects.map(keyOf));
  const firsts = crds.filter((crd, index) => crds.findIndex((other) => keyOf(other) === keyOf(crd)) === index);
  return [...firsts.filter((crd) => !templated.has(keyOf(crd))), ...objects];
}
