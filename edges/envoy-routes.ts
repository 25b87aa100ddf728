/** The timeouts that only Envoy Gateway can give a route. */

import { groupOf, type KubeObject } from "../kube/object";
import { type EdgeLayout, WEBSOCKET_SECONDS } from "./descriptor";

export function withEnvoyTimeouts(routeTo: EdgeLayout["routeTo"]): EdgeLayout["routeTo"] {
  return (name, route, site) => {
    const { to } = route;
    if (typeof to === "string") return routeTo(name, route, site);
    // Envoy Gateway lets a stream stay silent for as long as its route's timeout, and otherwise for 5 minutes.
    if (to.protocol === "websocket")
      return routeTo(name, { ...route, to: { ...to, timeoutSeconds: to.timeoutSeconds ?? WEBSOCKET_SECONDS } }, site);
    const routes = routeTo(name, route, site);
    // Envoy's default of 15 s would end every streamed reply. Zero is no limit.
    return to.protocol === "grpc" ? routes.flatMap((one) => [one, timeoutOf(one, to.timeoutSeconds ?? 0)]) : routes;
  };
}

function timeoutOf({ apiVersion, kind, metadata }: KubeObject, seconds: number): KubeObject {
  return {
    apiVersion: "gateway.envoyproxy.io/v1alpha1",
    kind: "BackendTrafficPolicy",
    metadata,
    spec: {
      targetRefs: [{ group: groupOf(apiVersion), kind, name: metadata.name }],
      mergeType: "StrategicMerge",
      timeout: { http: { requestTimeout: `${seconds}s` } },
    },
  };
}
