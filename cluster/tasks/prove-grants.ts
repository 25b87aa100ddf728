/** Uses a principal's grants from a pod, so that firewalls and private endpoints count, until each works. */
import { randomBytes } from "node:crypto";
import * as z from "zod";
import { provedGrantSchema, trialsOf } from "../../azure/grant-trials";
import { listAt, textAt } from "../../kube/fields";
import { FIELD_MANAGER } from "../../kube/marks";
import { type KubeObject, nameOf, namespaceNamed, refTo } from "../../kube/object";
import { runTrial } from "../grant/run-trial";
import { PROOF_LABEL, type Prover, proverSchema } from "../grant/trial-pod";
import type { Session } from "../wait/session";
import { defineTask } from "./descriptor";

/** Returns true. It is no check, because a read-only look cannot start a pod. */
export const proveGrantsTask = defineTask({
  role: "action",
  schema: z.object({
    do: z.literal("prove-grants"),
    /** `kubelet`, or a name under `identities`. */
    to: z.string(),
    prover: proverSchema,
    grants: z.array(provedGrantSchema),
  }),
  async run(session, { to, prover, grants }) {
    await session.wait.retry(`the ServiceAccount of ${to}`, () => provideAccount(session, prover));
    try {
      for (const grant of grants) {
        for (const trial of trialsOf(grant, randomBytes(16).toString("hex"))) {
          await runTrial(session, `the proof that ${to} has ${grant.label}`, prover, trial);
        }
      }
    } finally {
      await session.wait.retry(`the removal of the pods that prove the grants of ${to}`, () =>
        cleanUp(session, prover),
      );
    }
    return true;
  },
  status: "none",
});

function accountOf({ id, namespace, serviceAccount: name }: Prover): KubeObject {
  return { apiVersion: "v1", kind: "ServiceAccount", metadata: { name, namespace, labels: { [PROOF_LABEL]: id } } };
}

/** The identity trusts this one name, and the app that will make that ServiceAccount may not be deployed yet. */
async function provideAccount({ client, wait }: Session, prover: Prover): Promise<void> {
  for (const object of [namespaceNamed(prover.namespace), accountOf(prover)]) {
    if (await client.get(refTo(object))) continue;
    await client.create(object);
    wait.report(`Made ${nameOf(object)} for the proof.`);
  }
}

/** Also removes what an interrupted run has left. The namespace stays, as all of ours do. */
async function cleanUp({ client }: Session, prover: Prover): Promise<void> {
  const ours = { apiVersion: "v1", namespace: prover.namespace, labelSelector: `${PROOF_LABEL}=${prover.id}` };
  const pods = await client.list({ ...ours, kind: "Pod" });
  const accounts = await client.list({ ...ours, kind: "ServiceAccount" });
  for (const object of [...pods, ...accounts.filter((account) => !isTakenOver(account))]) await client.delete(object);
}

/** Whether anything but our own create has written it. Pulumi applies under our manager's name too. */
function isTakenOver(account: KubeObject): boolean {
  return listAt(account, "metadata", "managedFields").some(
    (entry) => textAt(entry, "manager") !== FIELD_MANAGER || textAt(entry, "operation") === "Apply",
  );
}
