/** From settings to everything that a stack will create. Only loading the manifests and charts does any I/O. */

import { certManager } from "../addons/cert-manager";
import { type Needs, PHASES } from "../addons/descriptor";
import { declaredPolicies, type Policies } from "../azure/policies/policies";
import type { SharedFields } from "../config/addons";
import { solvesInAzure } from "../config/azure/rules";
import { neededAddons, type Settings } from "../config/settings";
import { DEFAULT } from "../edges/names";
import { allOrRefuse } from "../errors/failure";
import { travelsWithCrds } from "../kube/crds";
import { groupBy, onceEach } from "../kube/grouping";
import type { Owner } from "../kube/marks";
import type { KubeObject } from "../kube/object";
import { loadSource, sourceOf } from "../sources/source";
import type { Store } from "../sources/store";
import { type AddonPlan, finishedObjects, type LoadedAddon, planAddon } from "./addon/addon-plan";
import { bringsGatewayApi, inOrder } from "./addon/order";
import { refuseProtectedCharts } from "./addon/protected-charts";
import { type ChartCluster, emptyCluster } from "./chart/chart-cluster";
import { loadCharts, type NamedSettings } from "./chart/load-charts";
import { refuseDuplicates } from "./duplicates";
import { type EdgePlan, edgeObjects, edgeWarnings, planEdge } from "./edge/edge-plan";
import { fitEdge } from "./edge/fitted-edge";
import { withServiceLbTolerations } from "./edge/service-lb-tolerations";
import { type Entries, entriesOf, named } from "./entries";
import { addonNamespaces, broughtNamespaces } from "./namespaces";
import { type ScopeLookup, withScopes } from "./scopes";
import { type IssuerPlan, issuerObjects, planIssuer, solvesByHttp, solvesForTeams, solvingEdgeOf } from "./site/issuer";
import { portLookup, servicesWithNamedPorts } from "./site/named-ports";
import { planSite, type SitePlan, siteObjects } from "./site/site-plan";

export interface Plan {
  readonly settings: Settings;
  readonly owner: Owner;
  /** Each comes after those that it needs. */
  readonly addons: readonly AddonPlan[];
  /** The add-on whose Gateway API CRDs cert-manager needs before it starts. */
  readonly gatewayApiFrom?: string;
  readonly needs: Needs;
  /** What the cluster's admission demands. The objects have been fitted to it. */
  readonly policies: Policies;
  readonly edges: readonly EdgePlan[];
  readonly issuers: readonly IssuerPlan[];
  readonly sites: readonly SitePlan[];
  readonly warnings: readonly string[];
}

export async function loadPlan(
  settings: Settings,
  owner: Owner,
  store: Store,
  scopes?: ScopeLookup,
  openCluster: () => Promise<ChartCluster> = async () => emptyCluster(),
  readPolicies: () => Promise<Policies> = async () => declaredPolicies(settings.cluster.policies),
): Promise<Plan> {
  const listed = Object.keys(settings.addons).filter((name) => settings.addons[name] !== false);
  // Sorted, because Pulumi hands maps over sorted and a stack file does not.
  const names = [...new Set([...listed, ...neededAddons(settings)])].sort();
  const entries = names.map((name): NamedSettings => {
    const entry = settings.addons[name];
    return { name, settings: typeof entry === "object" ? entry : {} };
  });
  const isChart = (entry: NamedSettings): boolean => entry.settings.chart !== undefined;
  const plain = await allOrRefuse(entries.filter((entry) => !isChart(entry)).map((entry) => loadPlain(entry, store)));
  const others = plain.flatMap(({ manifest }) => manifest.map(({ object }) => object));
  const context = { owner, adopts: settings.adopt, store, now: new Date() };
  const policies = await readPolicies();
  refuseProtectedCharts(entries.filter(isChart), policies);
  const charts = entries.some(isChart)
    ? await loadCharts(entries.filter(isChart), others, { ...context, cluster: await openCluster() })
    : [];
  const loaded = names.map((name) => named([...plain, ...charts], name));
  const wanted = servicesWithNamedPorts(entriesOf(settings).sites);
  const services = wanted.length > 0 ? await (await openCluster()).liveObjects(wanted) : [];
  return planStack(settings, owner, await withScopes(loaded, scopes), policies, services);
}

async function loadPlain({ name, settings }: NamedSettings, store: Store): Promise<LoadedAddon> {
  const source = sourceOf(name, settings);
  return { name, settings, source, ...(await loadSource(source, store)) };
}

export function planStack(
  settings: Settings,
  owner: Owner,
  loaded: readonly LoadedAddon[],
  policies = declaredPolicies(settings.cluster.policies),
  liveServices: readonly KubeObject[] = [],
): Plan {
  const given = entriesOf(settings);
  const entries = { ...given, edges: given.edges.map((edge) => withServiceLbTolerations(edge, settings)) };
  const needs = needsOf(settings, entries);
  const crds = loaded.flatMap(({ manifest }) => manifest.map(({ object }) => object).filter(travelsWithCrds));
  const namespaces = {
    broughtNamespaces: broughtNamespaces(entries, loaded),
    addonNamespaces: addonNamespaces(entries, loaded),
  };
  const unordered = loaded.map((addon) => planAddon(addon, { settings, owner, needs, policies, crds, ...namespaces }));
  const gatewayApiFrom = needs.gatewayApi ? unordered.find(bringsGatewayApi)?.name : undefined;
  const addons = inOrder(unordered, gatewayApiFrom);
  const edges = entries.edges.map((edge) => fitEdge(planEdge(edge, entries.sites, settings, addons, owner), policies));
  const solverPlacement = addons.find(({ name }) => name === certManager.name)?.placement ?? settings.placement;
  const issuers = entries.issuers.map((issuer) => planIssuer(issuer, entries.sites, edges, solverPlacement, owner));
  const portNumberOf = portLookup(addons, liveServices);
  const sites = entries.sites.map((site) => planSite(site, edges, issuers, owner, portNumberOf));
  const warnings = [...addons.flatMap((addon) => addon.warnings), ...edges.flatMap(edgeWarnings)];
  const plan = { settings, owner, addons, gatewayApiFrom, needs, policies, edges, issuers, sites, warnings };
  refuseDuplicates(partsOf(plan));
  return plan;
}

/** An add-on, an edge, an issuer or a site, with its objects as they are applied. */
export interface Part {
  readonly name: string;
  readonly objects: readonly KubeObject[];
  /** The setting that places its pods, for messages. */
  readonly placementSetting: string;
  /** Absent for edges and sites, which take nothing over. */
  readonly adopt?: boolean;
  /** An add-on's earlier names. */
  readonly formerly?: readonly string[];
  /** Absent for edges and sites, which have no such setting. */
  readonly sharedFields?: SharedFields;
  readonly awaitsKindOf?: (object: KubeObject) => boolean;
}

export function partsOf({ addons, edges, issuers, sites }: Plan): Part[] {
  const parts = addons.map(
    (addon): Part => ({
      name: addon.name,
      objects: finishedObjects(addon),
      placementSetting: addon.placementSetting,
      adopt: addon.adopt,
      formerly: addon.formerly,
      sharedFields: addon.sharedFields,
      awaitsKindOf: addon.awaitsKindOf,
    }),
  );
  const placementSetting = addons.find(({ name }) => name === certManager.name)?.placementSetting ?? "placement";
  const ofIssuer = (name: string): KubeObject[] => issuers.filter(({ part }) => part === name).flatMap(issuerObjects);
  return [
    ...parts,
    ...edges.map((edge) => ({ name: edge.part, objects: edgeObjects(edge), placementSetting })),
    ...issuers
      .filter(({ name }) => name !== DEFAULT)
      .map(({ part }) => ({ name: part, objects: ofIssuer(part), placementSetting })),
    ...sites.map((site) => ({
      name: site.part,
      objects: [...ofIssuer(site.part), ...siteObjects(site)],
      placementSetting,
    })),
  ];
}

/** The add-ons whose manifests hold this object, such as an edge's class or an issuer. */
export function addonsWith({ addons }: Plan, kind: string, name: string | undefined, namespace?: string): string[] {
  const holders = (objectsByName(addons).get(name) ?? []).filter(
    ({ object }) => object.kind === kind && (namespace === undefined || object.metadata.namespace === namespace),
  );
  return [...new Set(holders.map(({ addon }) => addon))];
}

const objectsByName = onceEach((addons: readonly AddonPlan[]) =>
  groupBy(
    addons.flatMap((addon) => PHASES.flatMap(addon.objectsIn).map((object) => ({ addon: addon.name, object }))),
    ({ object }): string | undefined => object.metadata.name,
  ),
);

function needsOf({ addons }: Settings, entries: Entries): Needs {
  const { edges, issuers, sites } = entries;
  const throughGateway = sites.some(
    (site) =>
      site.issuer &&
      solvesByHttp(named(issuers, site.issuer).site) &&
      named(edges, solvingEdgeOf(site)).kind.solvesThrough === "gateway",
  );
  const entry = addons[certManager.name];
  const asked = typeof entry === "object" && entry.gatewayApi === true;
  return {
    gatewayApi: asked || throughGateway || solvesForTeams(entries),
    httpChallenges: sites
      .filter(({ name, issuer }) => name !== DEFAULT && issuer && solvesByHttp(named(issuers, issuer).site))
      .reduce((sum, { settings }) => sum + settings.hosts.length, 0),
    workloadIdentity: sites.some(({ settings }) => solvesInAzure(settings)),
    serviceAnnotations: edges.find(({ kind }) => kind.service.from === "manifest")?.settings.serviceAnnotations ?? {},
  };
}
