/** Teardown's steps. Each keeps a finalizer from outliving the controller that would have removed it. */

import * as z from "zod";
import type { Finalizers } from "../../addons/descriptor";
import { edgeTargetSchema } from "../../edges/descriptor";
import { GATEWAY_API } from "../../kube/kinds";
import { nameOf, type ObjectRef, refSchema } from "../../kube/object";
import { failed, progressing, ready, type Verdict } from "../../kube/verdict";
import { viewsOf } from "../../kube/views";
import { probeRelease } from "../edge/load-balancer";
import { withoutFinalizers } from "../objects/finalizers";
import { ACME_API, belongsTo } from "../site/issuance";
import type { Session } from "../wait/session";
import { defineTask } from "./descriptor";

/** A healthy cert-manager needs a few seconds. A broken one must not hold the teardown up. */
const CLEAN_UP_MS = 45_000;

export const awaitChallengesTask = defineTask({
  role: "teardown",
  schema: z.object({ do: z.literal("await-challenges"), certificate: refSchema }),
  run: (session, { certificate }) => awaitChallenges(session, certificate),
  status: "none",
});

export const releaseClassTask = defineTask({
  role: "teardown",
  schema: z.object({ do: z.literal("release-class"), gatewayClass: refSchema }),
  run: (session, { gatewayClass }) => releaseGatewayClass(session, gatewayClass),
  status: "none",
});

export const awaitReleaseTask = defineTask({
  role: "teardown",
  schema: z.object({ do: z.literal("await-release"), edge: edgeTargetSchema }),
  run: ({ client, wait }, { edge }) => wait.until("the load balancer's removal", () => probeRelease(client, edge)),
  status: "none",
});

export const dropFinalizersTask = defineTask({
  role: "teardown",
  schema: z.object({
    do: z.literal("drop-finalizers"),
    domain: z.string(),
    kinds: z.array(refSchema.pick({ apiVersion: true, kind: true })),
  }),
  run: dropFinalizers,
  status: "none",
});

/** Gives cert-manager time to remove a deleted Certificate's solvers and DNS records, while the issuer is still there. */
export async function awaitChallenges({ client, wait }: Session, ...certificates: readonly ObjectRef[]): Promise<void> {
  const leftIn = async (namespace: string | undefined): Promise<string[]> => {
    const names = certificates.filter((ref) => ref.namespace === namespace).map(({ name }) => name);
    const all = await client.list({ apiVersion: ACME_API, kind: "Challenge", namespace });
    return all.filter((challenge) => names.some((name) => belongsTo(challenge, name))).map(nameOf);
  };
  await wait.atMost(CLEAN_UP_MS, "the Challenges' removal", async (): Promise<Verdict> => {
    const left = (await Promise.all([...new Set(certificates.map(({ namespace }) => namespace))].map(leftIn))).flat();
    return left.length === 0 ? ready("gone") : progressing(`cert-manager has not removed ${left.join(", ")}`);
  });
}

/** The class's finalizer only says that a Gateway uses it. Removing it here also works when the controller is broken. */
export async function releaseGatewayClass({ client, wait }: Session, ref: ObjectRef): Promise<void> {
  await wait.until(nameOf(ref), async (): Promise<Verdict> => {
    const gateways = await client.list({ apiVersion: GATEWAY_API, kind: "Gateway" });
    const users = viewsOf("Gateway", gateways).filter(({ spec }) => spec?.gatewayClassName === ref.name);
    if (users.length > 0) {
      return failed(
        `it is still used by ${users.map(nameOf).join(", ")}`,
        "delete those Gateways or move them to another class, then run the same command again.",
      );
    }
    const gatewayClass = await client.get(ref);
    if (gatewayClass) await withoutFinalizers(client, gatewayClass, "gateway.networking.k8s.io");
    return ready("no Gateway uses it");
  });
}

/** Other teams' objects are kept. If they kept a removed controller's finalizer, their namespaces could never be deleted. */
async function dropFinalizers({ client, wait }: Session, { kinds, domain }: Finalizers): Promise<void> {
  await wait.retry(`the finalizers of ${domain}`, async () => {
    for (const object of (await Promise.all(kinds.map((kind) => client.list(kind)))).flat()) {
      if (await withoutFinalizers(client, object, domain)) wait.report(`Removed the finalizer from ${nameOf(object)}`);
    }
  });
}
