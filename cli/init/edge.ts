/** The way in that fits a cluster: a controller that is there, or else one that works with its cert-manager. Pure. */
import semver from "semver";
import { certManager } from "../../addons/cert-manager";
import { envoyGateway } from "../../addons/envoy-gateway";
import { oldestGatewayApi } from "../../azure/managed-gateway-api";
import type { Survey } from "../../cluster/survey";
import { conditionOf, isTrue } from "../../kube/conditions";
import { RELEASE_ANNOTATION } from "../../kube/crds";
import { type Fields, textAt } from "../../kube/fields";
import { GATEWAY_API_GROUP } from "../../kube/kinds";
import { markedStackOf } from "../../kube/marks";
import { annotationOf, type KubeObject } from "../../kube/object";
import { findInstalled, type Installed } from "./installed";
import type { Section } from "./section";

/** Envoy Gateway's releases that we choose from, the newest first, with the Gateway API that each ships. */
const RELEASES = [
  { version: envoyGateway.defaultVersion, gatewayApi: "1.6.0" },
  { version: "v1.6.7", gatewayApi: "1.4.0" },
];
const RETIRED = "ingress-nginx gets no more security fixes. docs/sites.md describes the move to Envoy Gateway.";

export interface EdgeChoice extends Section {
  /** Envoy Gateway's entry under `addons`, where it needs one. */
  readonly controller?: Pick<Installed, "entry" | "comment">;
}

export function edgeSection(survey: Survey, theirCertManager: Installed | undefined): EdgeChoice {
  const key = "edge";
  const needs = { gatewayApi: true, workloadIdentity: false, serviceAnnotations: {} };
  const solvesOnGateway = !theirCertManager || !certManager.checkExisting?.([theirCertManager.deployment], needs);
  const envoy = findInstalled(survey, envoyGateway, /envoyproxy\/gateway$/, "envoy-gateway");
  if (envoy && solvesOnGateway)
    return {
      key,
      controller: envoy,
      comment: ["The edge is a new Gateway, with its own address, on the cluster's Envoy Gateway."],
    };

  // An Ingress class comes before a GatewayClass: it has an address already, and needs no ports and no flag of cert-manager's.
  const isDefault = (one: KubeObject): boolean =>
    annotationOf(one, "ingressclass.kubernetes.io/is-default-class") === "true";
  const ingress = survey.ingressClasses.find(isDefault) ?? survey.ingressClasses[0];
  if (ingress) {
    const isNginx = textAt(ingress, "spec", "controller") === "k8s.io/ingress-nginx";
    const comment = [
      "The cluster has an Ingress controller, so the hosts are served through that.",
      ...(isNginx ? [RETIRED] : []),
    ];
    return { key, value: { ingressClass: ingress.metadata.name }, comment };
  }
  const gateway = survey.gatewayClasses.find((one) => isTrue(conditionOf(one, "Accepted")) && !markedStackOf(one));
  if (gateway && solvesOnGateway) {
    const isTraefik = textAt(gateway, "spec", "controllerName") === "traefik.io/gateway-controller";
    const value: Fields = {
      gatewayClass: gateway.metadata.name,
      ...(isTraefik && { ports: { http: 8000, https: 8443 } }),
    };
    const ports = isTraefik
      ? ["The ports are those of Traefik's chart. They must be the ports of its entry points."]
      : [];
    return {
      key,
      value,
      comment: ["The cluster has a Gateway controller, so the edge is a Gateway in its class.", ...ports],
    };
  }

  const release = RELEASES.find((one) => fits(survey, one));
  if (release && solvesOnGateway) {
    const { version } = release;
    const older = {
      entry: { version },
      comment: ["The newest Envoy Gateway needs a newer Kubernetes or Gateway API than this cluster has."],
    };
    const comment = ["No edge is set, so Envoy Gateway is installed, with a load balancer of its own."];
    return { key, comment, controller: version === envoyGateway.defaultVersion ? undefined : older };
  }
  const obstacle = solvesOnGateway
    ? "the cluster's Gateway API CRDs are too old for it. Have their owner upgrade them"
    : "the cluster's cert-manager lacks Gateway API support. Have its owner add --enable-gateway-api";
  return {
    key,
    value: { controller: "ingress-nginx" },
    comment: [`Envoy Gateway is the better edge, but ${obstacle},`, "and then remove this setting.", RETIRED],
  };
}

function fits({ version: kubernetes, gatewayApi: crd }: Survey, release: (typeof RELEASES)[number]): boolean {
  const isAtLeast = (text: string | undefined, oldest: string | undefined): boolean => {
    const [found, needed] = [semver.coerce(text), semver.coerce(oldest)];
    return !found || !needed || semver.gte(found, needed);
  };
  const theirs = annotationOf(crd, RELEASE_ANNOTATION)
    ? undefined
    : annotationOf(crd, `${GATEWAY_API_GROUP}/bundle-version`);
  return (
    isAtLeast(kubernetes, envoyGateway.oldestKubernetes.get(release.version)) &&
    isAtLeast(theirs, oldestGatewayApi(envoyGateway.name, release.gatewayApi, crd))
  );
}
