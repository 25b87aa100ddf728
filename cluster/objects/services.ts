/** A Service's endpoints, and the Services of an edge's proxy. */

import type { EdgeTarget } from "../../edges/descriptor";
import type { KubeObject } from "../../kube/object";
import { viewsOf } from "../../kube/views";
import type { ClusterReader } from "../api/client";

/** Empty where we did not install the controller, and so do not know its proxy. */
export async function proxyServices(client: ClusterReader, { proxy }: EdgeTarget): Promise<KubeObject[]> {
  return proxy ? client.list({ apiVersion: "v1", kind: "Service", ...proxy }) : [];
}

export async function hasReadyEndpoints(client: ClusterReader, namespace: string, service: string): Promise<boolean> {
  const labelSelector = `kubernetes.io/service-name=${service}`;
  const slices = await client.list({
    apiVersion: "discovery.k8s.io/v1",
    kind: "EndpointSlice",
    namespace,
    labelSelector,
  });
  const endpoints = viewsOf("EndpointSlice", slices).flatMap((slice) => slice.endpoints ?? []);
  return endpoints.some(({ conditions }) => conditions?.ready !== false);
}
