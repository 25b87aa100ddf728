/**
 * Which hosts a namespace may claim on an edge. The controller cannot enforce that: it gives a host to any listener that
 * names it. So the API server does, by a ValidatingAdmissionPolicy.
 */

import { GATEWAY_API_GROUP } from "../kube/kinds";
import { OWNER_ANNOTATION } from "../kube/marks";
import type { KubeObject, ObjectRef } from "../kube/object";
import type { Teams } from "./descriptor";
import { EDGE_NAMESPACE, objectNameOf } from "./names";

const ADMISSION_API = "admissionregistration.k8s.io/v1";
const HTTPS_PORT = 443;

/** On a team's Certificate, it picks the solver that answers through this edge. */
export const EDGE_LABEL = "cluster-addons/edge";

/** Matches the owner mark of a route under the platform's `https` or `sites`. */
export const PLATFORM_SITE_MARK = "/(https|sites[.][^/]+)$";

/** As in the Gateway API, a wildcard stands for one label or more. */
export function isWithin(host: string, pattern: string): boolean {
  return host === pattern || (pattern.startsWith("*.") && host.endsWith(pattern.slice(1)));
}

export function teamPolicyRef(edge: string): ObjectRef {
  return { apiVersion: ADMISSION_API, kind: "ValidatingAdmissionPolicy", name: `${objectNameOf(edge)}.teams` };
}

export function hasTeams(teams: Teams | undefined): teams is Teams {
  return Object.keys(teams ?? {}).length > 0;
}

export function teamPolicy(edge: string, teams: Teams | undefined): KubeObject[] {
  if (!hasTeams(teams)) return [];
  const { name, ...type } = teamPolicyRef(edge);
  const gateway = objectNameOf(edge);
  const resources = ["listenersets", "httproutes", "grpcroutes", "tlsroutes"];
  const outsideOurs = { key: "kubernetes.io/metadata.name", operator: "NotIn", values: [EDGE_NAMESPACE] };
  const spec = {
    failurePolicy: "Fail",
    matchConstraints: {
      // The API server's defaults, which it would otherwise add to this atomic field.
      matchPolicy: "Equivalent",
      objectSelector: {},
      namespaceSelector: { matchExpressions: [outsideOurs] },
      resourceRules: [
        { apiGroups: [GATEWAY_API_GROUP], apiVersions: ["*"], operations: ["CREATE", "UPDATE"], resources, scope: "*" },
      ],
    },
    matchConditions: [
      // Removing a finalizer must never be refused.
      { name: "spec-changes", expression: "oldObject == null || object.spec != oldObject.spec" },
      { name: "on-this-edge", expression: attachesTo(gateway) },
      { name: "not-the-platform", expression: `!(${isPlatformRoute(gateway)})` },
    ],
    variables: variablesOf(teams),
    validations: VALIDATIONS,
  };
  const binding = { policyName: name, validationActions: ["Deny"] };
  return [
    { ...type, metadata: { name }, spec },
    { ...type, kind: "ValidatingAdmissionPolicyBinding", metadata: { name }, spec: binding },
  ];
}

/** The Gateway itself, or a ListenerSet of the platform's own sites. */
function attachesTo(gateway: string): string {
  const parents = "(has(object.spec.parentRef) ? [object.spec.parentRef] : object.spec.?parentRefs.orValue([]))";
  return `${parents}.exists(parent, parent[?'namespace'].orValue('') == '${EDGE_NAMESPACE}' && (parent.name == '${gateway}' || parent.?kind.orValue('') == 'ListenerSet'))`;
}

/** A route of the platform's lives beside its Service, which may be in a team's namespace. Anybody can write the mark. */
function isPlatformRoute(gateway: string): string {
  const isMarked = `object.metadata.?annotations[?'${OWNER_ANNOTATION}'].orValue('').matches('${PLATFORM_SITE_MARK}')`;
  const mayEditGateway = `authorizer.group('${GATEWAY_API_GROUP}').resource('gateways').namespace('${EDGE_NAMESPACE}').name('${gateway}').check('patch').allowed()`;
  return `${isMarked} && ${mayEditGateway}`;
}

/** The settings' check lets only DNS names into these expressions. */
function variablesOf(teams: Teams): { name: string; expression: string }[] {
  const sorted = Object.entries(teams).sort(([a], [b]) => (a < b ? -1 : 1));
  const within = (patterns: string): string =>
    `${patterns}.exists(pattern, host == pattern || (pattern.startsWith('*.') && host.endsWith(pattern.substring(1))))`;
  return Object.entries({
    teams: JSON.stringify(Object.fromEntries(sorted)),
    granted: "variables.teams[?request.namespace].orValue([])",
    listeners: "object.spec.?listeners.orValue([])",
    hosts:
      "has(object.spec.listeners) ? object.spec.listeners.map(listener, listener.?hostname.orValue('*')) : size(object.spec.?hostnames.orValue([])) > 0 ? object.spec.hostnames : ['*']",
    // Any other namespace may attach routes for the platform's hosts, as on an edge with no teams.
    refused: `variables.hosts.filter(host, size(variables.granted) > 0 || size(variables.listeners) > 0 ? !${within("variables.granted")} : variables.teams.exists(team, ${within("variables.teams[team]")}))`,
  }).map(([name, expression]) => ({ name, expression }));
}

const VALIDATIONS = [
  {
    expression: "size(variables.refused) == 0",
    message: "This namespace may not claim this host.",
    messageExpression:
      "'The namespace ' + request.namespace + ' may not claim ' + (variables.refused[0] == '*' ? 'every host' : string(variables.refused[0])) + '. Name only hosts that the platform gives it under the teams of this edge.'",
  },
  {
    expression: `variables.listeners.all(listener, listener.protocol == 'HTTPS' && listener.port == ${HTTPS_PORT})`,
    message: `A team's listener must have the protocol HTTPS and the port ${HTTPS_PORT}.`,
  },
];

/** The rule of the policy, for objects that are in the cluster already. `*` stands for no host name at all. */
export function refusedHosts(teams: Teams, namespace: string, hosts: readonly string[], listens: boolean): string[] {
  const granted = Object.hasOwn(teams, namespace) ? (teams[namespace] ?? []) : [];
  const isIn = (patterns: readonly string[], host: string): boolean => patterns.some((one) => isWithin(host, one));
  return granted.length > 0 || listens
    ? hosts.filter((host) => !isIn(granted, host))
    : hosts.filter((host) => isIn(Object.values(teams).flat(), host));
}
