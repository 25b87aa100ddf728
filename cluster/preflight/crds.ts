/** Which of an add-on's CRDs may be applied over what the cluster has. Pure; the preflight and the action both ask. */
import semver from "semver";
import { managedGatewayApiFix, oldestGatewayApi } from "../../azure/managed-gateway-api";
import { CHART_RELEASE, RELEASE_ANNOTATION, servedVersions } from "../../kube/crds";
import { listAt, textAt, textsAt, valueAt } from "../../kube/fields";
import { CRD, GATEWAY_API_GROUP } from "../../kube/kinds";
import { holdingField, holdingsOf } from "../../kube/managed-fields";
import { annotationOf, groupKind, type KubeObject } from "../../kube/object";

export interface CrdPair {
  readonly wanted: KubeObject;
  readonly live: KubeObject | undefined;
}

export interface CrdDecision {
  readonly apply: readonly KubeObject[];
  /** CRDs that are used as they are. */
  readonly keep: readonly KubeObject[];
  readonly notes: readonly string[];
  readonly refusals: readonly string[];
}

const BUNDLE_VERSION = `${GATEWAY_API_GROUP}/bundle-version`;
/** Whoever has written one of these last has installed the CRD. */
const INSTALLERS_ANNOTATIONS = [`${GATEWAY_API_GROUP}/channel`, "meta.helm.sh/release-name"];
/** Controllers do without the other Gateway API kinds, which the standard channel and managed clusters leave out. */
const ESSENTIAL_GATEWAY_KINDS = ["GatewayClass", "Gateway", "HTTPRoute", "ReferenceGrant"];

/** Gateway API's experimental group and its upgrade policy go wherever its main group goes. */
function groupOfCrd(object: KubeObject): string {
  const group = textAt(object, "spec", "group") ?? GATEWAY_API_GROUP;
  return group === "gateway.networking.x-k8s.io" ? GATEWAY_API_GROUP : group;
}

export function decideCrds(addon: string, pairs: readonly CrdPair[], adopt = false): CrdDecision {
  const decisions = [...new Set(pairs.map(({ wanted }) => groupOfCrd(wanted)))].map((group) =>
    decideGroup(
      addon,
      group,
      pairs.filter(({ wanted }) => groupOfCrd(wanted) === group),
      // The Gateway API is every controller's, and on k3s and managed clusters the cluster's own.
      adopt && group !== GATEWAY_API_GROUP,
    ),
  );
  return {
    apply: decisions.flatMap(({ apply }) => apply),
    keep: decisions.flatMap(({ keep }) => keep),
    notes: decisions.flatMap(({ notes }) => notes),
    refusals: decisions.flatMap(({ refusals }) => refusals),
  };
}

function decideGroup(addon: string, group: string, pairs: readonly CrdPair[], adopt: boolean): CrdDecision {
  const crds = pairs.filter(({ wanted }) => groupKind(wanted) === CRD);
  const foreign = !adopt && crds.some(({ live }) => live && !isOurs(live));
  if (foreign || crds.some(isDowngrade)) {
    const why = foreign ? "belong to another owner" : "are from a newer release";
    const gapsOf = (pair: CrdPair): string[] =>
      group === GATEWAY_API_GROUP ? gatewayApiGap(addon, pair) : versionGap(pair);
    const gaps = [...new Set(crds.flatMap(gapsOf))];
    const keep = crds.flatMap(({ live }) => live ?? []);
    const usualFix = `upgrade them the way they were installed, or choose a release of ${addon} that fits them.`;
    const refusal = [
      `The ${group} CRDs in the cluster ${why}, and ${addon} cannot work with them:`,
      ...gaps.map((gap) => `  ${gap}`),
      `Fix: ${managedGatewayApiFix(addon, keep) ?? usualFix}`,
    ];
    return {
      apply: [],
      keep,
      notes: [`The ${group} CRDs in the cluster ${why}. ${addon} uses them as they are.`],
      refusals: gaps.length > 0 ? [refusal.join("\n")] : [],
    };
  }
  return { apply: pairs.map(({ wanted }) => wanted), keep: [], notes: [], refusals: crds.flatMap(droppedVersions) };
}

/**
 * Our mark stays on a Gateway API CRD that another installer takes over, as k3s does from 1.37. Applying ours again would
 * start a fight, and Gateway API's policy denies its experimental CRDs over the standard ones.
 */
function isOurs(live: KubeObject): boolean {
  if (annotationOf(live, RELEASE_ANNOTATION) === undefined) return false;
  if (groupOfCrd(live) !== GATEWAY_API_GROUP) return true;
  const annotations = holdingField(holdingField(holdingsOf(live), "metadata"), "annotations");
  return INSTALLERS_ANNOTATIONS.every((key) => {
    const holders = holdingField(annotations, key);
    return holders.length === 0 || holders.some(({ manager }) => manager.role === "us");
  });
}

/**
 * A number with a dot or a leading v, as in 1.15, v2 and controller-v1.15.1. A commit's hash is none, although it has
 * digits. What follows the number, such as -rc.1 or -g9f3c2ab, is not compared.
 */
const RELEASE_NUMBER =
  /^(?:[a-z][a-z\d]*[-_/@])*?(?:v|(?=\d+\.\d))(\d+)(?:\.(\d+))?(?:\.(\d+))?(?:$|[-+_.]|(?<=\.\d+)[a-z])/i;

function versionOf(crd: KubeObject | undefined, annotation: string): semver.SemVer | null {
  // A CRD that we adopt has no mark of ours, but mostly the label.
  const tag = annotationOf(crd, annotation) ?? textAt(crd, "metadata", "labels", "app.kubernetes.io/version");
  const [, major, minor = 0, patch = 0] = RELEASE_NUMBER.exec(tag ?? "") ?? [];
  return major === undefined ? null : semver.parse([major, minor, patch].map(Number).join("."));
}

function isDowngrade({ wanted, live }: CrdPair): boolean {
  const annotation = annotationOf(wanted, BUNDLE_VERSION) ? BUNDLE_VERSION : RELEASE_ANNOTATION;
  const isChart = (crd: KubeObject | undefined): boolean =>
    annotationOf(crd, annotation)?.startsWith(CHART_RELEASE) === true;
  if (isChart(wanted) !== isChart(live)) return false;
  const [planned, present] = [versionOf(wanted, annotation), versionOf(live, annotation)];
  return planned !== null && present !== null && semver.lt(planned, present);
}

function storageVersion(crd: KubeObject): string | undefined {
  return textAt(
    listAt(crd, "spec", "versions").find((version) => valueAt(version, "storage") === true),
    "name",
  );
}

function versionGap({ wanted, live }: CrdPair): string[] {
  if (!live) return [`${wanted.metadata.name} is missing`];
  const needed = storageVersion(wanted) ?? "";
  return servedVersions(live).includes(needed) ? [] : [`${wanted.metadata.name} does not serve ${needed}`];
}

function gatewayApiGap(addon: string, pair: CrdPair): string[] {
  if (!ESSENTIAL_GATEWAY_KINDS.includes(textAt(pair.wanted, "spec", "names", "kind") ?? "")) return [];
  const [planned, present] = [versionOf(pair.wanted, BUNDLE_VERSION), versionOf(pair.live, BUNDLE_VERSION)];
  const oldest = planned && oldestGatewayApi(addon, `${planned.major}.${planned.minor}.0`, pair.live);
  if (oldest && present && semver.lt(present, oldest))
    return [`Gateway API is v${present.version}, and v${oldest} or newer is needed`];
  return versionGap(pair);
}

/** Without release numbers to compare, this is the sign of a downgrade. */
function droppedVersions({ wanted, live }: CrdPair): string[] {
  const kept = listAt(wanted, "spec", "versions").map((version) => textAt(version, "name"));
  const dropped = textsAt(live, "status", "storedVersions").filter((version) => !kept.includes(version));
  if (dropped.length === 0) return [];
  return [
    `The CRD ${wanted.metadata.name} has objects stored as ${dropped.join(", ")}, which the manifest's CRD lacks.\n` +
      "Fix: use a release that has that version, or migrate the stored objects first.",
  ];
}
