/** An edge on the Ingress API: our ingress-nginx, or a class that is already there. */

import { ingressNginx, NGINX_CLASS, NGINX_SERVICE } from "../../addons/ingress-nginx";
import type { EdgeSettings } from "../../config/edge";
import type { Fields } from "../../kube/fields";
import type { KubeObject, ObjectRef } from "../../kube/object";
import { namespacesFor } from "../namespaces";
import { type CanaryPod, canaryBackend, canaryPort } from "./canary-backend";
import { CANARY_PATH, CANARY_TOKEN, EDGE_NAME, EDGE_NAMESPACE, type Edge, routeName } from "./entrance";

export const EDGE_INGRESS: ObjectRef = {
  apiVersion: "networking.k8s.io/v1",
  kind: "Ingress",
  namespace: EDGE_NAMESPACE,
  name: EDGE_NAME,
};

/** `secretName` is absent where the stack has no HTTPS. */
export function ingressOfClass(
  ingressClassName: string,
  settings: EdgeSettings,
  secretName: string | undefined,
  canaryPod: () => CanaryPod,
): Edge {
  const ingress = (namespace: string, name: string, spec: Fields, annotations: Fields = {}): KubeObject => ({
    apiVersion: EDGE_INGRESS.apiVersion,
    kind: EDGE_INGRESS.kind,
    metadata: { name, namespace, annotations },
    spec: { ingressClassName, ...spec },
  });
  return {
    namespace: EDGE_NAMESPACE,
    steps: secretName ? [namespacesFor([EDGE_NAMESPACE])] : [],
    target: { addressOf: EDGE_INGRESS },
    attachment: { ingressClass: ingressClassName },
    redirects: false,
    hostObjects: (hosts, marker) => [
      ...canaryBackend(hosts, marker, canaryPod()),
      // Like a solver's, it has none of the user's annotations: a redirect or a login would hide the canary.
      // Controllers join Ingresses by host, so this certificate also serves the routes in other namespaces.
      ingress(EDGE_NAMESPACE, EDGE_NAME, {
        tls: [{ hosts, secretName }],
        rules: hosts.map((host, index) => rule(host, CANARY_PATH, "Exact", CANARY_TOKEN, canaryPort(index))),
      }),
    ],
    routeTo: (route) =>
      ingress(
        route.namespace,
        routeName(route),
        {
          rules: [rule(route.host, route.path, "Prefix", route.service, route.port)],
        },
        settings.ingressAnnotations,
      ),
    solver: (podTemplate) => ({ ingress: { ingressClassName, serviceType: "ClusterIP", podTemplate } }),
  };
}

export function nginxEdge(settings: EdgeSettings, secretName: string | undefined, canaryPod: () => CanaryPod): Edge {
  return {
    ...ingressOfClass(NGINX_CLASS, settings, secretName, canaryPod),
    // An Ingress's status lags the Service's by up to a minute.
    target: {
      addressOf: NGINX_SERVICE,
      proxy: { namespace: ingressNginx.namespace, labelSelector: "app.kubernetes.io/component=controller" },
    },
    redirects: settings.ingressAnnotations["nginx.ingress.kubernetes.io/ssl-redirect"] !== "false",
  };
}

function rule(host: string, path: string, pathType: string, name: string, number: number): Fields {
  return { host, http: { paths: [{ path, pathType, backend: { service: { name, port: { number } } } }] } };
}
