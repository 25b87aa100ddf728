/** Classes, grants and policies whose change shuts traffic out, although every route and backend stays. */

import { BlockList, isIP } from "node:net";
import { type Fields, listAt, textAt, textsAt, valueAt } from "../../kube/fields";
import { annotationOf } from "../../kube/object";
import type { Change } from "../changes";
import { code, codeList } from "../markdown";

const CLASSES = ["IngressClass.networking.k8s.io", "GatewayClass.gateway.networking.k8s.io"];
const DEFAULT_CLASS = "ingressclass.kubernetes.io/is-default-class";

export function lostAccess(change: Change, all: readonly Change[]): string[] {
  return [...lostClass(change, all), ...lostReferences(change, all), ...lostSources(change)];
}

function lostClass({ type, action, label, before, after }: Change, all: readonly Change[]): string[] {
  if (type === "Gateway.networking.istio.io" && action === "delete") return [`**Gateway removed:** ${code(label)}`];
  if (!CLASSES.includes(type)) return [];
  const controllerOf = (inputs: Fields): unknown =>
    valueAt(inputs, "spec", "controller") ?? valueAt(inputs, "spec", "controllerName");
  if (action === "delete") return [`**Class removed:** ${code(label)}, and with it all that uses the class`];
  if (controllerOf(before) !== controllerOf(after))
    return [`**Class changed:** ${code(label)} gets another controller`];
  const isDefault = (inputs: Fields): boolean => annotationOf(inputs, DEFAULT_CLASS) === "true";
  if (!isDefault(before) || all.some((other) => isDefault(other.after))) return [];
  return [`**Class changed:** ${code(label)} is no longer the default for Ingresses that name none`];
}

/** Each reference that a ReferenceGrant allows. A `to` with no name allows every object of its kind. */
function referencesIn(grant: Fields): string[] {
  const namespace = textAt(grant, "metadata", "namespace");
  return listAt(grant, "spec", "from").flatMap((from) =>
    listAt(grant, "spec", "to").map(
      (to) =>
        `${textAt(from, "kind")} in ${textAt(from, "namespace")} to ${textAt(to, "kind")} ${namespace}/${textAt(to, "name") ?? "*"}`,
    ),
  );
}

function lostReferences({ type, label, before }: Change, all: readonly Change[]): string[] {
  if (type !== "ReferenceGrant.gateway.networking.k8s.io") return [];
  const allowed = all.filter((other) => other.type === type).flatMap(({ after }) => referencesIn(after));
  const lost = referencesIn(before).filter(
    (one) => !allowed.includes(one) && !allowed.includes(one.replace(/[^/]*$/, "*")),
  );
  return lost.length > 0 ? [`**Reference removed:** ${code(label)} no longer allows ${codeList(lost, 5)}`] : [];
}

const SOURCE_ANNOTATIONS = [
  "nginx.ingress.kubernetes.io/whitelist-source-range",
  "nginx.ingress.kubernetes.io/allowlist-source-range",
  "service.beta.kubernetes.io/load-balancer-source-ranges",
  "service.beta.kubernetes.io/azure-allowed-ip-ranges",
];

/** The clients that may connect. An empty list allows every client. */
function sourcesIn(inputs: Fields): string[] {
  const envoyService = valueAt(inputs, "spec", "provider", "kubernetes", "envoyService");
  const holders = [inputs.metadata, valueAt(inputs, "spec", "infrastructure"), envoyService];
  const annotated = holders.flatMap((holder) =>
    SOURCE_ANNOTATIONS.flatMap((key) => textAt(holder, "annotations", key) ?? []),
  );
  const listed = [inputs.spec, envoyService].flatMap((holder) => textsAt(holder, "loadBalancerSourceRanges"));
  return [...annotated, ...listed].flatMap((text) => text.split(/[,\s]+/)).filter(Boolean);
}

function rangeCovers(wider: string, range: string): boolean {
  const read = (text: string): [string, number] => {
    const [address = "", bits] = text.split("/");
    return [address, Number(bits ?? (isIP(address) === 6 ? 128 : 32))];
  };
  const [[network, bits], [address, ownBits]] = [read(wider), read(range)];
  const version = isIP(network);
  const isValid = version !== 0 && Number.isInteger(bits) && bits >= 0 && bits <= (version === 6 ? 128 : 32);
  if (!isValid || version !== isIP(address) || bits > ownBits) return wider === range;
  const list = new BlockList();
  list.addSubnet(network, bits, version === 6 ? "ipv6" : "ipv4");
  return list.check(address, version === 6 ? "ipv6" : "ipv4");
}

function lostSources({ action, label, before, after }: Change): string[] {
  const [was, is] = [sourcesIn(before), sourcesIn(after)];
  if (action === "delete" || is.length === 0) return [];
  const lost = (was.length > 0 ? was : ["0.0.0.0/0"]).filter((range) => !is.some((wider) => rangeCovers(wider, range)));
  return lost.length > 0 ? [`**Clients shut out:** ${code(label)} takes connections only from ${codeList(is, 5)}`] : [];
}

/**
 * Flags only a NetworkPolicy that denies all ingress. Releases routinely add and change narrower ones for their own
 * pods.
 */
export function closedByPolicy({ type, label, before, after }: Change, all: readonly Change[]): string[] {
  const deniesAll = (policy: Fields): boolean => {
    const types = textsAt(policy, "spec", "policyTypes");
    const guardsIngress = policy.spec !== undefined && (types.length === 0 || types.includes("Ingress"));
    return guardsIngress && JSON.stringify(valueAt(policy, "spec", "ingress") ?? []) === "[]";
  };
  if (type !== "NetworkPolicy.networking.k8s.io" || !deniesAll(after) || deniesAll(before)) return [];
  // If the namespace also gets new pods, or new policies that allow traffic, this is a release's usual default-deny.
  const isUsual = all.some(
    (other) =>
      other.action === "create" &&
      textAt(other.after, "metadata", "namespace") === textAt(after, "metadata", "namespace") &&
      (other.type === type ? !deniesAll(other.after) : valueAt(other.after, "spec", "template") !== undefined),
  );
  return isUsual
    ? []
    : [`**Clients shut out:** ${code(label)} lets nothing reach its pods that no other policy allows`];
}
