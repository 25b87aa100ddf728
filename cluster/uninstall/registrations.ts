/** The webhooks and APIServices through which the API server calls a Service, and how each is taken away. Pure. */
import { type Fields, listAt, textAt, textsAt, valueAt } from "../../kube/fields";
import { API_SERVICE } from "../../kube/kinds";
import { isKept, OWNER_ANNOTATION } from "../../kube/marks";
import { annotationOf, groupKind, type KubeObject, nameOf, type ObjectRef } from "../../kube/object";

export const REGISTRATION_KINDS = [
  { apiVersion: "admissionregistration.k8s.io/v1", kind: "MutatingWebhookConfiguration" },
  { apiVersion: "admissionregistration.k8s.io/v1", kind: "ValidatingWebhookConfiguration" },
  { apiVersion: "apiregistration.k8s.io/v1", kind: "APIService" },
];

export interface Removal {
  readonly object: KubeObject;
  /** Whether requests fail while it stays. A webhook that fails open only slows them down. */
  readonly blocks: boolean;
  readonly write: "delete" | { readonly patch: Fields } | "none";
  /** The line for the output. */
  readonly words: string;
}

/** Which of `services` a webhook's `clientConfig`, or an APIService's `spec`, leads to. */
export function calledService(caller: unknown, services: readonly ObjectRef[]): ObjectRef | undefined {
  const inUrl = /^https:\/\/([^./]+)\.([^./]+)\.svc(\.cluster\.local)?(:|\/|$)/.exec(textAt(caller, "url") ?? "");
  const name = textAt(caller, "service", "name") ?? inUrl?.[1];
  const namespace = textAt(caller, "service", "namespace") ?? inUrl?.[2];
  return services.find((service) => service.name === name && service.namespace === namespace);
}

/** Undefined where the object needs nothing. `owner` is the mark of the add-on that has the Services. */
export function removalOf(object: KubeObject, services: readonly ObjectRef[], owner: string): Removal | undefined {
  return groupKind(object) === API_SERVICE
    ? apiServiceRemoval(object, services)
    : webhookRemoval(object, services, owner);
}

function apiServiceRemoval(object: KubeObject, services: readonly ObjectRef[]): Removal | undefined {
  const service = calledService(object.spec, services);
  if (!service) return undefined;
  if (!isKept(object)) {
    return {
      object,
      blocks: true,
      write: "delete",
      words: `Removed ${nameOf(object)}, which called ${nameOf(service)}.`,
    };
  }
  const words =
    `${nameOf(object)} is kept, and calls ${nameOf(service)}. No namespace can be deleted until that Service is back, ` +
    `or you run kubectl delete apiservice ${object.metadata.name}.`;
  return { object, blocks: false, write: "none", words };
}

function webhookRemoval(object: KubeObject, services: readonly ObjectRef[], owner: string): Removal | undefined {
  const serviceOf = (webhook: unknown): ObjectRef | undefined =>
    calledService(valueAt(webhook, "clientConfig"), services);
  const all = listAt(object, "webhooks");
  const [dead, others] = [all.filter(serviceOf), all.filter((webhook) => !serviceOf(webhook))];
  if (dead.length === 0) return undefined;

  const blocks = dead.some((webhook) => textAt(webhook, "failurePolicy") !== "Ignore");
  const mark = annotationOf(object, OWNER_ANNOTATION);
  const called = [...new Set(dead.flatMap((webhook) => serviceOf(webhook) ?? []).map(nameOf))].join(" and ");
  const names = dead.map((webhook) => textAt(webhook, "name")).join(", ");
  // A configuration that a finalizer holds would go on being called after its deletion.
  const mustStay =
    isKept(object) || (mark !== undefined && mark !== owner) || textsAt(object, "metadata", "finalizers").length > 0;
  if (others.length === 0 && !mustStay) {
    return { object, blocks, write: "delete", words: `Removed ${nameOf(object)} (${names}), which called ${called}.` };
  }
  const patch = { metadata: { resourceVersion: object.metadata.resourceVersion }, webhooks: others };
  return { object, blocks, write: { patch }, words: `Removed ${names} from ${nameOf(object)}, for calling ${called}.` };
}
