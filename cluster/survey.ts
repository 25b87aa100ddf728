/** What `init` needs to know of a cluster. It only reads. */
import { GATEWAY_API, GATEWAY_API_GROUP } from "../kube/kinds";
import type { KubeObject } from "../kube/object";
import { type Live, viewsOf } from "../kube/views";
import type { ClusterReader } from "./api/client";
import { readPolicies } from "./preflight/policies/read-policies";

export interface Survey {
  /** Such as v1.34.1+k3s1. */
  readonly version: string;
  readonly nodes: readonly Live<"Node">[];
  /** Whether the system pool is AKS Automatic's own. */
  readonly isAutomatic: boolean;
  readonly deployments: readonly Live<"Deployment">[];
  readonly ingressClasses: readonly KubeObject[];
  readonly gatewayClasses: readonly KubeObject[];
  /** The CRD of Gateway, if there is one. */
  readonly gatewayApi: KubeObject | undefined;
  readonly clusterIssuers: readonly KubeObject[];
}

export async function surveyCluster(client: ClusterReader, warn: (line: string) => void): Promise<Survey> {
  const list = (apiVersion: string, kind: string): Promise<KubeObject[]> => client.list({ apiVersion, kind });
  const crd = { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition" };
  const [version = "", nodes, policies, deployments, ingressClasses, gatewayClasses, gatewayApi, clusterIssuers] =
    await Promise.all([
      client.serverVersion(),
      list("v1", "Node"),
      readPolicies(client, undefined, warn),
      list("apps/v1", "Deployment"),
      list("networking.k8s.io/v1", "IngressClass"),
      list(GATEWAY_API, "GatewayClass"),
      client.get({ ...crd, name: `gateways.${GATEWAY_API_GROUP}` }),
      list("cert-manager.io/v1", "ClusterIssuer"),
    ]);
  return {
    version,
    nodes: viewsOf("Node", nodes),
    isAutomatic: Boolean(policies.managedSystem),
    deployments: viewsOf("Deployment", deployments),
    ingressClasses,
    gatewayClasses,
    gatewayApi,
    clusterIssuers,
  };
}
