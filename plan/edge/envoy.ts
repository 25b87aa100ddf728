import { envoyGateway } from "../../addons/envoy-gateway";
import type { EdgeSettings } from "../../config/edge";
import type { Fields } from "../../kube/fields";
import { GATEWAY_API } from "../../kube/kinds";
import type { KubeObject } from "../../kube/object";
import { mirrored } from "../../transforms/images";
import { type Placement, placePodSpec } from "../../transforms/placement";
import { spreadOverNodes } from "../../transforms/replicas";
import { EDGE_NAME, EDGE_NAMESPACE, type Edge } from "./entrance";
import { gatewayOfClass } from "./gateway";

const GROUP = "gateway.envoyproxy.io";
const PROXY_LABELS = {
  [`${GROUP}/owning-gateway-namespace`]: EDGE_NAMESPACE,
  [`${GROUP}/owning-gateway-name`]: EDGE_NAME,
};

export interface Proxies {
  readonly placement: Placement;
  readonly replicas: number;
  readonly imageRegistry?: string;
  /** Whether this stack installs their controller. */
  readonly ownController: boolean;
}

function proxyPods({ placement, replicas, imageRegistry }: Proxies): Fields {
  const pod = placePodSpec({ nodeSelector: { "kubernetes.io/os": "linux" } }, placement);
  // The controller knows which tag of Envoy it goes with.
  const image = imageRegistry && { container: { imageRepository: mirrored("envoyproxy/envoy", imageRegistry) } };
  if (replicas === 1) return { envoyDeployment: { pod, ...image } };
  const topologySpreadConstraints = [spreadOverNodes({ matchLabels: PROXY_LABELS })];
  return {
    envoyDeployment: { replicas, pod: { ...pod, topologySpreadConstraints }, ...image },
    envoyPDB: { maxUnavailable: 1 },
  };
}

/** A Gateway in a class of our own. The controller makes the proxy's pods, so only an EnvoyProxy can place them. */
export function envoyEdge(settings: EdgeSettings, secretName: string | undefined, proxies: Proxies): Edge {
  const edge = gatewayOfClass(EDGE_NAME, { ...settings, serviceAnnotations: {} }, secretName);
  const { namespace } = envoyGateway;
  const proxy: KubeObject = {
    apiVersion: `${GROUP}/v1alpha1`,
    kind: "EnvoyProxy",
    metadata: { name: EDGE_NAME, namespace },
    spec: {
      provider: {
        type: "Kubernetes",
        kubernetes: {
          ...proxyPods(proxies),
          envoyService: { type: "LoadBalancer", annotations: settings.serviceAnnotations },
        },
      },
    },
  };
  const gatewayClass: KubeObject = {
    apiVersion: GATEWAY_API,
    kind: "GatewayClass",
    metadata: { name: EDGE_NAME },
    spec: {
      controllerName: `${GROUP}/gatewayclass-controller`,
      parametersRef: { group: GROUP, kind: proxy.kind, name: EDGE_NAME, namespace },
    },
  };
  const labelSelector = Object.entries(PROXY_LABELS)
    .map((label) => label.join("="))
    .join(",");
  const controller = { namespace, labelSelector: "control-plane=envoy-gateway" };
  return {
    ...edge,
    steps: [[proxy], [gatewayClass], ...edge.steps],
    target: { ...edge.target, proxy: { namespace, labelSelector }, ...(proxies.ownController && { controller }) },
  };
}
