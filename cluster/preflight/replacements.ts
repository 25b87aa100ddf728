/** Can an object take its change in place, and if not, may it be deleted and made again? */

import { withoutEmptyMaps } from "../../kube/empty-maps";
import { listAt, textAt, textsAt, withoutNulls } from "../../kube/fields";
import { isCustom, JOB } from "../../kube/kinds";
import { isKept, markedStackOf } from "../../kube/marks";
import { groupKind, type KubeObject, nameOf } from "../../kube/object";
import { ApiError, FORBIDDEN, ifAllowed } from "../api/api-error";
import type { ClusterReader } from "../api/client";
import { isOutage } from "../wait/outage";

const CONFLICT = 409;
const INVALID = 422;
const INTERNAL = 500;

export interface Replacement {
  readonly replaces: boolean;
  readonly refusals: readonly string[];
}

const IN_PLACE: Replacement = { replaces: false, refusals: [] };

/** The API server knows best which fields cannot change: it refuses such an object as an update, and takes it as a new one. */
export async function inspectReplacement(
  client: ClusterReader,
  wanted: KubeObject,
  live: KubeObject | undefined,
  changes: boolean,
): Promise<Replacement> {
  // Pulumi's provider replaces Jobs by itself.
  if (!live || !(isKept(wanted) || (changes && groupKind(wanted) !== JOB))) return IN_PLACE;
  const { apiVersion, kind, metadata } = wanted;
  const body = { apiVersion, kind, metadata, ...withoutNulls(withoutEmptyMaps(wanted)) };
  const error = await errorOf(client.dryRunApply(body));
  // Any other refusal, such as of a login that may only read, is for the update itself to meet.
  if (error?.status !== INVALID) return IN_PLACE;
  // The first line names the field. The rest is a diff of the whole spec.
  const [reason] = error.message.split("\n");
  const refusing = (why: string, fix: string): Replacement => ({
    replaces: false,
    refusals: [`${nameOf(wanted)} cannot take this change in place, and ${why}.\n  ${reason}\nFix: ${fix}`],
  });
  const undo = "give those fields the values that they have in the cluster.";
  if (isKept(wanted)) {
    // This run may bring the CRD under which the resource is valid.
    if (isCustom(wanted) && (await errorOf(client.dryRunCreate(body)))?.status === INVALID) return IN_PLACE;
    return refusing(
      "is never replaced, since that would lose what it holds",
      `${undo} For a new, empty ${kind}, use a new name: the old one is kept.`,
    );
  }
  const asNew = (await errorOf(client.dryRunCreate(body)))?.status;
  if (asNew === undefined || asNew === INVALID) return IN_PLACE;
  if (markedStackOf(live) === undefined) {
    return refusing(
      "is not replaced while it is adopted",
      "adopt the release that is installed, and upgrade in a later run.",
    );
  }
  const loss = await lossAtDeletion(client, live);
  return loss
    ? refusing(
        `is not replaced, since ${loss}`,
        `${undo} Or, if all that it holds may be lost, delete it and run pulumi up --refresh.`,
      )
    : // Where a quota or a webhook denies the successor, the update must meet that with the object still there.
      { replaces: asNew === CONFLICT, refusals: [] };
}

async function errorOf(request: Promise<unknown>): Promise<ApiError | undefined> {
  try {
    await request;
    return undefined;
  } catch (error) {
    if (error instanceof ApiError && isAnswer(error)) return error;
    throw error;
  }
}

/** After an outage the preflight must ask again. A 500 may also be about the object: a webhook is down, or its CRD lacks a field. */
function isAnswer({ status, transient, webhook, message }: ApiError): boolean {
  if (status === INTERNAL) return !isOutage(message);
  return status !== undefined && (!transient || status === CONFLICT || webhook !== undefined);
}

async function lossAtDeletion(client: ClusterReader, live: KubeObject): Promise<string | undefined> {
  const finalizers = isCustom(live) ? textsAt(live, "metadata", "finalizers") : [];
  if (finalizers.length > 0) return `its controller would undo all that it has made for it (${finalizers.join(", ")})`;
  const { namespace, uid } = live.metadata;
  const claims = await ifAllowed(client.list({ apiVersion: "v1", kind: "PersistentVolumeClaim", namespace }));
  if (claims === FORBIDDEN) return "this user may not list the claims that would be deleted with it";
  const owned = claims.filter((claim) =>
    listAt(claim, "metadata", "ownerReferences").some((owner) => textAt(owner, "uid") === uid),
  );
  return owned.length > 0 ? `${owned.map(nameOf).join(", ")} would be deleted with it` : undefined;
}
