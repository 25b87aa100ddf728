/** What a kind of edge must say about itself. The settings, the plan and the preflight know a kind only through this. */

import * as z from "zod";
import type { BuiltIn } from "../addons/descriptor";
import type { Fields } from "../kube/fields";
import { type KubeObject, type ObjectRef, refSchema } from "../kube/object";
import type { Placement } from "../transforms/placement";

/** The keys of `edge` that name something which is in the cluster already. */
export type SelectingKey = "gatewayClass" | "ingressClass" | "gateway";

/** The keys of `edge` that only some kinds understand. */
export const KIND_KEYS = [
  "listeners",
  "ports",
  "patches",
  "serviceAnnotations",
  "dnsLabel",
  "publicIp",
  "ingressAnnotations",
  "allowedRouteNamespaces",
  "teams",
] as const;

/** Every part is required, so that none is forgotten: `undefined` says that this kind has none. */
export interface EdgeKind {
  /** Its name in messages. Where `selectedBy` is `controller`, also the value of that setting. */
  readonly name: string;
  readonly selectedBy: "controller" | SelectingKey;
  /** Any other of `KIND_KEYS` is refused. */
  readonly keys: readonly (typeof KIND_KEYS)[number][];
  /** The built-in that is its controller, which is then installed without being listed. */
  readonly addon: BuiltIn | undefined;
  /** The API through which cert-manager answers HTTP-01. For `gateway`, its Gateway support is turned on. */
  readonly solvesThrough: "gateway" | "ingress";
  readonly service: LoadBalancerService;
  /** Whether it uses `EDGE_NAMESPACE`, which the stack then creates. */
  readonly usesEdgeNamespace: boolean;
  /** Why it cannot do without a site, as the end of a sentence. */
  readonly needsHosts: { readonly because: string } | undefined;
  readonly routes: RouteRules;
  /** What the preflight must find in the cluster: `EdgeLayout.class`, or the Gateway at `EdgeTarget.addressOf`. */
  readonly mustExist: "class" | "gateway" | "nothing";
  layout(inputs: EdgeInputs): EdgeLayout;
  /**
   * The pods that its controller makes at run time for this object, which may be of any kind and from any add-on.
   * `target` is given if the object belongs to an edge of this kind.
   */
  controllerPods(object: KubeObject, target: EdgeTarget | undefined): ControllerPods[];
}

/** Where the Service with the edge's address comes from. */
export type LoadBalancerService =
  /** It is in the add-on's manifest, and gets the edge's annotations through the add-on's `adjust`. */
  | { readonly from: "manifest"; readonly ref: ObjectRef }
  /** The add-on's controller makes it for our Gateway. Teardown waits until the controller has removed it. */
  | { readonly from: "controller" }
  /** It belongs to a controller that we know nothing about. */
  | { readonly from: "elsewhere" };

export interface RouteRules {
  /** The fix, if the controller refuses this path. */
  pathProblem(path: string): string | undefined;
  /** Whether the controller refuses a second Ingress for one host and path, even for a moment. */
  readonly refusesDuplicates: boolean;
  /** For each feature that it cannot give, the reason. */
  readonly lacks: Readonly<Partial<Record<RouteFeature, string>>>;
}

export type RouteFeature = "redirect" | "timeout" | "grpc" | "grpcTimeout" | "hsts";

export const ANY_ROUTE: RouteRules = { pathProblem: () => undefined, refusesDuplicates: false, lacks: {} };

export interface ControllerPods {
  /** For messages. */
  readonly name: string;
  readonly spec: Fields;
  readonly count: number;
  /** Absent if nothing in this stack makes the controller start them. */
  readonly running?: PodSelector;
}

export interface EdgeInputs {
  /** The edge's name in the plan. */
  readonly name: string;
  /** The value of the setting that selected the kind, such as the name of a class. */
  readonly selected: string;
  readonly settings: {
    readonly listeners: { readonly http: string; readonly https: string };
    readonly ports: { readonly http: number; readonly https: number };
    readonly serviceAnnotations: Readonly<Record<string, string>>;
    readonly ingressAnnotations: Readonly<Record<string, string>>;
    readonly allowedRouteNamespaces?: readonly string[];
    readonly teams?: Teams;
  };
  /** The sites on this edge. */
  readonly sites: readonly ServedSite[];
  readonly proxies: Proxies;
  /** Given for a team's own site, whose objects all live in this namespace. */
  readonly team?: string;
  /** Throws if cert-manager's manifest names no solver image, so call it only where a canary needs a pod. */
  canaryPod(): CanaryPod;
}

/** By namespace, the hosts that it may bring sites for. */
export type Teams = Readonly<Record<string, readonly string[]>>;

/** What the settings of the controller's add-on ask of the pods that the controller makes. */
export interface Proxies {
  readonly placement: Placement;
  readonly replicas: number;
  readonly imageRegistry?: string;
  /** Whether this stack installs their controller. */
  readonly ownController: boolean;
  /** Whether its release brings the kind ListenerSet, and so serves those. */
  readonly servesListenerSets: boolean;
}

export interface CanaryPod {
  readonly image: string;
  readonly placement: Placement;
}

export interface ServedSite {
  readonly name: string;
  readonly hosts: readonly string[];
  /** For each host, the name that probes ask for. It differs for a wildcard. */
  readonly sampleHosts: readonly string[];
  readonly secretName: string;
  /** The hosts whose challenges must reach their solver through this edge too, as the site is on several. */
  readonly forwardedHosts: readonly string[];
}

export interface Backend {
  readonly namespace: string;
  readonly service: string;
  /** A number or a name. */
  readonly port: number | string;
  /** For a name, once it has been looked up. The Gateway API takes only numbers. */
  readonly portNumber?: number;
  readonly protocol?: "http" | "grpc" | "websocket";
  readonly timeoutSeconds?: number;
}

export interface EdgeRoute {
  readonly host: string;
  readonly path: string;
  readonly hsts: boolean;
  /** A Service, or the host to redirect to. */
  readonly to: Backend | string;
  /** Where a redirect lives, if not with the edge. */
  readonly namespace?: string;
}

/** How long a WebSocket may stay silent, unless its route says otherwise. */
export const WEBSOCKET_SECONDS = 3600;

export interface SiteParent {
  readonly group: string;
  readonly kind: "Gateway" | "ListenerSet";
  readonly namespace: string;
  readonly name: string;
  readonly sectionName?: string;
}

/** The objects of one edge, and how others attach to it. */
export interface EdgeLayout {
  /** Where the Certificates, their Secrets and the solver's pods live. */
  readonly namespace: string;
  /** What the edge consists of, step by step. Empty for an edge that is in the cluster already. */
  readonly steps: readonly (readonly KubeObject[])[];
  /** The GatewayClass or IngressClass. Undefined for somebody else's Gateway, whose class only the cluster knows. */
  readonly class: ObjectRef | undefined;
  readonly target: EdgeTarget;
  /** For the outputs: what an app's own route or Ingress must say. */
  readonly attachment:
    | { readonly parentRef: { name: string; namespace: string; sectionName: string } }
    | { readonly ingressClass: string };
  /** Whether plain HTTP is sure to redirect. The Ingress API has no portable way to ask for that. */
  readonly redirects: boolean;
  /** What answers for a site before any certificate exists: the canary, with `marker` in its reply, and the redirect. */
  hostObjects(site: ServedSite, marker: string): KubeObject[];
  routeTo(name: string, route: EdgeRoute, site: ServedSite): KubeObject[];
  /** The HTTPS listeners that the site has to itself. None, where its routes attach as `attachment` says. */
  parentsOf(site: ServedSite): SiteParent[];
  /** cert-manager's `http01` block for this edge. */
  solver(podTemplate: Fields): Fields;
}

const podSelectorSchema = z.object({ namespace: z.string(), labelSelector: z.string() });

export type PodSelector = z.output<typeof podSelectorSchema>;

/** What the checks read to judge an edge. It is stored in their tasks. */
export const edgeTargetSchema = z.object({
  /** The Gateway, Service or Ingress whose status holds the address. */
  addressOf: refSchema,
  /** The static IP that it must have. The cloud goes on reporting an earlier address until it has moved. */
  staticIp: z.string().optional(),
  /** For a Gateway: its class, if the Gateway is ours, and the listener that serves port 80. */
  gatewayClass: refSchema.optional(),
  httpListener: z.string().optional(),
  /** Finds the proxy's Deployment and Service, where we know them. */
  proxy: podSelectorSchema.optional(),
  /** Finds the pods of a controller that this stack installs, and so may restart. */
  controller: podSelectorSchema.optional(),
});

export type EdgeTarget = z.output<typeof edgeTargetSchema>;
