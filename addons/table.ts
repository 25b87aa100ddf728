import { certManager } from "./cert-manager";
import type { BuiltIn } from "./descriptor";
import { envoyGateway } from "./envoy-gateway";
import { hnc } from "./hnc";
import { ingressNginx } from "./ingress-nginx";

export const BUILT_INS: ReadonlyMap<string, BuiltIn> = new Map(
  [certManager, envoyGateway, hnc, ingressNginx].map((addon) => [addon.name, addon]),
);
