/** Who sends traffic through an edge: Ingresses by their class, and routes by their parent. */
import { INGRESS } from "../../edges/ingress-api";
import { listAt, textAt, textsAt, valueAt } from "../../kube/fields";
import { GATEWAY_API, GATEWAY_API_GROUP } from "../../kube/kinds";
import { annotationOf, identityOf, type KubeObject, type ObjectRef } from "../../kube/object";
import type { ClusterReader } from "../api/client";

const ATTACHING_KINDS = ["HTTPRoute", "GRPCRoute", "TLSRoute", "TCPRoute", "UDPRoute", "ListenerSet"];

export function hostsOf(object: KubeObject): string[] {
  return [
    ...listAt(object, "spec", "listeners").flatMap((listener) => textAt(listener, "hostname") ?? []),
    ...textsAt(object, "spec", "hostnames"),
    ...listAt(object, "spec", "rules").flatMap((rule) => textAt(rule, "host") ?? []),
  ];
}

export function ingressClassOf(object: KubeObject): string | undefined {
  return textAt(object, "spec", "ingressClassName") ?? annotationOf(object, "kubernetes.io/ingress.class");
}

/** Whether a route or a ListenerSet names one of these Gateways or ListenerSets: as a whole, or any listener of it, or only `listener`. */
export function attachesTo(object: KubeObject, parents: readonly ObjectRef[], listener?: string): boolean {
  const refs = [...listAt(object, "spec", "parentRefs"), valueAt(object, "spec", "parentRef")].filter(
    (ref) => listener === undefined || (textAt(ref, "sectionName") ?? listener) === listener,
  );
  const named = refs.map((ref) =>
    identityOf({
      apiVersion: `${GATEWAY_API_GROUP}/`,
      kind: textAt(ref, "kind") ?? "Gateway",
      namespace: textAt(ref, "namespace") ?? object.metadata.namespace,
      name: textAt(ref, "name") ?? "",
    }),
  );
  return parents.some((parent) => named.includes(identityOf(parent)));
}

/** In every namespace. A solver's own Ingress or route comes and goes with its challenge. */
export async function listTraffic(client: ClusterReader): Promise<KubeObject[]> {
  // The group's preferred version may lack the experimental kinds.
  const served = ATTACHING_KINDS.map(async (kind) => {
    const [apiVersion] = await client.versionsServing({ apiVersion: GATEWAY_API, kind });
    return apiVersion ? [{ apiVersion, kind }] : [];
  });
  const kinds = [INGRESS, ...(await Promise.all(served)).flat()];
  const lists = await Promise.all(
    kinds.map((kind) => client.list({ ...kind, labelSelector: "!acme.cert-manager.io/http01-solver" })),
  );
  return lists.flat();
}
