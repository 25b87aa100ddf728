/** From settings to everything that a stack will create. Only loading the manifests does any I/O. */

import { type Needs, PHASES } from "../addons/descriptor";
import { solvesInAzure } from "../config/azure/rules";
import { type EdgeSettings, edgeKindOf, edgeSchema } from "../config/edge";
import { neededAddons, type Settings } from "../config/settings";
import { allOrRefuse } from "../errors/failure";
import { travelsWithCrds } from "../kube/crds";
import { valueAt } from "../kube/fields";
import type { Owner } from "../kube/marks";
import type { KubeObject } from "../kube/object";
import { loadSource, sourceOf } from "../sources/source";
import type { Store } from "../sources/store";
import { type AddonPlan, finishedObjects, type LoadedAddon, planAddon } from "./addon/addon-plan";
import { bringsGatewayApi, inOrder } from "./addon/order";
import { refuseTwins } from "./duplicates";
import { type EdgePlan, planEdge } from "./edge/edge-plan";
import { withServiceLbTolerations } from "./edge/service-lb";
import { type HttpsPlan, httpsObjects, planHttps } from "./site/site-plan";
import { addonNamespaces, broughtNamespaces } from "./stack-namespaces";

export interface Plan {
  readonly settings: Settings;
  readonly owner: Owner;
  /** Each comes after those that it needs. */
  readonly addons: readonly AddonPlan[];
  /** The add-on whose Gateway API CRDs cert-manager needs before it starts. */
  readonly gatewayApiFrom?: string;
  readonly needs: Needs;
  readonly edge?: EdgePlan;
  readonly https?: HttpsPlan;
  readonly warnings: readonly string[];
}

export async function loadPlan(settings: Settings, owner: Owner, store: Store): Promise<Plan> {
  const listed = Object.keys(settings.addons).filter((name) => settings.addons[name] !== false);
  // Sorted, because Pulumi hands maps over sorted and a stack file does not.
  const names = [...new Set([...listed, ...neededAddons(settings)])].sort();
  const loaded = names.map(async (name): Promise<LoadedAddon> => {
    const entry = settings.addons[name];
    const own = typeof entry === "object" ? entry : {};
    const source = sourceOf(name, own);
    return { name, settings: own, source, ...(await loadSource(source, store)) };
  });
  return planStack(settings, owner, await allOrRefuse(loaded));
}

export function planStack(settings: Settings, owner: Owner, loaded: readonly LoadedAddon[]): Plan {
  const givenEdge = settings.edge ?? (settings.https && edgeSchema.parse({}));
  const edgeSettings = givenEdge && withServiceLbTolerations(givenEdge, settings);
  const needs = needsOf(settings, edgeSettings);
  const crds = loaded.flatMap(({ manifest }) => manifest.map(({ object }) => object).filter(travelsWithCrds));
  const namespaces = {
    broughtNamespaces: broughtNamespaces(settings, loaded),
    addonNamespaces: addonNamespaces(settings, loaded),
  };
  const unordered = loaded.map((addon) => planAddon(addon, { settings, owner, needs, crds, ...namespaces }));
  const gatewayApiFrom = needs.gatewayApi ? unordered.find(bringsGatewayApi)?.name : undefined;
  const addons = inOrder(unordered, gatewayApiFrom);
  const edge = edgeSettings && planEdge(edgeSettings, settings, addons, owner);
  const solverPlacement = addons.find(({ name }) => name === "cert-manager")?.placement ?? settings.placement;
  const https = edge && settings.https && planHttps(settings.https, edge.edge, solverPlacement, owner);
  const warnings = [...addons.flatMap((addon) => addon.warnings), ...edgeWarnings(edgeSettings)];
  const plan = { settings, owner, addons, gatewayApiFrom, needs, edge, https, warnings };
  refuseTwins(partsOf(plan));
  return plan;
}

/** An add-on, the edge or HTTPS, with its objects as they are applied. */
export interface Part {
  readonly name: string;
  readonly objects: readonly KubeObject[];
  /** The setting that places its pods, for messages. */
  readonly placementSetting: string;
  /** Absent for the edge and HTTPS, which take nothing over. */
  readonly adopt?: boolean;
  /** An add-on's earlier names. */
  readonly formerly?: readonly string[];
}

export function partsOf({ addons, edge, https }: Plan): Part[] {
  const parts = addons.map(
    (addon): Part => ({
      name: addon.name,
      objects: finishedObjects(addon),
      placementSetting: addon.placementSetting,
      adopt: addon.adopt,
      formerly: addon.formerly,
    }),
  );
  const placementSetting = addons.find(({ name }) => name === "cert-manager")?.placementSetting ?? "placement";
  if (edge)
    parts.push({ name: "edge", objects: [...edge.steps.flat(), ...edge.hostObjects("marker")], placementSetting });
  if (https) parts.push({ name: "https", objects: httpsObjects(https), placementSetting });
  return parts;
}

/** The add-ons whose manifests hold this object, such as an edge's class or an issuer. */
export function addonsWith({ addons }: Plan, kind: string, name: string | undefined, namespace?: string): string[] {
  const holds = ({ kind: own, metadata }: KubeObject): boolean =>
    own === kind && metadata.name === name && (namespace === undefined || metadata.namespace === namespace);
  return addons
    .filter((addon) => PHASES.some((phase) => addon.objectsIn(phase).some(holds)))
    .map((addon) => addon.name);
}

function needsOf({ https, addons }: Settings, edge: EdgeSettings | undefined): Needs {
  const kind = edge && edgeKindOf(edge);
  const http01 = https?.acme !== undefined && https.acme.dns01 === undefined && !solvesInAzure(https);
  const asked = valueAt(addons, "cert-manager", "gatewayApi") === true;
  return {
    gatewayApi: asked || (http01 && kind !== "ingress-nginx" && kind !== "ingressClass"),
    workloadIdentity: solvesInAzure(https),
    serviceAnnotations: kind === "ingress-nginx" && edge ? edge.serviceAnnotations : {},
  };
}

function edgeWarnings(edge: EdgeSettings | undefined): string[] {
  if (edge?.probe === "ipv4") return ["edge.probe is ipv4: AAAA records go unchecked, although a CA tries them first."];
  if (edge?.probe !== false) return [];
  return ["edge.probe is false: only the edge's conditions are checked, and the endpoint is reported as not verified."];
}
