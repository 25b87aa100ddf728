/** Judges a custom resource by its own conditions, where it has them. */

import { conditionOf, isTrue, unmet, wordsOf } from "../../kube/conditions";
import { fieldsAt, numberAt } from "../../kube/fields";
import { holdingField, holdingsOf } from "../../kube/managed-fields";
import { type KubeObject, nameOf, type ObjectRef } from "../../kube/object";
import { ABSENT, about, DELETING, failed, NOT_OBSERVED, ready, type Verdict, waitingOn } from "../../kube/verdict";
import { viewOf } from "../../kube/views";
import type { ClusterReader } from "../api/client";
import { getAll } from "../api/get-all";

/** The conditions that controllers use for "it works", in order of preference. */
const SUCCESS_CONDITIONS = ["Ready", "Available", "Programmed", "Accepted", "Established", "Healthy"];

const REMEDY =
  'deal with what its controller says. If it cannot be ready yet, annotate it cluster-addons/check: "false".';

/** A new object has no conditions until its controller gets to it. The columns of `kubectl get` tell which will come. */
function promisedConditions(crd: KubeObject | undefined, { apiVersion }: KubeObject): string[] {
  return (viewOf("CustomResourceDefinition", crd)?.spec.versions ?? [])
    .filter(({ name }) => apiVersion.endsWith(`/${name}`))
    .flatMap(({ additionalPrinterColumns = [] }) => additionalPrinterColumns)
    .flatMap(({ jsonPath }) => /^\.status\.conditions\[\?\(@\.type ?== ?["'](\w+)/.exec(jsonPath)?.[1] ?? []);
}

export function judgeResource(object: KubeObject | undefined, crd: KubeObject | undefined): Verdict {
  if (!object) return ABSENT;
  if (object.metadata.deletionTimestamp) return DELETING;
  const verdict = judgeStatus(object, crd);
  if (verdict.state !== "progressing" || hasWrittenStatus(object)) return verdict;
  return waitingOn("never-reported", verdict.detail, REMEDY);
}

/** A status may also be a default of the CRD's schema, which has no manager, or a part of the manifest. */
function hasWrittenStatus(object: KubeObject): boolean {
  if (Object.keys(fieldsAt(object, "status")).length === 0) return false;
  const holdings = holdingsOf(object);
  const writers = holdingField(holdings, "status").filter(({ manager }) => manager.role !== "us");
  return holdings.length === 0 || writers.length > 0;
}

function judgeStatus(object: KubeObject, crd: KubeObject | undefined): Verdict {
  const observed = numberAt(object, "status", "observedGeneration") ?? Infinity;
  if (observed < (numberAt(object, "metadata", "generation") ?? 0)) return { ...NOT_OBSERVED, remedy: REMEDY };
  const stalled = conditionOf(object, "Stalled");
  if (isTrue(stalled)) return failed(wordsOf(stalled), REMEDY, "condition-unmet");
  const promised = promisedConditions(crd, object);
  const type = SUCCESS_CONDITIONS.find((type) => promised.includes(type) || conditionOf(object, type));
  if (!type) return ready("stored; it has no conditions to judge");
  const condition = conditionOf(object, type);
  return isTrue(condition) ? ready(type.toLowerCase()) : unmet(type, condition, REMEDY);
}

/** Returns a probe that reads each kind's CRD only once: some are a megabyte long. */
export function resourceProbe(client: ClusterReader, refs: readonly ObjectRef[]): () => Promise<Verdict[]> {
  const crds = new Map<string, KubeObject | undefined>();
  const kindOf = ({ apiVersion, kind }: ObjectRef): string => `${apiVersion} ${kind}`;
  return async () => {
    for (const ref of refs) if (!crds.has(kindOf(ref))) crds.set(kindOf(ref), await client.definitionOf(ref));
    const objects = await getAll(client, refs);
    return refs.map((ref, index) => about(nameOf(ref), judgeResource(objects[index], crds.get(kindOf(ref)))));
  };
}
