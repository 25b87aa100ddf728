/** The names of objects follow from the names of their edge and site. Those called `default` add nothing to them. */

import { digestOf } from "../kube/digest";

/** The name of the edge that `edge` describes, and of the site and issuer that `https` does. */
export const DEFAULT = "default";

/** Holds our Gateways or Ingresses, the Certificates and their Secrets. It is kept at destroy, and the Secrets with it. */
export const EDGE_NAMESPACE = "cluster-addons";

export function suffixed(base: string, name: string): string {
  return name === DEFAULT ? base : `${base}-${name}`;
}

/** For an object that one edge, site or issuer has one of, such as a Gateway or a Certificate. */
export function objectNameOf(name: string): string {
  return suffixed("cluster-addons", name);
}

/** For an object that serves one site on one edge. The digest tells all pairs apart within a Service's 63 characters. */
export function nameOnEdge(base: string, edge: string, site: string): string {
  if (edge === DEFAULT && site === DEFAULT) return base;
  return `${base}-${site.slice(0, 30)}-${digestOf([edge, site]).slice(0, 8)}`;
}
