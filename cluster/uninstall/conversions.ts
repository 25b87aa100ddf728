/**
 * Turns a CRD's conversion webhook off and on again. Pure.
 *
 * Without its webhook, the API server only relabels an object that is asked for in another version, and drops the fields
 * that this version lacks. A write would make that loss permanent. So a version stays served only if every object is stored in it.
 */
import * as z from "zod";
import { servedVersions } from "../../kube/crds";
import { type Fields, fieldsAt, isFields, listAt, numberAt, textAt, textsAt, valueAt } from "../../kube/fields";
import { annotationOf, type KubeObject, nameOf, type ObjectRef } from "../../kube/object";
import { calledService } from "./registrations";

/** As a label it finds the disarmed CRDs. As an annotation it holds what each had before. */
const DISARMED = "cluster-addons/disarmed";

export const CRDS = { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition" };
export const DISARMED_CRDS = { ...CRDS, labelSelector: `${DISARMED}=true` };

const recordSchema = z.object({
  conversion: z.record(z.string(), z.unknown()),
  served: z.array(z.string()),
  /** The CRD's, once it was disarmed. */
  generation: z.number(),
});

export interface CrdChange {
  readonly patch: Fields;
  /** The line for the output. */
  readonly words: string;
}

export function convertsThrough(crd: KubeObject, services: readonly ObjectRef[]): boolean {
  return callsAny(valueAt(crd, "spec", "conversion"), services);
}

function callsAny(conversion: unknown, services: readonly ObjectRef[]): boolean {
  return calledService(valueAt(conversion, "webhook", "clientConfig"), services) !== undefined;
}

export function disarming(crd: KubeObject, service: ObjectRef): CrdChange | undefined {
  if (!convertsThrough(crd, [service])) return undefined;
  const served = servedVersions(crd);
  const stored = textsAt(crd, "status", "storedVersions");
  const safe = served.filter((version) => stored.length === 1 && stored.includes(version));
  const generation = (numberAt(crd, "metadata", "generation") ?? 0) + 1;
  const record: z.output<typeof recordSchema> = { conversion: fieldsAt(crd, "spec", "conversion"), served, generation };
  const access =
    safe.length > 0 ? `served only as ${safe.join()}` : `not served, being stored as ${stored.join(" and ")}`;
  return {
    patch: {
      metadata: recording(crd, JSON.stringify(record)),
      spec: { conversion: { strategy: "None", webhook: null }, versions: serving(crd, safe) },
    },
    words:
      `Turned off the conversion webhook of ${nameOf(crd)}, which called ${nameOf(service)}. ` +
      `Its objects are kept. Until a reinstall they are ${access}.`,
  };
}

/** Undefined for a CRD that was not disarmed because of this Service. */
export function rearming(crd: KubeObject, service: ObjectRef): CrdChange | undefined {
  const record = recordOf(crd);
  if (!record || !callsAny(record.conversion, [service])) return undefined;
  const metadata = recording(crd, null);
  const armed = `The conversion webhook of ${nameOf(crd)} is on again.`;
  if (record.generation === crd.metadata.generation) {
    const spec = { conversion: record.conversion, versions: serving(crd, record.served) };
    return { patch: { metadata, spec }, words: armed };
  }
  // Whoever has written the spec since, as an add-on's CRD step does, knows better than the record.
  const isArmed = textAt(crd, "spec", "conversion", "strategy") === "Webhook";
  const replaced = `${nameOf(crd)} has a new definition with no conversion webhook, so the old webhook stays off.`;
  return { patch: { metadata }, words: isArmed ? armed : replaced };
}

/** An annotation that somebody has made unreadable names no Service, and so belongs to no add-on. */
function recordOf(crd: KubeObject): z.output<typeof recordSchema> | undefined {
  try {
    return recordSchema.safeParse(JSON.parse(annotationOf(crd, DISARMED) ?? "null")).data;
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

function recording({ metadata: { resourceVersion } }: KubeObject, record: string | null): Fields {
  return { resourceVersion, labels: { [DISARMED]: record && "true" }, annotations: { [DISARMED]: record } };
}

function serving(crd: KubeObject, names: readonly string[]): Fields[] {
  return listAt(crd, "spec", "versions")
    .filter(isFields)
    .map((version) => ({ ...version, served: names.includes(textAt(version, "name") ?? "") }));
}
