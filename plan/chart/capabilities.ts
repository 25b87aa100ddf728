/** Which APIs a chart is told of. The answer must be the same before and after the stack is installed. */
import { servedVersions } from "../../kube/crds";
import { textAt } from "../../kube/fields";
import { API_SERVICE, CRD } from "../../kube/kinds";
import { groupKind, type KubeObject } from "../../kube/object";
import type { Capabilities } from "../../sources/chart/chart";

export interface Api {
  readonly apiVersion: string;
  /** Absent for an aggregated API that does not answer, or is not installed yet. */
  readonly kind?: string;
}

export interface ClusterApis {
  readonly kubeVersion?: string;
  readonly apis: readonly Api[];
}

/** The APIs that the cluster serves once these objects are installed. */
export function apisOf(objects: readonly KubeObject[]): Api[] {
  return objects.flatMap((object): Api[] => {
    const group = textAt(object, "spec", "group");
    if (groupKind(object) === API_SERVICE) return [{ apiVersion: `${group}/${textAt(object, "spec", "version")}` }];
    if (groupKind(object) !== CRD) return [];
    const kind = textAt(object, "spec", "names", "kind");
    return servedVersions(object).map((version) => ({ apiVersion: `${group}/${version}`, kind }));
  });
}

/**
 * `own` are the APIs that the chart's templates bring, which it is never told of, as at a first `helm install`.
 * Some charts leave out a CRD that the cluster has, and would drop their own at the second run.
 */
export function capabilitiesOf(cluster: ClusterApis, brought: readonly Api[], own: readonly Api[]): Capabilities {
  const textOf = ({ apiVersion, kind }: Api): string => (kind ? `${apiVersion}/${kind}` : apiVersion);
  const hidden = new Set(own.map(textOf));
  const seen = [...cluster.apis, ...brought].filter((api) => !hidden.has(textOf(api)) && !hidden.has(api.apiVersion));
  const apiVersions = [...new Set(seen.flatMap((api) => [api.apiVersion, textOf(api)]))].sort();
  return { kubeVersion: cluster.kubeVersion, apiVersions };
}
