/** The two writes that taking over somebody else's install needs. */

import * as z from "zod";
import { OWNER_ANNOTATION } from "../../kube/marks";
import { annotationOf, groupOf, nameOf, type ObjectRef, refSchema } from "../../kube/object";
import { allOf, failed, progressing, ready, type Verdict } from "../../kube/verdict";
import { viewOf } from "../../kube/views";
import type { Session } from "../wait/session";
import { defineTask } from "./descriptor";

export const clearJobsTask = defineTask({
  role: "action",
  schema: z.object({ do: z.literal("clear-jobs"), jobs: z.array(refSchema) }),
  run: (session, { jobs }) => clearForeignJobs(session, jobs),
  status: "none",
});

export const copyCertificateTask = defineTask({
  role: "action",
  schema: z.object({ do: z.literal("copy-certificate"), from: refSchema, to: refSchema, issuer: refSchema }),
  run: copyCertificate,
  status: "none",
});

/** A Job's pod cannot be changed, so one that an earlier install left must go before ours is made. */
export async function clearForeignJobs({ client, wait }: Session, jobs: readonly ObjectRef[]): Promise<void> {
  async function clear(ref: ObjectRef): Promise<Verdict> {
    const job = await client.get(ref);
    if (!job || annotationOf(job, OWNER_ANNOTATION) !== undefined) return ready("gone, or ours");
    if (!job.metadata.deletionTimestamp) await client.delete(job);
    return progressing(`deleting ${nameOf(ref)}, which an earlier install left`);
  }
  await wait.until("the earlier Jobs", async () => allOf(await Promise.all(jobs.map(clear)), "cleared"));
}

export interface Reuse {
  readonly from: ObjectRef;
  readonly to: ObjectRef;
  readonly issuer: ObjectRef;
}

/** The copy names our issuer. If it named another issuer, or none, cert-manager would reissue it at once. */
export async function copyCertificate({ client, wait }: Session, { from, to, issuer }: Reuse): Promise<void> {
  await wait.until("https.reuseSecret", async (): Promise<Verdict> => {
    if (await client.get(to)) return ready(`${nameOf(to)} exists already, and is kept`);
    const data = viewOf("Secret", await client.get(from))?.data ?? {};
    if (!data["tls.crt"] || !data["tls.key"]) {
      return failed(
        `${nameOf(from)} is missing, or has no tls.crt and tls.key`,
        "name a TLS Secret, or remove the setting.",
      );
    }
    const { name, namespace } = to;
    const annotations = {
      "cert-manager.io/issuer-name": issuer.name,
      "cert-manager.io/issuer-kind": issuer.kind,
      "cert-manager.io/issuer-group": groupOf(issuer.apiVersion),
    };
    await client.apply({
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name, namespace, annotations },
      type: "kubernetes.io/tls",
      data,
    });
    return ready(`copied ${nameOf(from)}`);
  });
}
