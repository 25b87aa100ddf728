import * as z from "zod";
import { cloudappLabelOf } from "../../config/azure/cloudapp";
import type { Route } from "../../config/https";
import type { Attachment } from "../../config/outputs";
import { digestOf } from "../../kube/digest";
import type { Fields } from "../../kube/fields";
import { type KubeObject, refSchema } from "../../kube/object";

/** Holds our Gateway or Ingress, the Certificate and its Secret. It is kept at destroy, and the Secret with it. */
export const EDGE_NAMESPACE = "cluster-addons";
export const EDGE_NAME = "cluster-addons";
export const CANARY_TOKEN = "cluster-addons-canary";
export const CANARY_PATH = `/.well-known/acme-challenge/${CANARY_TOKEN}`;

/** What the checks read to judge an edge. */
export const edgeTargetSchema = z.object({
  /** The Gateway, Service or Ingress whose status holds the address. */
  addressOf: refSchema,
  /** The static IP that it must have. The cloud goes on reporting an earlier address until it has moved. */
  staticIp: z.string().optional(),
  /** For a Gateway: its class, if it is ours, and the listener that serves port 80. */
  gatewayClass: refSchema.optional(),
  httpListener: z.string().optional(),
  /** Finds the proxy's Deployment and Service, where we know them. */
  proxy: z.object({ namespace: z.string(), labelSelector: z.string() }).optional(),
  /** Finds the pods of an Envoy Gateway that this stack installs, and so may restart. */
  controller: z.object({ namespace: z.string(), labelSelector: z.string() }).optional(),
});

export type EdgeTarget = z.output<typeof edgeTargetSchema>;

/** What differs between one way of getting traffic into the cluster and another. */
export interface Edge {
  /** Where the Certificate, its Secret and the solver's pods live. */
  readonly namespace: string;
  /** What the edge consists of, step by step. Nothing, for one that is already there. */
  readonly steps: readonly (readonly KubeObject[])[];
  readonly target: EdgeTarget;
  readonly attachment: Attachment;
  /** Whether plain HTTP is sure to redirect. The Ingress API has no portable way to ask for that. */
  readonly redirects: boolean;
  /** What answers for the hosts before any certificate exists: the canary, with `marker` in its reply, and the redirect. */
  hostObjects(hosts: readonly string[], marker: string): KubeObject[];
  routeTo(route: Route): KubeObject;
  /** cert-manager's `http01` block for this edge. */
  solver(podTemplate: Fields): Fields;
}

/** Named after what it serves, so that a new backend is an update and the order of routes does not matter. */
export function routeName({ host: fullHost, path }: Route): string {
  // The region in a cloudapp name is not known to the first preview of a new cluster.
  const host = cloudappLabelOf(fullHost) ?? fullHost;
  return `${host.replace("*", "wildcard").replaceAll(".", "-").slice(0, 40)}-${digestOf([host, path]).slice(0, 8)}`;
}
