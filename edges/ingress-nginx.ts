import { ingressNginx, NGINX_CLASS, NGINX_SERVICE } from "../addons/ingress-nginx";
import { type Backend, type EdgeKind, WEBSOCKET_SECONDS } from "./descriptor";
import { ingressOfClass } from "./ingress-api";

export const ingressNginxEdge = {
  name: "ingress-nginx",
  selectedBy: "controller",
  keys: ["serviceAnnotations", "dnsLabel", "publicIp", "ingressAnnotations"],
  addon: ingressNginx,
  solvesThrough: "ingress",
  service: { from: "manifest", ref: NGINX_SERVICE },
  usesEdgeNamespace: true,
  needsHosts: undefined,
  routes: {
    pathProblem: (path) => (path.includes("~") ? "use a path with no ~, which ingress-nginx refuses" : undefined),
    refusesDuplicates: true,
    // It sends the HSTS header by itself.
    lacks: { redirect: "ingress-nginx refuses a redirect that keeps the request's path" },
  },
  mustExist: "nothing",
  layout: (inputs) => ({
    ...ingressOfClass(NGINX_CLASS, inputs, annotationsFor),
    // An Ingress's status lags the Service's by up to a minute.
    target: {
      addressOf: NGINX_SERVICE,
      proxy: { namespace: ingressNginx.namespace, labelSelector: "app.kubernetes.io/component=controller" },
    },
    redirects: inputs.settings.ingressAnnotations["nginx.ingress.kubernetes.io/ssl-redirect"] !== "false",
  }),
  // The controller's own pods carry the traffic.
  controllerPods: () => [],
} as const satisfies EdgeKind;

function annotationsFor({ protocol, timeoutSeconds }: Backend): Record<string, string> {
  const seconds = timeoutSeconds ?? (protocol === "websocket" ? WEBSOCKET_SECONDS : undefined);
  return {
    ...(protocol === "grpc" && { "nginx.ingress.kubernetes.io/backend-protocol": "GRPC" }),
    ...(seconds && {
      "nginx.ingress.kubernetes.io/proxy-read-timeout": String(seconds),
      "nginx.ingress.kubernetes.io/proxy-send-timeout": String(seconds),
    }),
  };
}
