import * as z from "zod";
import { type EdgeKind, KIND_KEYS } from "../edges/descriptor";
import { CONTROLLERS, DEFAULT_EDGE_KIND, EDGE_KINDS } from "../edges/table";
import { valueAt } from "../kube/fields";
import { dnsLabelSchema, publicIpSchema } from "./azure/sections";
import { patchSchema } from "./patches";
import type { Problem } from "./problems";
import { annotations, listOf, namespacedName, objectName, port, section, shortName } from "./values";

export const edgeSchema = section({
  controller: z
    .enum(
      CONTROLLERS,
      `use ${CONTROLLERS.join(" or ")}; for a controller that is there, such as Traefik, set gatewayClass or ingressClass instead`,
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

const SELECTING_KEYS = [...new Set(EDGE_KINDS.map(({ selectedBy }) => selectedBy))];

/** Works on checked and unchecked settings alike. A controller that is not in the table has no kind. */
export function edgeKindOf(edge: unknown): EdgeKind | undefined {
  const byKey = EDGE_KINDS.find(
    ({ selectedBy }) => selectedBy !== "controller" && valueAt(edge, selectedBy) !== undefined,
  );
  const controller = valueAt(edge, "controller") ?? DEFAULT_EDGE_KIND.name;
  return byKey ?? EDGE_KINDS.find(({ selectedBy, name }) => selectedBy === "controller" && name === controller);
}

export function* edgeProblems(settings: unknown): Generator<Problem> {
  const has = (key: string): boolean => valueAt(settings, "edge", key) !== undefined;
  const chosen = SELECTING_KEYS.filter(has);
  if (chosen.length > 1) yield { path: ["edge"], fix: `keep only one of ${chosen.join(", ")}` };
  const kind = edgeKindOf(valueAt(settings, "edge"));
  // The schema reports an unknown controller. Which other keys apply depends on what was meant.
  if (!kind) return;
  for (const key of KIND_KEYS.filter((key) => has(key) && !kind.keys.includes(key))) {
    const kinds = EDGE_KINDS.filter(({ keys }) => keys.includes(key)).map(({ name }) => name);
    yield {
      path: ["edge", key],
      fix: `remove it: it applies to ${kinds.join(" and ")}, and this edge is ${kind.name}`,
    };
  }
  const { addon, service, needsHosts } = kind;
  if (addon && service.from === "manifest" && valueAt(settings, "addons", addon.name, "existing") === true) {
    for (const key of ["serviceAnnotations", "dnsLabel", "publicIp"].filter(has)) {
      yield { path: ["edge", key], fix: `remove it: an existing ${addon.name}'s Service is never changed` };
    }
  }
  if (needsHosts && valueAt(settings, "https") === undefined) {
    yield { path: ["https"], fix: `add https.hosts: ${needsHosts.because}` };
  }
}
