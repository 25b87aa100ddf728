/** One step of an add-on's install: its objects, then the requests that prove it. */

import * as z from "zod";
import { isKubeObject, type KubeObject, nameOf, type ObjectRef, refSchema } from "../../kube/object";
import { ABSENT, about, allOf, failed, progressing, ready, readyWith, type Verdict } from "../../kube/verdict";
import { type Live, viewOf } from "../../kube/views";
import { FORBIDDEN, ifAllowed } from "../api/api-error";
import type { ClusterReader } from "../api/client";
import { PROBED_BUILT_INS, probeBuiltIn } from "../objects/admission";
import { resourceProbe } from "../objects/custom-resources";
import { awaitLeader } from "../objects/leader";
import { untilWithLending } from "../objects/lending";
import { probeObjects } from "../objects/probes";
import { probeSignedSecrets, signAnewIfBroken, signedSecretsSchema } from "../objects/signed-secrets";
import { awaitFirstReports, isReported, withUnreported } from "../objects/unreported";
import type { Session } from "../wait/session";
import { defineTask } from "./descriptor";

const objectsTaskSchema = z.object({
  do: z.literal("await-objects"),
  subject: z.string(),
  objects: z.array(refSchema),
  /** Custom resources, which are judged by their conditions only where they have some. */
  resources: z.array(refSchema).optional(),
  /** The objects are this stack's own and have been applied, so one that is absent will not come. */
  applied: z.boolean().optional(),
  probe: z.object({ addon: z.enum(PROBED_BUILT_INS), namespace: z.string() }).optional(),
  /** A serving certificate's Secret, which must be filled. Its CA is the task's result. */
  secret: refSchema.optional(),
  /** Secrets that must share a CA. The check has them signed anew if they do not. */
  signed: signedSecretsSchema.optional(),
  /** The Lease that one of the controller's present pods should hold. */
  lease: refSchema.optional(),
  /** Rounds of objects that wait for this check, and are applied ahead of it if its pods cannot do without them. */
  heldBack: z.array(z.array(z.custom<KubeObject>(isKubeObject))).optional(),
  /** Kinds that an operator must have registered. */
  kinds: z.array(refSchema.pick({ apiVersion: true, kind: true })).optional(),
});

const GONE = failed(
  "the stack's state has it, but the cluster does not",
  "if it was deleted, or the cluster was made anew, run pulumi up --refresh.",
  "absent",
);

export type ObjectsTask = z.output<typeof objectsTaskSchema>;

export const awaitObjectsTask = defineTask({
  role: "check",
  schema: objectsTaskSchema,
  run: awaitObjects,
  look: ({ client }, task) => look(client, task),
  status: async ({ client }, task) => [{ check: task.subject, verdict: await look(client, task) }],
  hasLiveResult: ({ secret, resources = [] }) => secret !== undefined || resources.length > 0,
});

export async function awaitObjects(session: Session, task: ObjectsTask): Promise<unknown> {
  const { subject, objects, heldBack = [] } = task;
  const probe = objectsProbe(session.client, task);
  const result = await untilWithLending(session, subject, objects, heldBack, probe);
  if (task.signed) await signAnewIfBroken(session, task.signed);
  if (task.lease) await awaitLeader(session, task.subject, task.lease);
  return awaitFirstReports(session.wait, task.subject, probe, result);
}

async function look(client: ClusterReader, task: ObjectsTask): Promise<Verdict<unknown>> {
  const verdict = await objectsProbe(client, task)();
  if (verdict.state !== "ready" || !task.signed) return verdict;
  const signed = await ifAllowed(probeSignedSecrets(client, task.signed));
  if (signed === FORBIDDEN)
    return { ...verdict, detail: "ready; this login may not read its Secrets to compare their CAs" };
  return signed.state === "ready" ? { ...verdict, detail: signed.detail } : signed;
}

function objectsProbe(client: ClusterReader, task: ObjectsTask): () => Promise<Verdict<unknown>> {
  const probeResources = resourceProbe(client, task.resources ?? []);
  return async () => {
    const ifAbsent = task.applied ? GONE : ABSENT;
    const [objects, resources] = await Promise.all([probeObjects(client, task.objects, ifAbsent), probeResources()]);
    const kinds = await Promise.all((task.kinds ?? []).map((kind) => probeKind(client, kind)));
    const verdict = allOf([objects, ...resources.filter(isReported), ...kinds], "ready");
    if (verdict.state !== "ready") return verdict;
    if (task.secret)
      return about(nameOf(task.secret), judgeServingSecret(viewOf("Secret", await client.get(task.secret))));
    const proved = task.probe ? await probeBuiltIn(client, task.probe.addon, task.probe.namespace) : verdict;
    return withUnreported(proved, task.resources ?? [], resources);
  };
}

async function probeKind(client: ClusterReader, kind: Pick<ObjectRef, "apiVersion" | "kind">): Promise<Verdict> {
  if ((await client.isNamespaced(kind)) !== undefined) return ready("served");
  const others = await client.versionsServing(kind);
  return progressing(
    `the kind ${kind.kind} (${kind.apiVersion}) is not served yet${others.length > 0 ? `, only as ${others.join(", ")}` : ""}`,
    "check the kind's spelling and version, and look at the log of the operator that should register it.",
  );
}

function judgeServingSecret(secret: Live<"Secret"> | undefined): Verdict<string | undefined> {
  if (!secret) return ABSENT;
  const missing = ["tls.crt", "tls.key", "ca.crt"].filter((key) => !secret.data?.[key]);
  if (missing.length > 0) return progressing(`it has no ${missing.join(", ")} yet`, "look at cert-manager's log.");
  return readyWith(secret.data?.["ca.crt"], "filled");
}
