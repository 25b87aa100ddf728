import type { KubeObject } from "../kube/object";

/** What the rest of the stack asks of a built-in add-on. */
export interface Needs {
  /** cert-manager must solve challenges through a Gateway. */
  readonly gatewayApi: boolean;
  /** cert-manager must solve challenges in Azure DNS, as a workload identity. */
  readonly workloadIdentity: boolean;
  /** For the edge's load balancer Service. */
  readonly serviceAnnotations: Readonly<Record<string, string>>;
}

/** What an add-on's own settings, and the other add-ons, ask of its manifest. */
export interface Shape {
  readonly replicas: number;
  readonly excludedNamespaces: readonly string[];
}

/** The finalizers that a controller puts on its users' objects. */
export interface Finalizers {
  readonly domain: string;
  readonly kinds: { apiVersion: string; kind: string }[];
}

export const PROBES = ["cert-manager", "ingress-nginx", "hnc"] as const;

/** The pins and quirks of an add-on that needs no `manifest` setting. */
export interface BuiltIn {
  readonly name: string;
  readonly namespace: string;
  readonly defaultVersion: string;
  /** The sha256 of each release that we have tested. */
  readonly pins: ReadonlyMap<string, string>;
  /** By release, where its CRDs need a recent API server. */
  readonly oldestKubernetes?: ReadonlyMap<string, string>;
  url(version: string): string;
  /** The requests that prove it works, beyond its objects' status. */
  readonly probe?: (typeof PROBES)[number];
  /** A kind of Kubernetes' own that its fail-closed webhook covers. An add-on that has one waits for this add-on. */
  readonly admits?: string;
  /** The Secret that must be filled before its pods exist, and whose CA its webhooks are created with. */
  readonly webhookSecret?: string;
  /** The Lease that its controller must hold before it acts. Its pods are ready without it. */
  readonly lease?: string;
  /** Flags that a patch may change but not drop: without them it runs, and does the wrong thing. */
  readonly neededFlags?: readonly string[];
  readonly finalizers?: Finalizers;
  readonly warning?: string;
  /** Its exceptions to the usual phases. */
  phaseOf?(object: KubeObject): Phase | undefined;
  /** Adds, drops or rewrites objects, ahead of the user's patches. */
  reshape?(objects: readonly KubeObject[], shape: Shape): KubeObject[];
  /** What the stack cannot work without. It comes after the user's patches. */
  adjust?(object: KubeObject, needs: Needs): KubeObject;
}

/** The order of installation. Teardown is the reverse. Only a built-in uses the late phases, or has Jobs in `setup`. */
export const PHASES = [
  "namespaces",
  "crds",
  "config",
  "setup",
  "workloads",
  "late-services",
  "webhooks",
  "late-jobs",
  "resources",
] as const;

export type Phase = (typeof PHASES)[number];
