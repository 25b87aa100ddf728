import { mergeAt } from "../kube/fields";
import { groupKind, type KubeObject } from "../kube/object";
import { argsOf, withArgs } from "../transforms/containers";
import type { BuiltIn } from "./descriptor";

const GATEWAY_FLAG = "--enable-gateway-api";
const SOLVER_IMAGE_FLAG = "--acme-http01-solver-image=";
const CONTAINER = "cert-manager-controller";
const POD_LABELS = ["spec", "template", "metadata", "labels"];

export const certManager: BuiltIn = {
  name: "cert-manager",
  namespace: "cert-manager",
  defaultVersion: "v1.21.2",
  pins: new Map([
    ["v1.21.2", "e03b668ec8675214af6b0a671699d088f2601fa3878e0dbe1b41d3feafd1879f"],
    ["v1.17.2", "dab2794176629d8042ce97b885f378dfe4ef7b5bed5859e9f06616ead9980f4b"],
  ]),
  url: (version) => `https://github.com/cert-manager/cert-manager/releases/download/${version}/cert-manager.yaml`,
  probe: "cert-manager",
  finalizers: { domain: "acme.cert-manager.io", kinds: [{ apiVersion: "acme.cert-manager.io/v1", kind: "Challenge" }] },
  neededFlags: ["--acme-http01-solver-image", "--cluster-resource-namespace"],
  adjust: (object, needs) => {
    if (!isController(object)) return object;
    // Only on demand: with the flag, the controller exits wherever the Gateway API is not served.
    const controller = needs.gatewayApi ? withArgs(object, CONTAINER, [GATEWAY_FLAG], [GATEWAY_FLAG]) : object;
    return needs.workloadIdentity ? mergeAt(controller, POD_LABELS, WORKLOAD_IDENTITY_LABELS) : controller;
  },
};

function isController(object: KubeObject): boolean {
  return groupKind(object) === "Deployment.apps" && object.metadata.name === "cert-manager";
}

/** Of an installed cert-manager. One that reads a config file may have it there, so it is given the benefit of the doubt. */
export function lacksGatewayApi(objects: readonly KubeObject[]): boolean {
  const controller = objects.find(isController);
  const enables = (arg: string): boolean => /^--enable-gateway-api(=true)?$|^--config\b/.test(arg);
  return controller !== undefined && !argsOf(controller, CONTAINER).some(enables);
}

export function hasGatewayFlag(objects: readonly KubeObject[]): boolean {
  return argsOf(objects.find(isController), CONTAINER).some((arg) => /^--enable-gateway-api(=true)?$/.test(arg));
}

/** The image of the HTTP-01 solver pods, which only an argument of the controller names. */
export function solverImageIn(objects: readonly KubeObject[]): string | undefined {
  return argsOf(objects.find(isController), CONTAINER)
    .find((arg) => arg.startsWith(SOLVER_IMAGE_FLAG))
    ?.slice(SOLVER_IMAGE_FLAG.length);
}

/** AKS's webhook gives a federated token only to pods with this label. */
export const WORKLOAD_IDENTITY_LABELS = { "azure.workload.identity/use": "true" };
