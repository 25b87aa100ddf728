import * as z from "zod";
import type { Patch } from "../../config/patches";
import { patchSchema } from "../../config/patches";
import { Failure } from "../../errors/failure";
import { conditionOf } from "../../kube/conditions";
import { travelsWithCrds } from "../../kube/crds";
import { digestOf } from "../../kube/digest";
import { textsAt } from "../../kube/fields";
import { fingerprintOf, withFingerprint } from "../../kube/fingerprint";
import { CRD } from "../../kube/kinds";
import { groupKind, nameOf, type ObjectRef, refTo } from "../../kube/object";
import { about, allOf, failed, ready, type Verdict } from "../../kube/verdict";
import { type ChartSource, chartSourceSchema } from "../../plan/chart/record";
import { manifestOf } from "../../plan/chart/rendered-objects";
import { settleObjects } from "../../plan/namespaces";
import { applyPatches } from "../../plan/patches";
import type { ManifestObject } from "../../sources/manifest";
import type { Source } from "../../sources/source";
import { loadManifest, sourceSchema } from "../../sources/source";
import type { Store } from "../../sources/store";
import { markCrd } from "../../transforms/annotations";
import type { Client, ClusterReader } from "../api/client";
import { getAll } from "../api/get-all";
import { readRecord } from "../chart/record";
import { REFRESH_REMEDY } from "../objects/drift/drift";
import { crdSharingOf, leaving } from "../objects/drift/shared-fields";
import { crdEditor } from "../objects/drift/stack-drift";
import { judge } from "../objects/judges";
import { decideCrds } from "../preflight/crds";
import type { Session } from "../wait/session";
import { defineTask } from "./descriptor";

/** With several API servers, a CRD is established after 5 s. */
const STALLED_MS = 15_000;

export const applyCrdsTask = defineTask({
  role: "action",
  schema: z.object({
    do: z.literal("apply-crds"),
    source: z.union([sourceSchema, chartSourceSchema]),
    digest: z.string(),
    /** Each CRD's name and served versions, for `review`. */
    crds: z.array(z.string()),
    patches: z.array(patchSchema).optional(),
    adopt: z.boolean().optional(),
    /** Whether a field that the manifest has changed is taken from the controller that holds it. */
    takesFields: z.boolean().optional(),
  }),
  run: (session, task, store) => applyCrds(session, store, task),
  status: async ({ client }, { source }, names) => [
    { check: `the CRDs of ${source.addon}`, verdict: await probeCrds(client, textsAt(names)) },
  ],
});

export interface CrdsTask {
  readonly source: Source | ChartSource;
  readonly digest: string;
  readonly crds?: readonly string[];
  readonly patches?: readonly Patch[];
  readonly adopt?: boolean;
  readonly takesFields?: boolean;
}

/** Applies an add-on's CRDs, and returns their names once they are established. Their bodies are read again, to stay out of the state. */
export async function applyCrds(session: Session, store: Store, task: CrdsTask): Promise<string[]> {
  const { client, wait } = session;
  const { source, digest, patches = [], adopt, takesFields } = task;
  const manifest = (await loadObjects(session, store, source)).filter(({ object }) => travelsWithCrds(object));
  const given = settleObjects(source.addon, manifest, undefined, []);
  // A chart's CRDs come in two steps.
  const names = task.crds?.map((line) => line.split(" ")[0]);
  const crds = applyPatches(`addons.${source.addon}`, given, patches)
    .filter(({ metadata }) => names?.includes(metadata.name) ?? true)
    .map((crd) => markCrd(crd, source));
  if (digestOf(crds) !== digest) {
    throw new Failure(
      "bad-input",
      `The CRDs of ${source.addon} changed after this run was planned.`,
      "run pulumi up again.",
    );
  }
  const subject = `the CRDs of ${source.addon}`;
  const pairs = await wait.retry(subject, () =>
    Promise.all(crds.map(async (wanted) => ({ wanted, live: await client.get(refTo(wanted)) }))),
  );
  const { apply, keep, notes, refusals } = decideCrds(source.addon, pairs, adopt);
  if (refusals.length > 0) throw new Failure("bad-input", refusals.join("\n\n"));
  for (const note of notes) wait.report(note);
  const applied = pairs.filter(({ wanted }) => apply.includes(wanted));
  const bodies = crdSharingOf(applied, takesFields ? "take" : "leave").map(({ wanted, sharing }) =>
    withFingerprint(leaving(wanted, sharing.left), fingerprintOf(wanted)),
  );
  await Promise.all(bodies.map((object) => wait.retry(subject, () => client.apply(object))));
  const awaited = [...apply, ...keep].filter((object) => groupKind(object) === CRD).map(refTo);
  await awaitEstablished(session, subject, awaited, apply.map(nameOf));
  return awaited.map(({ name }) => name);
}

async function loadObjects(
  { client, wait }: Session,
  store: Store,
  source: CrdsTask["source"],
): Promise<ManifestObject[]> {
  if (!("record" in source)) return loadManifest(source, store);
  const record = await wait.retry(`the record of ${source.addon}`, () => readRecord(client, source.record));
  return record ? manifestOf(record.revision) : [];
}

/**
 * `applied` names the CRDs that this run wrote. Only those may be annotated. One that lacks only its webhook's CA is left to
 * the add-on's ready check, since it may be the add-on's own pods that write that CA.
 */
async function awaitEstablished(
  { client, wait }: Session,
  subject: string,
  crds: readonly ObjectRef[],
  applied: readonly string[],
): Promise<void> {
  let pending = crds;
  wait.onStall(STALLED_MS, async () => {
    for (const ref of pending) if (applied.includes(nameOf(ref))) await touch(client, ref);
  });
  await wait.until(subject, async () => {
    const verdicts = await Promise.all(pending.map((ref) => probeEstablished(client, ref)));
    // A CRD may be a megabyte long, so one that is established is not read again.
    pending = pending.filter((_, index) => verdicts[index]?.state !== "ready");
    return allOf(verdicts, "ready");
  });
}

async function probeEstablished(client: ClusterReader, ref: ObjectRef): Promise<Verdict> {
  const crd = await client.get(ref);
  return crd && conditionOf(crd, "Established")?.reason === "InvalidCABundle"
    ? ready("")
    : about(nameOf(ref), judge(crd));
}

/**
 * If the API server restarts while it establishes a CRD, it looks at that CRD again only when it changes, or after 5 minutes.
 * So we add an annotation and remove it.
 */
async function touch(client: Client, ref: ObjectRef): Promise<void> {
  for (const value of ["true", null]) {
    await client.patch(ref, { metadata: { annotations: { "cluster-addons/touched": value } } });
  }
}

async function probeCrds(client: ClusterReader, names: readonly string[]): Promise<Verdict> {
  const refs = names.map((name) => ({ apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", name }));
  const crds = await getAll(client, refs);
  const verdicts = refs.map((ref, index) => {
    const crd = crds[index];
    const editor = crd && crdEditor(crd);
    const edited = editor ? failed(`spec.versions was changed with ${editor}`, REFRESH_REMEDY) : undefined;
    return about(nameOf(ref), crd ? (edited ?? judge(crd)) : failed("missing", REFRESH_REMEDY));
  });
  return allOf(verdicts, "ready");
}
