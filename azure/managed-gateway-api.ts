/** AKS's managed Gateway API. Its release follows the cluster's Kubernetes version, and the user cannot upgrade it. */
import { envoyGateway } from "../addons/envoy-gateway";
import { textAt } from "../kube/fields";
import { GATEWAY_API_GROUP } from "../kube/kinds";
import { annotationOf, type KubeObject } from "../kube/object";

const MANAGED_BY = "app.kubernetes.io/managed-by";

/**
 * Envoy Gateway 1.9 ships with Gateway API 1.6, but watches each optional kind only where it is served. On 1.5 it serves
 * all but TCPRoute and UDPRoute, which AKS does not install.
 */
const ALSO_WORKS_WITH = [{ addon: envoyGateway.name, shipped: "1.6.0", oldest: "1.5.0" }];

export function isManagedByAks(crd: KubeObject | undefined): boolean {
  const manager = annotationOf(crd, MANAGED_BY) ?? textAt(crd, "metadata", "labels", MANAGED_BY);
  return manager === "aks" && textAt(crd, "spec", "group") === GATEWAY_API_GROUP;
}

/** The oldest Gateway API that an add-on accepts as `live`, where `shipped` is the minor release in its own manifest. */
export function oldestGatewayApi(addon: string, shipped: string, live: KubeObject | undefined): string {
  const known = ALSO_WORKS_WITH.find((entry) => entry.addon === addon && entry.shipped === shipped);
  return known && isManagedByAks(live) ? known.oldest : shipped;
}

/** What to do about managed CRDs that are too old for an add-on. Undefined for any other owner's. */
export function managedGatewayApiFix(addon: string, live: readonly (KubeObject | undefined)[]): string | undefined {
  const crd = live.find(isManagedByAks);
  if (!crd) return undefined;
  const upgrade = "AKS upgrades them only with the cluster's Kubernetes version. Upgrade the cluster";
  if (addon !== envoyGateway.name) return `${upgrade}, or choose a release of ${addon} that fits them.`;
  const fitsOlder = /^v1\.4\./.test(annotationOf(crd, `${GATEWAY_API_GROUP}/bundle-version`) ?? "");
  const older = fitsOlder ? `set addons.${addon}.version to v1.6.7, or ` : "";
  return `${upgrade} to 1.36, or ${older}set edge.gatewayClass to the class of AKS's own controller.`;
}
