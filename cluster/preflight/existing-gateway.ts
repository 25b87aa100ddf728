/** We never edit somebody else's Gateway, so its listeners must fit the sites as they are. */
import { type Fields, fieldsAt, textAt } from "../../kube/fields";
import { selects } from "../../kube/label-selectors";
import { groupKind, type KubeObject, nameOf, namespaceNamed, refTo } from "../../kube/object";
import type { EdgePlan } from "../../plan/edge/edge-plan";
import { type Listener, listenerServing, listenersOf } from "../../plan/edge/existing-listeners";
import type { SitePlan } from "../../plan/site/site-plan";
import { type Plan, partsOf } from "../../plan/stack";
import type { ClusterReader } from "../api/client";

const NAME_LABEL = "kubernetes.io/metadata.name";

/** A route that has to attach to a listener. */
interface Attachment {
  readonly listener: Listener;
  readonly kind: string;
  readonly namespace: string;
  /** For messages. */
  readonly purpose: string;
}

export async function inspectExistingGateway(client: ClusterReader, plan: Plan, edge: EdgePlan): Promise<string[]> {
  const { addressOf } = edge.layout.target;
  const gateway = await client.get(addressOf);
  if (!gateway) {
    return [
      `${edge.part}.${edge.kind.selectedBy} is "${addressOf.namespace}/${addressOf.name}", but the cluster has no such Gateway.\n` +
        "Fix: kubectl get gateways -A lists them.",
    ];
  }
  const sites = plan.sites.filter((site) => site.edges.includes(edge));
  const all = listenersOf(gateway);
  const find = (key: "http" | "https"): Listener | undefined =>
    all.find(({ name, protocol }) => name === edge.settings.listeners[key] && protocol === key.toUpperCase());
  const [http, https] = [find("http"), find("https")];
  const refusals = [
    ...(http ? sites.flatMap((site) => judgeHttp(gateway, http, site)) : [missingListener(gateway, edge, "http")]),
    ...(https ? sites.flatMap((site) => judgeHttps(gateway, https, site)) : []),
    ...(!https && sites.length > 0 ? [missingListener(gateway, edge, "https")] : []),
  ];
  const attachments: Attachment[] = sites.flatMap((site) => (https ? routeAttachments(site, edge, https, all) : []));
  if (http && sites.length > 0) {
    const purpose = "the routes for the redirect and the CA's challenges";
    attachments.unshift({ listener: http, kind: "HTTPRoute", namespace: edge.layout.namespace, purpose });
  }
  const labels = await namespaceLabels(client, plan, attachments);
  const excluded = attachments.flatMap((one) => judgeAttachment(gateway, one, labels.get(one.namespace) ?? {}));
  return [...new Set([...refusals, ...excluded])];
}

function missingListener(gateway: KubeObject, { part, settings }: EdgePlan, key: "http" | "https"): string {
  const fitting = listenersOf(gateway).filter(({ protocol }) => protocol === key.toUpperCase());
  const others = fitting.map(({ name }) => name).join(" or ");
  const fix = others ? `set ${part}.listeners.${key} to ${others}.` : "have its owner add one.";
  return `${nameOf(gateway)} has no ${key.toUpperCase()} listener named ${settings.listeners[key]}.\nFix: ${fix}`;
}

/** cert-manager attaches the challenges of all hosts to one listener. */
function judgeHttp(gateway: KubeObject, http: Listener, { settings }: SitePlan): string[] {
  const elsewhere = settings.hosts.filter((host) => !listenerServing(host, http, []));
  if (elsewhere.length === 0) return [];
  return [
    `Listener ${http.name} of ${nameOf(gateway)} does not get the plain HTTP requests for ${elsewhere.join(", ")}.\n` +
      "Fix: have its owner serve all of the hosts on one HTTP listener, such as one with no hostname.",
  ];
}

function judgeHttps(gateway: KubeObject, https: Listener, { part, secret, settings }: SitePlan): string[] {
  const { namespace } = gateway.metadata;
  return settings.hosts.flatMap((host) => {
    const listener = listenerServing(host, https, listenersOf(gateway));
    if (!listener) {
      return `No HTTPS listener of ${nameOf(gateway)} covers ${host}.\nFix: have its owner add one on the port of ${https.name}, with the Secret ${secret.name}.`;
    }
    const secrets = (listener.tls?.certificateRefs ?? [])
      .filter((ref) => (ref.namespace ?? namespace) === namespace)
      .map(({ name }) => name);
    if (secrets.includes(secret.name)) return [];
    const instead =
      secrets.length > 0 ? `, or set ${part}.secretName to ${secrets.join(" or ")} to have that one overwritten` : "";
    return `Listener ${listener.name} of ${nameOf(gateway)} does not use the Secret ${secret.name}.\nFix: add it to the listener's certificateRefs${instead}.`;
  });
}

function routeAttachments(site: SitePlan, edge: EdgePlan, https: Listener, all: readonly Listener[]): Attachment[] {
  return site.routesOn(edge).flatMap((route) => {
    const host = textAt(route, "spec", "hostnames", 0);
    const listener = host !== undefined && listenerServing(host, https, all);
    const { namespace } = route.metadata;
    return listener && namespace ? [{ listener, kind: route.kind, namespace, purpose: `${site.part}.routes` }] : [];
  });
}

/** The labels that each namespace will have once the plan is applied. Only a selector needs them. */
async function namespaceLabels(
  client: ClusterReader,
  plan: Plan,
  attachments: readonly Attachment[],
): Promise<Map<string, Fields>> {
  const selected = attachments.filter(({ listener }) => listener.allowedRoutes?.namespaces?.from === "Selector");
  const planned = partsOf(plan).flatMap(({ objects }) => objects.filter((one) => groupKind(one) === "Namespace"));
  const entries = [...new Set(selected.map(({ namespace }) => namespace))].map(async (name) => {
    const forms = [
      await client.get(refTo(namespaceNamed(name))),
      ...planned.filter((one) => one.metadata.name === name),
    ];
    const labels = forms.flatMap((form) => Object.entries(fieldsAt(form, "metadata", "labels")));
    return [name, { ...Object.fromEntries(labels), [NAME_LABEL]: name }] as const;
  });
  return new Map(await Promise.all(entries));
}

function judgeAttachment(gateway: KubeObject, attachment: Attachment, labels: Fields): string[] {
  const { listener, kind, namespace, purpose } = attachment;
  const { kinds = [], namespaces: { from, selector } = {} } = listener.allowedRoutes ?? {};
  const subject = `Listener ${listener.name} of ${nameOf(gateway)}`;
  if (kinds.length > 0 && !kinds.some((allowed) => allowed.kind === kind)) {
    return [
      `${subject} takes no ${kind}, which ${purpose} are.\nFix: have its owner add that to its allowedRoutes.kinds.`,
    ];
  }
  // The API server fills in the default, which is Same.
  if (from === undefined || from === "All" || (from === "Same" && namespace === gateway.metadata.namespace)) return [];
  if (from === "Selector" && selector !== undefined && selects(selector, labels)) return [];
  const instead = selector === undefined ? "" : `, or label the namespace to match ${JSON.stringify(selector)}`;
  return [
    `${subject} takes no routes from the namespace ${namespace}, where ${purpose} go.\n` +
      `Fix: have its owner admit that namespace in its allowedRoutes${instead}.`,
  ];
}
