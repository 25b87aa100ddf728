/**
 * The HTTPS listeners of a Gateway of ours. The default site has the one with no hostname. Every other has one for each
 * of its hosts, so that a certificate which is not there yet breaks no other site.
 */
import { Failure } from "../errors/failure";
import { digestOf } from "../kube/digest";
import type { Fields } from "../kube/fields";
import { GATEWAY_API, GATEWAY_API_GROUP } from "../kube/kinds";
import type { KubeObject } from "../kube/object";
import type { EdgeInputs, ServedSite, SiteParent } from "./descriptor";
import { DEFAULT, EDGE_NAMESPACE, nameOnEdge, objectNameOf } from "./names";

/** Of one Gateway, and of one ListenerSet. */
const MOST_LISTENERS = 64;

/** The part of the Gateway's spec that says who listens. */
export function gatewayListeners(inputs: EdgeInputs): Fields {
  const { name, settings, sites, proxies } = inputs;
  const teams = Object.keys(settings.teams ?? {}).sort();
  const http = {
    name: settings.listeners.http,
    protocol: "HTTP",
    port: settings.ports.http,
    allowedRoutes: allowedRoutes(inputs, teams),
  };
  const named = sites.filter((site) => site.name !== DEFAULT);
  const listeners = [
    http,
    ...sites
      .filter((site) => site.name === DEFAULT)
      .map((site) => httpsListener(settings.listeners.https, site, inputs)),
    ...(proxies.servesListenerSets
      ? []
      : named.flatMap((site) => site.hosts.map((host) => hostListener(host, site, inputs)))),
  ];
  if (listeners.length > MOST_LISTENERS) {
    throw new Failure(
      "bad-input",
      `The edge ${name} would need ${listeners.length} listeners, one for each host under sites, and a Gateway has at most ${MOST_LISTENERS}.`,
      "use Envoy Gateway v1.9 or later, whose ListenerSets have no such limit, or put some sites on another edge, or some hosts under https.",
    );
  }
  if (teams.length > 0 && !proxies.servesListenerSets) {
    throw new Failure(
      "bad-input",
      `The edge ${name} has teams, whose sites need ListenerSets, and its Envoy Gateway does not serve those.`,
      "use Envoy Gateway v1.9 or later, or remove teams.",
    );
  }
  if (teams.length > 0) return { listeners, allowedListeners: oursAnd(teams) };
  const hasSets = proxies.servesListenerSets && named.length > 0;
  return { listeners, ...(hasSets && { allowedListeners: { namespaces: { from: "Same" } } }) };
}

export function listenerSets(site: ServedSite, inputs: EdgeInputs): KubeObject[] {
  if (site.name === DEFAULT || !inputs.proxies.servesListenerSets) return [];
  return inChunks(site.hosts, MOST_LISTENERS).map((hosts, index) => ({
    apiVersion: GATEWAY_API,
    kind: "ListenerSet",
    metadata: { name: setName(site, inputs, index), namespace: inputs.team ?? EDGE_NAMESPACE },
    spec: {
      parentRef: {
        group: GATEWAY_API_GROUP,
        kind: "Gateway",
        namespace: EDGE_NAMESPACE,
        name: objectNameOf(inputs.name),
      },
      listeners: hosts.map((host) => hostListener(host, site, inputs)),
    },
  }));
}

/** Where a route for this name attaches. Undefined for the default site. */
export function listenerFor(name: string, site: ServedSite, inputs: EdgeInputs): SiteParent | undefined {
  const host = site.hosts.includes(name)
    ? name
    : site.hosts.find((wildcard) => wildcard === name.replace(/^[^.]+/, "*"));
  if (site.name === DEFAULT || host === undefined) return undefined;
  const common = { group: GATEWAY_API_GROUP, namespace: inputs.team ?? EDGE_NAMESPACE };
  return inputs.proxies.servesListenerSets
    ? {
        ...common,
        kind: "ListenerSet",
        name: setName(site, inputs, Math.floor(site.hosts.indexOf(host) / MOST_LISTENERS)),
      }
    : { ...common, kind: "Gateway", name: objectNameOf(inputs.name), sectionName: listenerName(host) };
}

export function inChunks<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}

function setName(site: ServedSite, { name }: EdgeInputs, index: number): string {
  return `${nameOnEdge("cluster-addons", name, site.name)}-${index + 1}`;
}

function listenerName(host: string): string {
  return `https-${digestOf(host).slice(0, 12)}`;
}

function hostListener(hostname: string, site: ServedSite, inputs: EdgeInputs): Fields {
  return { ...httpsListener(listenerName(hostname), site, inputs), hostname };
}

function httpsListener(name: string, { secretName }: ServedSite, inputs: EdgeInputs): Fields {
  const tls = { mode: "Terminate", certificateRefs: [{ kind: "Secret", name: secretName }] };
  const allowed = inputs.team ? { namespaces: { from: "Same" } } : allowedRoutes(inputs);
  return { name, protocol: "HTTPS", port: inputs.settings.ports.https, allowedRoutes: allowed, tls };
}

/** A team's canary and its solver's route attach to the HTTP listener. */
function allowedRoutes(
  { settings: { allowedRouteNamespaces: allowed } }: EdgeInputs,
  teams: readonly string[] = [],
): Fields {
  return allowed ? oursAnd([...allowed, ...teams]) : { namespaces: { from: "All" } };
}

function oursAnd(namespaces: readonly string[]): Fields {
  const values = [...new Set([EDGE_NAMESPACE, ...namespaces])];
  const selector = { matchExpressions: [{ key: "kubernetes.io/metadata.name", operator: "In", values }] };
  return { namespaces: { from: "Selector", selector } };
}
