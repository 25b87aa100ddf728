import { solverImageIn } from "../../addons/cert-manager";
import { type EdgeSettings, edgeKindOf } from "../../config/edge";
import type { Settings } from "../../config/settings";
import { Failure } from "../../errors/failure";
import type { Owner } from "../../kube/marks";
import { identityOf, type KubeObject } from "../../kube/object";
import { claim, leaveWaitingToChecks } from "../../transforms/annotations";
import type { AddonPlan } from "../addon/addon-plan";
import { applyPatches } from "../patches";
import type { CanaryPod } from "./canary-backend";
import type { Edge } from "./entrance";
import { envoyEdge } from "./envoy";
import { existingGateway, gatewayOfClass } from "./gateway";
import { ingressOfClass, nginxEdge } from "./ingress";

export interface EdgePlan {
  readonly edge: Edge;
  readonly settings: EdgeSettings;
  /** The add-on that is the edge's controller, if we install it. */
  readonly controller?: AddonPlan;
  readonly hosts: readonly string[];
  /** The edge's own objects as they are applied, step by step. */
  readonly steps: readonly (readonly KubeObject[])[];
  /** `Edge.hostObjects` as they are applied. Their names do not depend on the marker. */
  hostObjects(marker: string): KubeObject[];
}

export function planEdge(
  settings: EdgeSettings,
  stack: Settings,
  addons: readonly AddonPlan[],
  owner: Owner,
): EdgePlan {
  const controller = addons.find(({ name }) => name === edgeKindOf(settings));
  const edge = chooseEdge(settings, stack, controller, addons);
  const hosts = stack.https?.hosts ?? [];
  const finish = (object: KubeObject): KubeObject => claim(leaveWaitingToChecks(object), owner, "edge");
  const patched = applyPatches("edge", edge.steps.flat(), settings.patches);
  const inStep = (step: readonly KubeObject[]): KubeObject[] =>
    patched.filter((object) => step.map(identityOf).includes(identityOf(object)));
  return {
    edge,
    settings,
    controller,
    hosts,
    steps: edge.steps.map((step) => inStep(step).map(finish)),
    hostObjects: (marker) => (hosts.length > 0 ? edge.hostObjects(hosts, marker).map(finish) : []),
  };
}

function chooseEdge(
  settings: EdgeSettings,
  stack: Settings,
  controller: AddonPlan | undefined,
  addons: readonly AddonPlan[],
): Edge {
  const secretName = stack.https?.secretName;
  const canaryPod = (): CanaryPod => canaryPodOf(addons.find(({ name }) => name === "cert-manager"));
  if (settings.gatewayClass) return gatewayOfClass(settings.gatewayClass, settings, secretName);
  if (settings.ingressClass) return ingressOfClass(settings.ingressClass, settings, secretName, canaryPod);
  if (settings.gateway) return existingGateway(settings.gateway, settings, secretName);
  if (settings.controller === "ingress-nginx") return nginxEdge(settings, secretName, canaryPod);
  return envoyEdge(settings, secretName, {
    placement: controller?.placement ?? stack.placement,
    replicas: controller?.replicas ?? 1,
    imageRegistry: stack.imageRegistry,
    ownController: controller?.theirs.length === 0,
  });
}

function canaryPodOf(certManager: AddonPlan | undefined): CanaryPod {
  const image =
    certManager &&
    solverImageIn([...certManager.objectsIn("workloads"), ...certManager.theirs].map(certManager.finish));
  if (certManager && image) return { image, placement: certManager.placement };
  throw new Failure(
    "bad-input",
    "cert-manager's manifest names no solver image, which an Ingress edge needs for its canary.",
    "give the controller the argument --acme-http01-solver-image=<image>, as upstream's manifest does.",
  );
}
