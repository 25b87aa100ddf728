/** Ends Helm's hold on a release that we have adopted, so that no `helm uninstall`, `upgrade` or `rollback` can reach it. */
import * as z from "zod";
import { Failure } from "../../errors/failure";
import { listAt, textAt, valueAt } from "../../kube/fields";
import { annotationOf, type KubeObject, refTo } from "../../kube/object";
import { type RecordRef, recordRefSchema } from "../../plan/chart/record";
import { objectsOf } from "../../plan/chart/rendered-objects";
import type { Client } from "../api/client";
import { helmSecrets } from "../chart/helm-release";
import { readRecord, secretOf } from "../chart/record";
import type { Session } from "../wait/session";
import { defineTask } from "./descriptor";

const RELEASE_NAME = "meta.helm.sh/release-name";
const RELEASE_NAMESPACE = "meta.helm.sh/release-namespace";

export const retireHelmReleaseTask = defineTask({
  role: "action",
  /** `uid` is that of the release's newest Secret when the adoption was planned. */
  schema: z.object({ do: z.literal("retire-helm-release"), record: recordRefSchema, uid: z.string() }),
  run: (session, { record, uid }) => retireHelmRelease(session, record, uid),
  status: "none",
});

/** Helm's newest Secret goes last, so a run that is killed midway is finished by the next. */
export async function retireHelmRelease({ client, wait }: Session, ref: RecordRef, uid: string): Promise<void> {
  const subject = `the Helm release ${ref.namespace}/${ref.release}`;
  const secrets = await wait.retry(subject, () => helmSecrets(client, ref));
  if (secrets.length === 0) return;
  const [record, owner] = await wait.retry(subject, () =>
    Promise.all([readRecord(client, ref), client.get(secretOf(ref))]),
  );
  if (!record || !owner || secrets.at(-1)?.metadata.uid !== uid) {
    throw new Failure(
      "not-ready",
      `Somebody has changed ${subject} since it was adopted, so Helm's record of it was left.`,
      "stop whatever runs Helm for it, and run pulumi up again with adopt: true.",
    );
  }
  await Promise.all(objectsOf(record.revision).map((object) => wait.retry(subject, () => disown(client, object, ref))));
  for (const secret of secrets) {
    await wait.retry(subject, () => client.apply(archived(secret, owner)));
    await wait.retry(subject, () => client.delete(secret));
  }
  wait.report(
    `Helm no longer knows ${subject}. Its history is in the Secrets cluster-addons.retired.sh.helm.release.v1.${ref.release}.*`,
  );
}

/** Helm's field manager would go on holding every field, so that one which a later version drops would stay. */
async function disown(client: Client, object: KubeObject, { namespace, release }: RecordRef): Promise<void> {
  const live = await client.get({ ...refTo(object), namespace: object.metadata.namespace || namespace });
  if (!live || annotationOf(live, RELEASE_NAME) !== release) return;
  const entries = listAt(live, "metadata", "managedFields");
  // Helm's manager has the name of the program that Helm ran in, which may be Terraform's or Flux's.
  const helms = entries
    .filter((entry) => valueAt(entry, "fieldsV1", "f:metadata", "f:annotations", `f:${RELEASE_NAME}`))
    .map((entry) => textAt(entry, "manager"));
  const others = entries.filter((entry) => !helms.includes(textAt(entry, "manager")));
  await client.patch(refTo(live), {
    metadata: {
      resourceVersion: live.metadata.resourceVersion,
      annotations: { [RELEASE_NAME]: null, [RELEASE_NAMESPACE]: null },
      // The API server takes an empty list for no change, and one empty entry for none.
      managedFields: others.length > 0 ? others : [{}],
    },
  });
}

/** A copy that Helm does not see. Kubernetes deletes it with our record. */
function archived({ metadata, data }: KubeObject, owner: KubeObject): KubeObject {
  const ownerReferences = [{ apiVersion: "v1", kind: "Secret", name: owner.metadata.name, uid: owner.metadata.uid }];
  return {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: `cluster-addons.retired.${metadata.name}`, namespace: metadata.namespace, ownerReferences },
    type: "cluster-addons/retired-helm-release",
    data,
  };
}
