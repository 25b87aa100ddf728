/** Edges on the Ingress API: the kind for a class that is in the cluster already, and the layout that others build on. */

import type { Fields } from "../kube/fields";
import { type KubeObject, namespaceNamed, type ObjectRef } from "../kube/object";
import { CANARY_PATH, CANARY_TOKEN, canaryBackend, canaryPort } from "./canary";
import { CHALLENGES_PATH, SOLVER_PORT, solverServiceName } from "./challenge-forwarding";
import { ANY_ROUTE, type Backend, type EdgeInputs, type EdgeKind, type EdgeLayout } from "./descriptor";
import { DEFAULT, EDGE_NAMESPACE, nameOnEdge } from "./names";

export const INGRESS = { apiVersion: "networking.k8s.io/v1", kind: "Ingress" } as const;

const NO_FIELD = "an Ingress has no field for it. The controller may have an annotation, for ingressAnnotations";

export const ingressClassEdge = {
  name: "ingressClass",
  selectedBy: "ingressClass",
  keys: ["ingressAnnotations"],
  addon: undefined,
  solvesThrough: "ingress",
  service: { from: "elsewhere" },
  usesEdgeNamespace: true,
  needsHosts: { because: "an Ingress class has no address until an Ingress uses it" },
  routes: { ...ANY_ROUTE, lacks: { redirect: NO_FIELD, timeout: NO_FIELD, grpc: NO_FIELD, hsts: NO_FIELD } },
  mustExist: "class",
  layout: (inputs) => ingressOfClass(inputs.selected, inputs),
  controllerPods: () => [],
} as const satisfies EdgeKind;

/** The Ingress that holds a site's canary and certificate. */
export function siteIngress(edge: string, site: string): ObjectRef {
  return { ...INGRESS, namespace: EDGE_NAMESPACE, name: nameOnEdge("cluster-addons", edge, site) };
}

export function ingressOfClass(
  ingressClassName: string,
  { name: edge, settings, sites, canaryPod }: EdgeInputs,
  annotationsFor: (backend: Backend) => Fields = () => ({}),
): EdgeLayout {
  const ingress = (namespace: string, name: string, spec: Fields, annotations: Fields = {}): KubeObject => ({
    ...INGRESS,
    metadata: { name, namespace, annotations },
    spec: { ingressClassName, ...spec },
  });
  return {
    namespace: EDGE_NAMESPACE,
    steps: sites.length > 0 ? [[namespaceNamed(EDGE_NAMESPACE)]] : [],
    class: { apiVersion: INGRESS.apiVersion, kind: "IngressClass", name: ingressClassName },
    // Every Ingress of a class gets the same address, so the first site's will do.
    target: { addressOf: siteIngress(edge, sites[0]?.name ?? DEFAULT) },
    attachment: { ingressClass: ingressClassName },
    redirects: false,
    hostObjects: (site, marker) => {
      const { hosts, secretName, forwardedHosts } = site;
      const canary = nameOnEdge(CANARY_TOKEN, edge, site.name);
      return [
        ...canaryBackend(canary, site, marker, canaryPod()),
        // Like a solver's Ingress, it has none of the user's annotations: a redirect or a login would hide the canary.
        // Controllers join Ingresses by host, so this certificate also serves the routes in other namespaces.
        ingress(EDGE_NAMESPACE, siteIngress(edge, site.name).name, {
          tls: [{ hosts, secretName }],
          rules: hosts.map((host, index) =>
            rule(host, [
              pathTo(CANARY_PATH, "Exact", canary, canaryPort(index)),
              ...(forwardedHosts.includes(host)
                ? [pathTo(CHALLENGES_PATH, "Prefix", solverServiceName(host), SOLVER_PORT)]
                : []),
            ]),
          ),
        }),
      ];
    },
    routeTo: (name, { host, path, to }) => {
      if (typeof to === "string") throw new TypeError("A redirect passed the settings' check on an Ingress edge.");
      const rules = [rule(host, [pathTo(path, "Prefix", to.service, to.port)])];
      return [ingress(to.namespace, name, { rules }, { ...settings.ingressAnnotations, ...annotationsFor(to) })];
    },
    parentsOf: () => [],
    solver: (podTemplate) => ({ ingress: { ingressClassName, serviceType: "ClusterIP", podTemplate } }),
  };
}

function rule(host: string, paths: readonly Fields[]): Fields {
  return { host, http: { paths } };
}

function pathTo(path: string, pathType: string, name: string, port: Backend["port"]): Fields {
  return {
    path,
    pathType,
    backend: { service: { name, port: typeof port === "number" ? { number: port } : { name: port } } },
  };
}
