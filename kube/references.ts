/** The objects that another object names, and cannot work without. Pure. */

import { type Fields, fieldsAt, listAt, textAt, valueAt } from "./fields";
import { groupBy } from "./grouping";
import {
  API_SERVICE,
  CERT_MANAGER_API,
  CRD,
  GATEWAY_API,
  GATEWAY_API_GROUP,
  JOB,
  podSpecPath,
  WEBHOOK_CONFIGURATIONS,
} from "./kinds";
import { groupKind, identityOf, type KubeObject, type ObjectRef } from "./object";

type Finder = (object: KubeObject) => ObjectRef[];

function ref(apiVersion: string, kind: string, name: string | undefined, namespace?: string): ObjectRef[] {
  return name ? [{ apiVersion, kind, name, ...(namespace && { namespace }) }] : [];
}

function serviceAt(holder: unknown, ...path: readonly string[]): ObjectRef[] {
  return ref("v1", "Service", textAt(holder, ...path, "name"), textAt(holder, ...path, "namespace"));
}

const webhookServices: Finder = (object) =>
  listAt(object, "webhooks").flatMap((webhook) => serviceAt(webhook, "clientConfig", "service"));

const boundRole: Finder = (object) => {
  const kind = textAt(object, "roleRef", "kind") ?? "";
  const namespace = kind === "Role" ? object.metadata.namespace : undefined;
  return ref(object.apiVersion, kind, textAt(object, "roleRef", "name"), namespace);
};

const ingressNeeds: Finder = (object) => [
  ...ref(object.apiVersion, "IngressClass", textAt(object, "spec", "ingressClassName")),
  ...listAt(object, "spec", "rules")
    .flatMap((rule) => listAt(rule, "http", "paths"))
    .flatMap((path) => ref("v1", "Service", textAt(path, "backend", "service", "name"), object.metadata.namespace)),
];

const routeNeeds: Finder = (object) => {
  const named = (apiVersion: string, kind: string, holder: unknown): ObjectRef[] =>
    (textAt(holder, "kind") ?? kind) === kind
      ? ref(apiVersion, kind, textAt(holder, "name"), textAt(holder, "namespace") ?? object.metadata.namespace)
      : [];
  return [
    ...listAt(object, "spec", "parentRefs").flatMap((parent) => named(GATEWAY_API, "Gateway", parent)),
    ...listAt(object, "spec", "rules")
      .flatMap((rule) => listAt(rule, "backendRefs"))
      .flatMap((backend) => named("v1", "Service", backend)),
  ];
};

const classParameters: Finder = (object) => {
  const at = (key: string): string | undefined => textAt(object, "spec", "parametersRef", key);
  return ref(at("group") ? `${at("group")}/` : "v1", at("kind") ?? "", at("name"), at("namespace"));
};

const certificateIssuer: Finder = (object) => {
  const at = (key: string): string | undefined => textAt(object, "spec", "issuerRef", key);
  const [kind, group] = [at("kind") ?? "Issuer", at("group") ?? "cert-manager.io"];
  const namespace = kind.includes("Cluster") ? undefined : object.metadata.namespace;
  return ref(group === "cert-manager.io" ? CERT_MANAGER_API : `${group}/`, kind, at("name"), namespace);
};

const FINDERS = new Map<string, Finder>([
  ...WEBHOOK_CONFIGURATIONS.map((kind): [string, Finder] => [kind, webhookServices]),
  [API_SERVICE, (object) => serviceAt(object, "spec", "service")],
  [CRD, (object) => serviceAt(object, "spec", "conversion", "webhook", "clientConfig", "service")],
  ["RoleBinding.rbac.authorization.k8s.io", boundRole],
  ["ClusterRoleBinding.rbac.authorization.k8s.io", boundRole],
  ["Ingress.networking.k8s.io", ingressNeeds],
  [`HTTPRoute.${GATEWAY_API_GROUP}`, routeNeeds],
  [`GRPCRoute.${GATEWAY_API_GROUP}`, routeNeeds],
  [`Gateway.${GATEWAY_API_GROUP}`, (one) => ref(GATEWAY_API, "GatewayClass", textAt(one, "spec", "gatewayClassName"))],
  [`GatewayClass.${GATEWAY_API_GROUP}`, classParameters],
  ["Certificate.cert-manager.io", certificateIssuer],
]);

export function referencesOf(object: KubeObject): ObjectRef[] {
  const pod = podSpecPath(object);
  if (pod) return podNeeds(valueAt(object, ...pod), object.metadata.namespace);
  return FINDERS.get(groupKind(object))?.(object) ?? [];
}

function podNeeds(pod: unknown, namespace: string | undefined): ObjectRef[] {
  const required = (kind: string, source: unknown, key = "name"): ObjectRef[] =>
    valueAt(source, "optional") === true ? [] : ref("v1", kind, textAt(source, key), namespace);
  const containers = [...listAt(pod, "containers"), ...listAt(pod, "initContainers")];
  const volumes = listAt(pod, "volumes");
  const sources = [
    ...volumes,
    ...volumes.flatMap((volume) => listAt(volume, "projected", "sources")),
    ...containers.flatMap((container) => listAt(container, "envFrom")),
    ...containers.flatMap((container) => listAt(container, "env")).map((variable) => valueAt(variable, "valueFrom")),
  ];
  const under = (keys: readonly string[]): unknown[] => sources.flatMap((one) => keys.map((key) => valueAt(one, key)));
  return [
    ...required("ServiceAccount", pod, "serviceAccountName"),
    ...ref("scheduling.k8s.io/v1", "PriorityClass", textAt(pod, "priorityClassName")),
    ...ref("node.k8s.io/v1", "RuntimeClass", textAt(pod, "runtimeClassName")),
    ...under(["configMap", "configMapRef", "configMapKeyRef"]).flatMap((source) => required("ConfigMap", source)),
    ...under(["secret", "secretRef", "secretKeyRef"]).flatMap((source) => [
      ...required("Secret", source),
      ...required("Secret", source, "secretName"),
    ]),
  ];
}

export function hasSelector(object: KubeObject): boolean {
  return groupKind(object) === "Service" && Object.keys(fieldsAt(object, "spec", "selector")).length > 0;
}

/** Whether a Service leads to the pods of this workload. */
export function selects(service: KubeObject, workload: KubeObject): boolean {
  const template = podSpecPath(workload)?.slice(0, -1);
  if (!template || !hasSelector(service) || workload.metadata.namespace !== service.metadata.namespace) return false;
  return Object.entries(fieldsAt(service, "spec", "selector")).every(
    ([key, value]) => textAt(workload, ...template, "metadata", "labels", key) === value,
  );
}

/** Finds the Services that lead to a workload's pods. Few sets of keys are in use, so each is tried once. */
export function selectorsAmong(objects: readonly KubeObject[]): (workload: KubeObject) => KubeObject[] {
  const selectorOf = (service: KubeObject): Fields => fieldsAt(service, "spec", "selector");
  const keysOf = (service: KubeObject): string[] => Object.keys(selectorOf(service)).sort();
  const match = ({ metadata }: KubeObject, keys: readonly string[], labels: Fields): string =>
    JSON.stringify([metadata.namespace, keys, keys.map((key) => labels[key])]);
  const services = objects.filter(hasSelector);
  const keySets = [...new Map(services.map(keysOf).map((keys) => [keys.join(), keys])).values()];
  const byMatch = groupBy(services, (service) => match(service, keysOf(service), selectorOf(service)));
  return (workload) => {
    const template = podSpecPath(workload)?.slice(0, -1);
    const labels = template && fieldsAt(workload, ...template, "metadata", "labels");
    return labels ? keySets.flatMap((keys) => byMatch.get(match(workload, keys, labels)) ?? []) : [];
  };
}

/** Finds, of `objects`, the Services that a webhook configuration or an APIService names, and the workloads behind them. */
export function serversAmong(objects: readonly KubeObject[]): (object: KubeObject) => KubeObject[] {
  const byIdentity = groupBy(objects, identityOf);
  const servicesOf = selectorsAmong(objects);
  const pairs = objects
    .filter((object) => groupKind(object) !== JOB)
    .flatMap((workload) => servicesOf(workload).map((service) => ({ service, workload })));
  const behind = groupBy(pairs, ({ service }) => service);
  return (object) => {
    const services = referencesOf(object).flatMap((named) => byIdentity.get(identityOf(named)) ?? []);
    const workloads = services.flatMap((service) => behind.get(service) ?? []).map(({ workload }) => workload);
    return [...new Set([...services, ...workloads])];
  };
}
