import type { EdgeKind } from "./descriptor";
import { envoyGatewayEdge } from "./envoy-gateway";
import { existingGatewayEdge, gatewayClassEdge } from "./gateway-api";
import { ingressClassEdge } from "./ingress-api";
import { ingressNginxEdge } from "./ingress-nginx";

const TABLE = [
  envoyGatewayEdge,
  ingressNginxEdge,
  gatewayClassEdge,
  ingressClassEdge,
  existingGatewayEdge,
] as const satisfies readonly EdgeKind[];

/** Messages list them in this order. */
export const EDGE_KINDS: readonly EdgeKind[] = TABLE;

/** The kind of an edge whose settings select none. */
export const DEFAULT_EDGE_KIND: EdgeKind = envoyGatewayEdge;

/** The values of `edge.controller`. */
export const CONTROLLERS = TABLE.flatMap((kind) => (kind.selectedBy === "controller" ? [kind.name] : []));
