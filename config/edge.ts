import * as z from "zod";
import { textAt, valueAt } from "../kube/fields";
import { dnsLabelSchema, publicIpSchema } from "./azure/sections";
import { patchSchema } from "./patches";
import type { Problem } from "./problems";
import { annotations, listOf, namespacedName, objectName, port, section, shortName } from "./values";

export const edgeSchema = section({
  controller: z
    .enum(
      ["envoy-gateway", "ingress-nginx"],
      "use envoy-gateway or ingress-nginx; for a controller that is there, such as Traefik, set gatewayClass or ingressClass instead",
    )
    .optional(),
  gatewayClass: objectName.optional(),
  ingressClass: objectName.optional(),
  gateway: namespacedName.optional(),
  listeners: section({ http: objectName.default("http"), https: objectName.default("https") }).prefault({}),
  ports: section({ http: port.default(80), https: port.default(443) }).prefault({}),
  serviceAnnotations: annotations.default({}),
  ingressAnnotations: annotations.default({}),
  dnsLabel: dnsLabelSchema.optional(),
  publicIp: publicIpSchema.optional(),
  allowedRouteNamespaces: listOf(shortName).optional(),
  patches: listOf(patchSchema).default([]),
  probe: z.literal([true, false, "ipv4"], "use true, false or ipv4").default(true),
});

export type EdgeSettings = z.output<typeof edgeSchema>;

type EdgeKind = "envoy-gateway" | "ingress-nginx" | "gatewayClass" | "ingressClass" | "gateway";

const EXISTING = ["gatewayClass", "ingressClass", "gateway"] as const;

/** Works on checked and unchecked settings alike. */
export function edgeKindOf(edge: unknown): EdgeKind {
  const existing = EXISTING.find((key) => valueAt(edge, key) !== undefined);
  return existing ?? (textAt(edge, "controller") === "ingress-nginx" ? "ingress-nginx" : "envoy-gateway");
}

const APPLIES_TO: Readonly<Record<string, readonly EdgeKind[]>> = {
  listeners: ["gateway"],
  ports: ["gatewayClass"],
  patches: ["envoy-gateway", "gatewayClass"],
  serviceAnnotations: ["envoy-gateway", "ingress-nginx", "gatewayClass"],
  dnsLabel: ["envoy-gateway", "ingress-nginx", "gatewayClass"],
  publicIp: ["envoy-gateway", "ingress-nginx", "gatewayClass"],
  ingressAnnotations: ["ingress-nginx", "ingressClass"],
  allowedRouteNamespaces: ["envoy-gateway", "gatewayClass"],
};

export function* edgeProblems(settings: unknown): Generator<Problem> {
  const has = (key: string): boolean => valueAt(settings, "edge", key) !== undefined;
  const chosen = ["controller", ...EXISTING].filter(has);
  if (chosen.length > 1) yield { path: ["edge"], fix: `keep only one of ${chosen.join(", ")}` };
  const kind = edgeKindOf(valueAt(settings, "edge"));
  for (const [key, kinds] of Object.entries(APPLIES_TO)) {
    if (has(key) && !kinds.includes(kind)) {
      yield { path: ["edge", key], fix: `remove it: it applies to ${kinds.join(" and ")}, and this edge is ${kind}` };
    }
  }
  if (kind === "ingress-nginx" && valueAt(settings, "addons", kind, "existing") === true) {
    for (const key of ["serviceAnnotations", "dnsLabel", "publicIp"].filter(has)) {
      yield { path: ["edge", key], fix: "remove it: an existing ingress-nginx's Service is never changed" };
    }
  }
  if (kind === "ingressClass" && valueAt(settings, "https") === undefined) {
    yield { path: ["https"], fix: "add https.hosts: an Ingress class has no address until an Ingress uses it" };
  }
}
