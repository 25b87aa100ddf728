/**
 * A set-up Job makes a CA, signs several Secrets with it, and keeps any Secret that exists. So if its pod is cut off, or a
 * Secret is deleted, the next pod signs the rest with another CA. The Job completes, and the Secrets' users never trust each other.
 */

import * as z from "zod";
import { holdingField, holdingsOf } from "../../kube/managed-fields";
import { type KubeObject, nameOf, type ObjectRef, refSchema } from "../../kube/object";
import { about, failed, progressing, ready, type Verdict } from "../../kube/verdict";
import { type Live, viewOf } from "../../kube/views";
import type { ClusterReader } from "../api/client";
import type { Session } from "../wait/session";
import { probeObject } from "./probes";

/** A built-in's `SignedSecrets`, with the Job that writes them into its own namespace. */
export const signedSecretsSchema = z.object({
  job: refSchema,
  names: z.array(z.string()).readonly(),
  writer: z.string(),
  overwriteFlag: z.string(),
});

export type SignedByJob = z.output<typeof signedSecretsSchema>;

/** The API server adds these to a Job's pods, and refuses those of another Job. */
const JOB_LABEL = /^(batch\.kubernetes\.io\/)?(controller-uid|job-name)$/;
const RETRY = "deal with the cause above and run pulumi up again.";

export async function probeSignedSecrets(client: ClusterReader, signed: SignedByJob): Promise<Verdict> {
  const { job, names, writer } = signed;
  const { namespace } = job;
  const secrets = await Promise.all(
    names.map(async (name) =>
      viewOf("Secret", await client.get({ apiVersion: "v1", kind: "Secret", namespace, name })),
    ),
  );
  const foreign = secrets.find((secret) => secret && !isOnlyBy(writer, secret));
  if (foreign) return ready(`ready; ${nameOf(foreign)} has another writer, so the Secrets' CAs are not compared`);
  const missing = names.filter((_, index) => !secrets[index]);
  const cas = new Set(secrets.map((secret) => secret?.data?.["ca.crt"]));
  if (missing.length === 0 && cas.size === 1) return ready("ready");
  const problem = missing.length > 0 ? `lack ${missing.join(", ")}` : "do not share one CA";
  return failed(
    `the Secrets of ${nameOf(job)} (${names.join(", ")}) ${problem}`,
    "run pulumi up, which signs them anew.",
  );
}

function isOnlyBy(writer: string, secret: KubeObject): boolean {
  const holders = holdingField(holdingsOf(secret), "data");
  return holders.length > 0 && holders.every(({ manager }) => manager.name === writer);
}

/** Runs a copy of the Job that overwrites the Secrets. Nothing is deleted first, so a copy that cannot run does no harm. */
export async function signAnewIfBroken({ client, wait }: Session, signed: SignedByJob): Promise<void> {
  const copyRef = { ...signed.job, name: `${signed.job.name}-renew` };
  let isStarted = false;
  await wait.until("the set-up's Secrets", async (): Promise<Verdict> => {
    const copy = await client.get(copyRef);
    if (copy) {
      const verdict = about(nameOf(copy), await probeObject(client, copy));
      // One that fails stays for its log, until the next run.
      if (verdict.state === "failed" && isStarted) return { ...verdict, remedy: RETRY };
      if (verdict.state !== "ready" && verdict.state !== "failed") return verdict;
      await client.delete(copy);
    }
    const verdict = await probeSignedSecrets(client, signed);
    if (verdict.state === "ready") return ready(isStarted ? "signed anew" : "");
    if (isStarted) return failed(verdict.detail, "a copy of that Job did not mend them. Check its patches.");
    const job = viewOf("Job", await client.get(signed.job));
    if (!job) return failed(`${nameOf(signed.job)} is gone`, "run pulumi up --refresh.");
    await client.create(copyOf(job, copyRef, signed.overwriteFlag));
    isStarted = true;
    return progressing(`${verdict.detail}, so a copy of that Job signs them anew`);
  });
}

/** Its owner is the Job, so that it cannot outlive the add-on or keep an old pod spec. */
function copyOf(job: Live<"Job">, { apiVersion, kind, name, namespace }: ObjectRef, flag: string): KubeObject {
  const { metadata, spec } = job.spec?.template ?? {};
  const labels = Object.fromEntries(Object.entries(metadata?.labels ?? {}).filter(([key]) => !JOB_LABEL.test(key)));
  const containers = spec?.containers.map((one, index) =>
    index === 0 ? { ...one, args: [...(one.args ?? []), flag] } : one,
  );
  const owner = { apiVersion, kind, name: job.metadata.name, uid: job.metadata.uid };
  return {
    apiVersion,
    kind,
    metadata: { name, namespace, ownerReferences: [owner] },
    spec: {
      backoffLimit: job.spec?.backoffLimit,
      template: { metadata: { ...metadata, labels }, spec: { ...spec, containers } },
    },
  };
}
