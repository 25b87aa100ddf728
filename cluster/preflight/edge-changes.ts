/** Is the edge that the settings name there, and can one run get from the live edge to it? */

import { ingressNginx, NGINX_SERVICE } from "../../addons/ingress-nginx";
import { ANNOTATIONS, STATIC_IP_ANNOTATION } from "../../config/azure/service-annotations";
import { NOT_KNOWN_YET } from "../../config/azure/values";
import { listAt, textAt } from "../../kube/fields";
import { GATEWAY_API } from "../../kube/kinds";
import { OWNER_ANNOTATION, type Owner, ownerMark } from "../../kube/marks";
import { annotationOf, type KubeObject, nameOf } from "../../kube/object";
import type { EdgePlan } from "../../plan/edge/edge-plan";
import { EDGE_NAME, EDGE_NAMESPACE } from "../../plan/edge/entrance";
import { EDGE_INGRESS } from "../../plan/edge/ingress";
import { addonsWith, type Plan } from "../../plan/stack";
import type { Client } from "../api/client";
import { proxyServices } from "../objects/services";

export async function inspectEdge(client: Client, plan: Plan): Promise<string[]> {
  const { edge } = plan;
  if (!edge) return [];
  return [
    ...(await refuseSwitch(client, plan, edge)),
    ...(await refuseAddressMove(client, plan.owner, edge)),
    ...(await refuseRouteMove(client, plan, edge)),
    ...(await missingClass(client, plan, edge)),
    ...(await unfitGateway(client, plan, edge)),
  ];
}

function classOf(object: KubeObject): string | undefined {
  const name = textAt(object, "spec", "gatewayClassName") ?? textAt(object, "spec", "ingressClassName");
  return name && `${object.kind} class ${name}`;
}

/** Pulumi deletes last, so the old edge would hold the address and the ports while the new one waits for them. */
async function refuseSwitch(client: Client, { owner, addons }: Plan, edge: EdgePlan): Promise<string[]> {
  const gateway = { apiVersion: GATEWAY_API, kind: "Gateway", namespace: EDGE_NAMESPACE, name: EDGE_NAME };
  const [nginx, ...live] = await Promise.all([NGINX_SERVICE, gateway, EDGE_INGRESS].map((ref) => client.get(ref)));
  const isOurs = (object: unknown, part: string): boolean =>
    annotationOf(object, OWNER_ANNOTATION) === ownerMark(owner, part);
  const planned = [...edge.steps.flat(), ...edge.hostObjects("marker")].map(classOf);
  const left = live.flatMap((object) => (object && isOurs(object, "edge") && classOf(object)) || []);
  // With no hosts, an edge on ingress-nginx has no object of its own.
  const dropsNginx = isOurs(nginx, ingressNginx.name) && !addons.some(({ name }) => name === ingressNginx.name);
  const from = left.find((name) => !planned.includes(name)) ?? (dropsNginx && edge.controller && ingressNginx.name);
  if (!from) return [];
  return [
    `This stack's edge is on ${from}, and cannot move to another controller in one run.\n` +
      "Fix: take two steps: remove edge and https and run pulumi up, then set the new edge and run it again. The certificate is kept.",
  ];
}

/** ingress-nginx admits no second Ingress for a host and path, and Pulumi would delete the old one only afterwards. */
async function refuseRouteMove(client: Client, { owner, https }: Plan, edge: EdgePlan): Promise<string[]> {
  if (!https || edge.controller?.name !== ingressNginx.name) return [];
  const ours: KubeObject[] = [];
  for await (const page of client.pages({ apiVersion: EDGE_INGRESS.apiVersion, kind: EDGE_INGRESS.kind })) {
    ours.push(...page.filter((ingress) => annotationOf(ingress, OWNER_ANNOTATION) === ownerMark(owner, "https")));
  }
  return https.routes.flatMap(({ metadata: { name, namespace } }) =>
    ours
      .filter(({ metadata }) => metadata.name === name && metadata.namespace !== namespace)
      .map(
        (old) =>
          `${nameOf(old)} cannot move to the namespace ${namespace} in one run.\n` +
          "Fix: take two steps: remove the route and run pulumi up, then add it and run it again.",
      ),
  );
}

async function missingClass(client: Client, plan: Plan, { settings }: EdgePlan): Promise<string[]> {
  const [setting, name, query] = settings.gatewayClass
    ? ["gatewayClass", settings.gatewayClass, { apiVersion: GATEWAY_API, kind: "GatewayClass" }]
    : ["ingressClass", settings.ingressClass, { apiVersion: EDGE_INGRESS.apiVersion, kind: "IngressClass" }];
  if (!name || addonsWith(plan, query.kind, name).length > 0) return [];
  const names = (await client.list(query)).map(({ metadata }) => metadata.name);
  if (names.includes(name)) return [];
  const fix =
    names.length > 0
      ? `use one of ${names.join(", ")}.`
      : "install its controller first, or set edge.controller in its place.";
  return [`edge.${setting} is "${name}", but the cluster has no such ${query.kind}.\nFix: ${fix}`];
}

async function unfitGateway(client: Client, { https }: Plan, { settings, edge }: EdgePlan): Promise<string[]> {
  if (!settings.gateway) return [];
  const gateway = await client.get(edge.target.addressOf);
  if (!gateway)
    return [
      `edge.gateway is "${settings.gateway}", but the cluster has no such Gateway.\nFix: kubectl get gateways -A lists them.`,
    ];
  return judgeListeners(gateway, settings.listeners, https?.settings.secretName);
}

/** We never edit somebody else's Gateway, so its listeners must be what the settings say. */
export function judgeListeners(
  gateway: KubeObject,
  names: { http: string; https: string },
  secretName: string | undefined,
): string[] {
  const refusals: string[] = [];
  const find = (key: "http" | "https"): unknown => {
    const fitting = listAt(gateway, "spec", "listeners").filter(
      (listener) => textAt(listener, "protocol") === key.toUpperCase(),
    );
    const listener = fitting.find((candidate) => textAt(candidate, "name") === names[key]);
    if (listener !== undefined) return listener;
    const others = fitting.map((candidate) => textAt(candidate, "name")).join(" or ");
    const fix = others ? `set edge.listeners.${key} to ${others}.` : "have its owner add one.";
    refusals.push(`${nameOf(gateway)} has no ${key.toUpperCase()} listener named ${names[key]}.\nFix: ${fix}`);
    return undefined;
  };
  find("http");
  const https = secretName === undefined ? undefined : find("https");
  const { namespace } = gateway.metadata;
  const secrets = listAt(https, "tls", "certificateRefs")
    .filter((ref) => (textAt(ref, "namespace") ?? namespace) === namespace)
    .map((ref) => textAt(ref, "name"));
  if (https !== undefined && !secrets.includes(secretName)) {
    const instead =
      secrets.length > 0 ? `, or set https.secretName to ${secrets.join(" or ")} to have that one overwritten` : "";
    refusals.push(
      `Listener ${names.https} of ${nameOf(gateway)} does not use the Secret ${secretName}.\nFix: add it to the listener's certificateRefs${instead}.`,
    );
  }
  return refusals;
}

export async function refuseAddressMove(client: Client, owner: Owner, { settings, edge }: EdgePlan): Promise<string[]> {
  const { dnsLabel, publicIp, serviceAnnotations } = settings;
  const wantedIp = serviceAnnotations[ANNOTATIONS.ipName];
  if (wantedIp === NOT_KNOWN_YET) return [];
  // Envoy's Service is its controller's, and has no mark.
  const ourMarks = [undefined, ownerMark(owner, ingressNginx.name)];
  const moving = (await proxyServices(client, edge.target))
    .filter((service) => ourMarks.includes(annotationOf(service, OWNER_ANNOTATION)))
    .filter((service) => annotationOf(service, ANNOTATIONS.ipName) !== wantedIp);

  // No check would know which address to wait for, so the outputs and DNS would keep the one that is about to go.
  if (!publicIp && moving.some((service) => annotationOf(service, STATIC_IP_ANNOTATION))) {
    return [
      "The edge cannot give up the address of edge.publicIp while it runs.\n" +
        "Fix: put edge.publicIp back, or take two steps: remove edge and https and run pulumi up, then set them without publicIp and run it again. The certificate is kept.",
    ];
  }
  // A label is on one address at a time, and the old address is given up only once the new one works.
  if (dnsLabel !== undefined && moving.some((service) => annotationOf(service, ANNOTATIONS.dnsLabel) === dnsLabel)) {
    return [
      `edge.publicIp would change the edge's address, but the present one holds the DNS label ${dnsLabel}.\n` +
        "Fix: take two steps: change publicIp in a run without edge.dnsLabel and its host, then put those back.",
    ];
  }
  return [];
}
