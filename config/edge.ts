import * as z from "zod";
import { type EdgeKind, KIND_KEYS } from "../edges/descriptor";
import { DEFAULT } from "../edges/names";
import { CONTROLLERS, DEFAULT_EDGE_KIND, EDGE_KINDS } from "../edges/table";
import { isExisting } from "./addons";
import { dnsLabelSchema, publicIpSchema } from "./azure/sections";
import { type Draft, isGiven } from "./draft";
import { type Entry, edgeNamesOf, edgesIn, sitesIn } from "./entries";
import { patchSchema } from "./patches";
import type { Problem } from "./problems";
import type { SettingsDraft } from "./settings";
import { teamProblems, teamsSchema } from "./teams";
import { annotations, flag, listOf, namespacedName, objectName, port, section, shortName } from "./values";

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
  teams: teamsSchema.optional(),
  internal: flag.optional(),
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

type EdgeDraft = SettingsDraft["edge"];

export function edgeProblems(settings: SettingsDraft): Problem[] {
  const edges = edgesIn(settings);
  return [
    ...(isGiven(settings.edges?.[DEFAULT])
      ? [{ path: ["edges", DEFAULT], fix: "move it to edge, which is the edge called default" }]
      : []),
    ...edges.flatMap((edge) => [
      ...ownProblems(settings, edge),
      ...twinProblems(edge, edges),
      ...teamProblems(settings, edge),
    ]),
  ];
}

function* ownProblems(settings: SettingsDraft, { name, path, settings: edge }: Entry<EdgeDraft>): Generator<Problem> {
  const has = (key: keyof EdgeSettings): boolean => isGiven(edge?.[key]);
  const chosen = SELECTING_KEYS.filter(has);
  if (chosen.length > 1) yield { path, fix: `keep only one of ${chosen.join(", ")}` };
  const kind = edgeKindOf(edge);
  // The schema reports an unknown controller. Which other keys apply depends on what was meant.
  if (!kind) return;
  for (const key of KIND_KEYS.filter((key) => has(key) && !kind.keys.includes(key))) {
    const kinds = EDGE_KINDS.filter(({ keys }) => keys.includes(key)).map(({ name }) => name);
    yield {
      path: [...path, key],
      fix: `remove it: it applies to ${kinds.join(" and ")}, and this edge is ${kind.name}`,
    };
  }
  const { addon, service, needsHosts } = kind;
  const isUnchangeable = addon && service.from === "manifest" && isExisting(settings.addons, addon.name);
  for (const key of isUnchangeable ? (["serviceAnnotations", "dnsLabel", "publicIp"] as const).filter(has) : []) {
    yield { path: [...path, key], fix: `remove it: an existing ${addon?.name}'s Service is never changed` };
  }
  // Where the Service is not ours to annotate, `internal` only says what the edge is.
  const isAnnotated = kind.keys.includes("serviceAnnotations") && !isUnchangeable;
  if (edge?.internal && isAnnotated && !isGiven(settings.cluster?.aks) && !has("serviceAnnotations")) {
    yield {
      path: [...path, "serviceAnnotations"],
      fix: "give your cloud's annotation for a private load balancer: only on AKS does internal know it",
    };
  }
  if (needsHosts && !sitesIn(settings).some((site) => edgeNamesOf(site.settings).includes(name))) {
    yield name === DEFAULT
      ? { path: ["https"], fix: `add https.hosts: ${needsHosts.because}` }
      : { path, fix: `name it in a site's edges: ${needsHosts.because}` };
  }
}

/** Two edges with one address would serve each other's sites. Only a Gateway of our own is new for each edge. */
function* twinProblems(edge: Entry<EdgeDraft>, all: readonly Entry<EdgeDraft>[]): Generator<Problem> {
  const wayInOf = ({ settings }: Entry<EdgeDraft>): string | undefined => {
    const kind = edgeKindOf(settings);
    const isOwnGateway = kind?.solvesThrough === "gateway" && kind.mustExist !== "gateway";
    return !kind || isOwnGateway ? undefined : `${kind.selectedBy} ${settings?.[kind.selectedBy]}`;
  };
  const wayIn = wayInOf(edge);
  const first = all.find((other) => wayInOf(other) === wayIn);
  if (wayIn && first && first !== edge)
    yield { path: edge.path, fix: `remove it: ${first.part} has the ${wayIn} already, and so the same address` };
}
