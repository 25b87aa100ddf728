import { envoyGateway } from "../addons/envoy-gateway";
import { type Fields, fieldsAt, listAt, numberAt, valueAt } from "../kube/fields";
import { GATEWAY_API } from "../kube/kinds";
import { groupKind, type KubeObject } from "../kube/object";
import { mirrored } from "../transforms/images";
import { placePodSpec } from "../transforms/placement";
import { spreadOverNodes } from "../transforms/replicas";
import {
  ANY_ROUTE,
  type ControllerPods,
  type EdgeInputs,
  type EdgeKind,
  type EdgeLayout,
  type EdgeTarget,
  type Proxies,
} from "./descriptor";
import { withEnvoyTimeouts } from "./envoy-routes";
import { gatewayOfClass } from "./gateway-api";
import { EDGE_NAMESPACE, objectNameOf } from "./names";

const GROUP = "gateway.envoyproxy.io";
/** The defaults in Envoy Gateway's source. */
const ENVOY = { requests: { cpu: "100m", memory: "512Mi" } };
const SHUTDOWN_MANAGER = { requests: { cpu: "10m", memory: "32Mi" } };

export const envoyGatewayEdge = {
  name: "envoy-gateway",
  selectedBy: "controller",
  keys: ["patches", "serviceAnnotations", "dnsLabel", "publicIp", "allowedRouteNamespaces", "teams"],
  addon: envoyGateway,
  solvesThrough: "gateway",
  service: { from: "controller" },
  usesEdgeNamespace: true,
  needsHosts: undefined,
  routes: ANY_ROUTE,
  mustExist: "nothing",
  layout,
  controllerPods,
} as const satisfies EdgeKind;

function proxyDeployment({ placement, replicas, imageRegistry }: Proxies, labels: Record<string, string>): Fields {
  const pod = placePodSpec({ nodeSelector: { "kubernetes.io/os": "linux" } }, placement);
  // The controller knows which tag of Envoy it goes with.
  const image = imageRegistry && { container: { imageRepository: mirrored("envoyproxy/envoy", imageRegistry) } };
  if (replicas === 1) return { envoyDeployment: { pod, ...image } };
  const topologySpreadConstraints = [spreadOverNodes({ matchLabels: labels })];
  return {
    envoyDeployment: { replicas, pod: { ...pod, topologySpreadConstraints }, ...image },
    envoyPDB: { maxUnavailable: 1 },
  };
}

/** A Gateway in a class of our own. The controller makes the proxy's pods, so only an EnvoyProxy can place them. */
function layout(inputs: EdgeInputs): EdgeLayout {
  const { settings, proxies } = inputs;
  const name = objectNameOf(inputs.name);
  const labels = { [`${GROUP}/owning-gateway-namespace`]: EDGE_NAMESPACE, [`${GROUP}/owning-gateway-name`]: name };
  const edge = gatewayOfClass(name, { ...inputs, settings: { ...settings, serviceAnnotations: {} } });
  const { namespace } = envoyGateway;
  const proxy: KubeObject = {
    apiVersion: `${GROUP}/v1alpha1`,
    kind: "EnvoyProxy",
    metadata: { name, namespace },
    spec: {
      provider: {
        type: "Kubernetes",
        kubernetes: {
          ...proxyDeployment(proxies, labels),
          envoyService: { type: "LoadBalancer", annotations: settings.serviceAnnotations },
        },
      },
    },
  };
  const gatewayClass: KubeObject = {
    apiVersion: GATEWAY_API,
    kind: "GatewayClass",
    metadata: { name },
    spec: {
      controllerName: `${GROUP}/gatewayclass-controller`,
      parametersRef: { group: GROUP, kind: proxy.kind, name, namespace },
    },
  };
  const labelSelector = Object.entries(labels)
    .map((label) => label.join("="))
    .join(",");
  const controller = { namespace, labelSelector: "control-plane=envoy-gateway" };
  return {
    ...edge,
    steps: [[proxy], [gatewayClass], ...edge.steps],
    routeTo: withEnvoyTimeouts(edge.routeTo),
    target: { ...edge.target, proxy: { namespace, labelSelector }, ...(proxies.ownController && { controller }) },
  };
}

/** What an EnvoyProxy asks of its proxies' Service. Undefined for any other object, and for another type of Service. */
export function proxyServiceIn(object: KubeObject): { isLocal: boolean; annotations: Fields } | undefined {
  const service = fieldsAt(object, "spec", "provider", "kubernetes", "envoyService");
  if (groupKind(object) !== `EnvoyProxy.${GROUP}` || service.type !== "LoadBalancer") return undefined;
  // Local is Envoy Gateway's default.
  return { isLocal: service.externalTrafficPolicy !== "Cluster", annotations: fieldsAt(service, "annotations") };
}

/** An EnvoyProxy that is not an edge's has pods only once somebody's Gateway uses it. */
function controllerPods(object: KubeObject, target: EdgeTarget | undefined): ControllerPods[] {
  if (groupKind(object) !== `EnvoyProxy.${GROUP}`) return [];
  const deployment = valueAt(object, "spec", "provider", "kubernetes", "envoyDeployment");
  if (!target && valueAt(deployment, "pod") === undefined) return [];
  const containers = [
    { resources: valueAt(deployment, "container", "resources") ?? ENVOY },
    { resources: SHUTDOWN_MANAGER },
  ];
  return [
    {
      name: "Envoy's proxy pods",
      spec: { ...fieldsAt(deployment, "pod"), containers, initContainers: listAt(deployment, "initContainers") },
      count: numberAt(deployment, "replicas") ?? 1,
      running: target?.proxy,
    },
  ];
}
