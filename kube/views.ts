/**
 * Typed views of objects that the API server has validated and returned. An object from a user's manifest has not been
 * validated, so it is read with the functions in fields.ts instead.
 */
import type * as k8s from "@kubernetes/client-node" with { "resolution-mode": "import" };
import { groupOf, type KubeObject, nameOf } from "./object";

/** The official types describe what their client decodes. We read plain JSON, in which a timestamp is text. */
export type Json<T> = T extends Date
  ? string
  : T extends readonly (infer Item)[]
    ? readonly Json<Item>[]
    : T extends object
      ? { readonly [Key in keyof T]: Json<T[Key]> }
      : T;

export type ContainerStatus = Json<k8s.V1ContainerStatus>;
export type Termination = Json<k8s.V1ContainerStateTerminated>;
export type PodStatus = Json<k8s.V1PodStatus>;

/** A custom resource, with only the fields that we read. */
interface Custom<Spec, Status> {
  metadata?: k8s.V1ObjectMeta;
  spec?: Spec;
  status?: Status & { conditions?: k8s.V1Condition[] };
}

export interface ParentRef {
  readonly name: string;
  readonly namespace?: string;
  readonly sectionName?: string;
}

export interface Listener {
  readonly name: string;
  readonly protocol: string;
  readonly tls?: { readonly certificateRefs?: readonly { readonly name: string; readonly namespace?: string }[] };
}

type Gateway = Custom<
  { gatewayClassName: string; listeners: Listener[] },
  {
    addresses?: { value: string }[];
    listeners?: { name: string; attachedRoutes: number; conditions: k8s.V1Condition[] }[];
  }
>;
type HttpRoute = Custom<
  { parentRefs?: ParentRef[] },
  { parents?: { parentRef: ParentRef; conditions: k8s.V1Condition[] }[] }
>;
type Issuer = Custom<{ acme?: { server: string; solvers?: { http01?: object }[] } }, object>;
type Certificate = Custom<
  { dnsNames?: string[]; secretName?: string; issuerRef?: { name: string } },
  {
    notAfter?: string;
    renewalTime?: string;
    revision?: number;
    lastFailureTime?: string;
    failedIssuanceAttempts?: number;
  }
>;
type CertificateRequest = Custom<{ issuerRef?: { name: string }; username?: string }, { failureTime?: string }>;
type Order = Custom<{ dnsNames?: string[] }, { state?: string; reason?: string; url?: string }>;
type Challenge = Custom<
  { dnsName: string; type: string; wildcard?: boolean },
  { state?: string; reason?: string; processing?: boolean; presented?: boolean }
>;

interface Shapes {
  Event: k8s.CoreV1Event;
  Node: k8s.V1Node;
  Pod: k8s.V1Pod;
  ReplicationController: k8s.V1ReplicationController;
  Secret: k8s.V1Secret;
  Service: k8s.V1Service;
  DaemonSet: k8s.V1DaemonSet;
  Deployment: k8s.V1Deployment;
  ReplicaSet: k8s.V1ReplicaSet;
  StatefulSet: k8s.V1StatefulSet;
  Job: k8s.V1Job;
  HorizontalPodAutoscaler: k8s.V2HorizontalPodAutoscaler;
  Lease: k8s.V1Lease;
  EndpointSlice: k8s.V1EndpointSlice;
  Ingress: k8s.V1Ingress;
  CustomResourceDefinition: k8s.V1CustomResourceDefinition;
  MutatingWebhookConfiguration: k8s.V1MutatingWebhookConfiguration;
  ValidatingWebhookConfiguration: k8s.V1ValidatingWebhookConfiguration;
  Gateway: Gateway;
  GatewayClass: Custom<object, object>;
  HTTPRoute: HttpRoute;
  GRPCRoute: HttpRoute;
  Issuer: Issuer;
  ClusterIssuer: Issuer;
  Certificate: Certificate;
  CertificateRequest: CertificateRequest;
  Order: Order;
  Challenge: Challenge;
}

type Kind = keyof Shapes;

const GROUPS: Record<Kind, string> = {
  Event: "",
  Node: "",
  Pod: "",
  ReplicationController: "",
  Secret: "",
  Service: "",
  DaemonSet: "apps",
  Deployment: "apps",
  ReplicaSet: "apps",
  StatefulSet: "apps",
  Job: "batch",
  HorizontalPodAutoscaler: "autoscaling",
  Lease: "coordination.k8s.io",
  EndpointSlice: "discovery.k8s.io",
  Ingress: "networking.k8s.io",
  CustomResourceDefinition: "apiextensions.k8s.io",
  MutatingWebhookConfiguration: "admissionregistration.k8s.io",
  ValidatingWebhookConfiguration: "admissionregistration.k8s.io",
  Gateway: "gateway.networking.k8s.io",
  GatewayClass: "gateway.networking.k8s.io",
  HTTPRoute: "gateway.networking.k8s.io",
  GRPCRoute: "gateway.networking.k8s.io",
  Issuer: "cert-manager.io",
  ClusterIssuer: "cert-manager.io",
  Certificate: "cert-manager.io",
  CertificateRequest: "cert-manager.io",
  Order: "acme.cert-manager.io",
  Challenge: "acme.cert-manager.io",
};

/** An object as it is in the cluster, such as `Live<"Pod">`. */
export type Live<K extends Kind> = { [Each in K]: KubeObject & { readonly kind: Each } & Json<Shapes[Each]> }[K];

/** Whether the object is of one of these kinds. The API group counts too: any group may have a kind called Job. */
export function isKind<K extends Kind>(
  object: KubeObject | undefined,
  ...kinds: readonly K[]
): object is KubeObject & Live<K> {
  return kinds.some((kind) => object?.kind === kind && groupOf(object.apiVersion) === GROUPS[kind]);
}

/** For an object that was asked for by its kind, so that any other kind is a defect of ours. */
export function viewOf<K extends Kind>(kind: K, object: KubeObject): Live<K>;
export function viewOf<K extends Kind>(kind: K, object: KubeObject | undefined): Live<K> | undefined;
export function viewOf<K extends Kind>(kind: K, object: KubeObject | undefined): Live<K> | undefined {
  if (object === undefined) return undefined;
  if (isKind(object, kind)) return object;
  throw new TypeError(`${nameOf(object)} (${object.apiVersion}) was read as a ${kind}.`);
}

export function viewsOf<K extends Kind>(kind: K, objects: readonly KubeObject[]): Live<K>[] {
  return objects.map((object) => viewOf(kind, object));
}
