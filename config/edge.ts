import * as z from "zod";
import { type EdgeKind, KIND_KEYS } from "../edges/descriptor";
import { CONTROLLERS, DEFAULT_EDGE_KIND, EDGE_KINDS } from "../edges/table";
import { isExisting } from "./addons";
import { dnsLabelSchema, publicIpSchema } from "./azure/sections";
import { type Draft, isGiven } from "./draft";
import { patchSchema } from "./patches";
import type { Problem } from "./problems";
import type { SettingsDraft } from "./settings";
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

/** The keys that select an edge's kind. Checked settings and drafts both fit. */
export type EdgeChoice = Draft<Pick<EdgeSettings, EdgeKind["selectedBy"]>>;

/** A controller that is not in the table has no kind. */
export function edgeKindOf(edge: EdgeChoice | undefined): EdgeKind | undefined {
  const byKey = EDGE_KINDS.find(({ selectedBy }) => selectedBy !== "controller" && isGiven(edge?.[selectedBy]));
  const controller = isGiven(edge?.controller) ? edge?.controller : DEFAULT_EDGE_KIND.name;
  return byKey ?? EDGE_KINDS.find(({ selectedBy, name }) => selectedBy === "controller" && name === controller);
}

export function* edgeProblems({ addons, edge, https }: SettingsDraft): Generator<Problem> {
  const has = (key: keyof EdgeSettings): boolean => isGiven(edge?.[key]);
  const chosen = SELECTING_KEYS.filter(has);
  if (chosen.length > 1) yield { path: ["edge"], fix: `keep only one of ${chosen.join(", ")}` };
  const kind = edgeKindOf(edge);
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
  if (addon && service.from === "manifest" && isExisting(addons, addon.name)) {
    for (const key of (["serviceAnnotations", "dnsLabel", "publicIp"] as const).filter(has)) {
      yield { path: ["edge", key], fix: `remove it: an existing ${addon.name}'s Service is never changed` };
    }
  }
  if (needsHosts && !isGiven(https)) {
    yield { path: ["https"], fix: `add https.hosts: ${needsHosts.because}` };
  }
}
