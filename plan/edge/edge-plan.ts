import { solverImageIn } from "../../addons/cert-manager";
import { isWildcard, sampleOf } from "../../config/hosts";
import type { Settings } from "../../config/settings";
import type { CanaryPod, EdgeLayout, ServedSite } from "../../edges/descriptor";
import { Failure } from "../../errors/failure";
import { GATEWAY_API_GROUP } from "../../kube/kinds";
import type { Owner } from "../../kube/marks";
import { identityOf, type KubeObject } from "../../kube/object";
import { claim, leaveWaitingToChecks } from "../../transforms/annotations";
import type { AddonPlan } from "../addon/addon-plan";
import { type EdgeEntry, named, type SiteEntry } from "../entries";
import { applyPatches } from "../patches";

export interface EdgePlan extends EdgeEntry {
  /** As its kind describes it, before the user's patches and our marks. */
  readonly layout: EdgeLayout;
  /** The add-on that is the edge's controller, if its kind has one. */
  readonly controller?: AddonPlan;
  readonly sites: readonly ServedSite[];
  /** The hosts of all the sites on it. */
  readonly hosts: readonly string[];
  /** The edge's own objects as they are applied, step by step. */
  readonly steps: readonly (readonly KubeObject[])[];
  /** `EdgeLayout.hostObjects` as they are applied, for one site or for all. Their names do not depend on the marker. */
  hostObjects(marker: string, site?: string): KubeObject[];
}

export function planEdge(
  entry: EdgeEntry,
  allSites: readonly SiteEntry[],
  stack: Settings,
  addons: readonly AddonPlan[],
  owner: Owner,
): EdgePlan {
  const { name, part, kind, settings } = entry;
  const controller = kind.addon && named(addons, kind.addon.name);
  const sites = allSites.filter((site) => site.settings.edges.includes(name)).map(servedSite);
  const layout = kind.layout({
    name,
    selected: settings[kind.selectedBy] ?? kind.name,
    settings,
    sites,
    proxies: {
      placement: controller?.placement ?? stack.placement,
      replicas: controller?.replicas ?? 1,
      imageRegistry: stack.imageRegistry,
      ownController: controller?.mode === "installed",
      servesListenerSets: controller !== undefined && bringsListenerSets(controller),
    },
    canaryPod: () => canaryPodOf(addons.find((addon) => addon.name === "cert-manager")),
  });
  const finish = (object: KubeObject): KubeObject => claim(leaveWaitingToChecks(object), owner, part);
  const patched = applyPatches(part, layout.steps.flat(), settings.patches);
  const inStep = (step: readonly KubeObject[]): KubeObject[] =>
    patched.filter((object) => step.map(identityOf).includes(identityOf(object)));
  return {
    ...entry,
    layout,
    controller,
    sites,
    hosts: sites.flatMap(({ hosts }) => hosts),
    steps: layout.steps.map((step) => inStep(step).map(finish)),
    hostObjects: (marker, site) =>
      (site === undefined ? sites : [named(sites, site)])
        .flatMap((served) => layout.hostObjects(served, marker))
        .map(finish),
  };
}

export function edgeObjects(edge: EdgePlan): KubeObject[] {
  return [...edge.steps.flat(), ...edge.hostObjects("marker")];
}

export function edgeWarnings({ part, settings: { probe } }: EdgeEntry): string[] {
  if (probe === "ipv4") return [`${part}.probe is ipv4: AAAA records go unchecked, although a CA tries them first.`];
  if (probe) return [];
  return [
    `${part}.probe is false: only the edge's conditions are checked, and the endpoint is reported as not verified.`,
  ];
}

function bringsListenerSets({ objectsIn, existingObjects }: AddonPlan): boolean {
  return [...objectsIn("crds"), ...existingObjects].some(
    ({ metadata }) => metadata.name === `listenersets.${GATEWAY_API_GROUP}`,
  );
}

export function servedSite({ name, issuer, settings: { hosts, secretName, edges } }: SiteEntry): ServedSite {
  const forwardedHosts = issuer !== undefined && edges.length > 1 ? hosts.filter((host) => !isWildcard(host)) : [];
  return { name, hosts, sampleHosts: hosts.map(sampleOf), secretName, forwardedHosts };
}

function canaryPodOf(certManager: AddonPlan | undefined): CanaryPod {
  const image =
    certManager &&
    solverImageIn([...certManager.objectsIn("workloads"), ...certManager.existingObjects].map(certManager.finish));
  if (certManager && image) return { image, placement: certManager.placement };
  throw new Failure(
    "bad-input",
    "cert-manager's manifest names no solver image, which an Ingress edge needs for its canary.",
    "give the controller the argument --acme-http01-solver-image=<image>, as upstream's manifest does.",
  );
}
