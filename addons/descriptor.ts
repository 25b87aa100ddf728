import type * as z from "zod";
import type { KubeObject, ObjectRef } from "../kube/object";
import type { Verdict, Waiting } from "../kube/verdict";

/**
 * All that is special about an add-on that needs no `manifest` setting. Every part is required, so that none is
 * forgotten: `undefined`, or an empty list or map, says that this add-on has none.
 */
export interface BuiltIn<Own extends z.ZodRawShape = Record<never, never>> {
  readonly name: string;
  readonly namespace: string;
  readonly defaultVersion: string;
  /** The sha256 of each release that we have tested. */
  readonly pins: ReadonlyMap<string, string>;
  /** The oldest Kubernetes that accepts a release's CRDs, for the releases that have such a limit. */
  readonly oldestKubernetes: ReadonlyMap<string, string>;
  readonly url: (version: string) => string;
  /** The keys under `addons.<name>` that only this add-on takes. Each must be optional. */
  readonly ownSettings: Own;
  /** The built-ins that are installed with this one, even if the settings do not list them. */
  readonly requires: readonly string[];
  /** Whether its pods need the Gateway API's CRDs before they start, in a stack with `Needs.gatewayApi`. */
  readonly watchesGatewayApi: boolean;
  /** Sends the requests that prove it works, once its objects report that they are ready. */
  readonly probe: Probe | undefined;
  /** The kinds that the probe creates in a dry run, which takes the right to create them in the add-on's namespace. */
  readonly probeCreates: readonly Pick<ObjectRef, "apiVersion" | "kind">[];
  /** A built-in Kubernetes kind that its fail-closed webhook covers. Add-ons with an object of that kind wait for it. */
  readonly admits: string | undefined;
  /** The Secret that must be filled before its pods exist, and whose CA its webhooks are created with. */
  readonly webhookSecret: string | undefined;
  readonly signedSecrets: SignedSecrets | undefined;
  /** The Lease that its controller must hold before it acts. Its pods report ready without the Lease. */
  readonly lease: string | undefined;
  /** Flags that a patch may change but not drop: without them the controller runs, and does the wrong thing. */
  readonly neededFlags: readonly string[];
  readonly finalizers: Finalizers | undefined;
  /** Shown on every run. */
  readonly warning: string | undefined;
  /** By version, shown on every run that installs that release. */
  readonly releaseWarnings: ReadonlyMap<string, string>;
  readonly handover: Handover | undefined;
  /** The phase of an object that does not belong in its usual one. */
  readonly phaseOf: ((object: KubeObject) => Phase | undefined) | undefined;
  /** Adds, drops or rewrites objects, before the user's patches. */
  readonly reshape:
    | ((objects: readonly KubeObject[], context: ReshapeContext, settings: ValuesOf<Own>) => KubeObject[])
    | undefined;
  /** Makes the changes that the stack cannot work without, after the user's patches. */
  readonly adjust: ((object: KubeObject, needs: Needs) => KubeObject) | undefined;
  /** With `existing: true`, says why the installed objects cannot do what this stack needs. */
  readonly checkExisting: ((live: readonly KubeObject[], needs: Needs) => Shortcoming | undefined) | undefined;
  /**
   * Says why a chart's objects cannot stand in for the manifest's. `crds` are those of the whole stack.
   * Undefined where no chart can, because the parts above rely on the manifest's shape.
   */
  readonly checkChart:
    | ((objects: readonly KubeObject[], crds: readonly KubeObject[]) => Shortcoming | undefined)
    | undefined;
}

export type ValuesOf<Own> = { readonly [Key in keyof Own]?: z.output<Own[Key]> };

/** What the rest of the stack asks of a built-in add-on. */
export interface Needs {
  /** cert-manager must solve challenges through a Gateway. */
  readonly gatewayApi: boolean;
  /** cert-manager must solve challenges in Azure DNS, as a workload identity. */
  readonly workloadIdentity: boolean;
  /** How many hosts of named sites cert-manager must prove by HTTP-01. */
  readonly httpChallenges?: number;
  /** For the edge's load balancer Service. */
  readonly serviceAnnotations: Readonly<Record<string, string>>;
}

export interface ReshapeContext {
  readonly replicas: number;
  /** One entry for each add-on of the stack, and one for the edge. */
  readonly namespaceUses: readonly NamespaceUse[];
}

/** The namespaces that one part of the stack creates or has objects in. */
export interface NamespaceUse {
  readonly namespaces: readonly string[];
  /** The API groups of the objects in its manifest. */
  readonly apiGroups: readonly string[];
}

export interface Shortcoming {
  readonly problem: string;
  readonly fix: string;
}

/** For a controller whose later releases break the proxies that an earlier one has configured. */
export interface Handover {
  /** The image tag of that earlier release. */
  readonly from: string;
  /** The name of the controller's Deployment, and of the Service at which the proxies reach it. */
  readonly controller: string;
  /** The label selector of the proxies' Deployments and DaemonSets. */
  readonly proxies: string;
}

/** The Secrets that a Job in the phase `setup` signs with one CA, and whose users must trust each other. */
export interface SignedSecrets {
  readonly names: readonly string[];
  /** The field manager of the Job's program. A Secret that anything else writes is never overwritten. */
  readonly writer: string;
  /** Makes the Job's first container replace the Secrets that exist. */
  readonly overwriteFlag: string;
}

/** The finalizers that a controller puts on its users' objects. */
export interface Finalizers {
  readonly domain: string;
  readonly kinds: { apiVersion: string; kind: string }[];
}

/** `namespace` is the add-on's own. */
export type Probe = (cluster: ProbeClient, namespace: string) => Promise<Verdict>;

/** What a probe may ask of the cluster. Neither request changes anything. */
export interface ProbeClient {
  get(ref: ObjectRef): Promise<KubeObject | undefined>;
  /** Sends a dry-run create through the admission webhooks. */
  tryCreate(object: KubeObject): Promise<Admission>;
}

export type Admission =
  | { readonly state: "admitted"; readonly object: KubeObject | undefined }
  | { readonly state: "denied"; readonly webhook: string; readonly error: Error }
  /** The API server could not call a webhook. */
  | { readonly state: "unanswered"; readonly verdict: Waiting };

/** The name of the objects that probes send. */
export const PROBE_NAME = "cluster-addons-probe";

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
