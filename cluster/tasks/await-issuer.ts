/** Waits for an issuer. cert-manager never repeats a registration that the CA refused, so this asks it to, once. */

import * as z from "zod";
import { conditionOf, isFalse, wordsOf } from "../../kube/conditions";
import { nameOf, type ObjectRef, refSchema } from "../../kube/object";
import { failed, progressing, type Verdict } from "../../kube/verdict";
import { judge } from "../objects/judges";
import { parseAcmeProblem } from "../site/acme-messages";
import { formatTime } from "../site/retry-budget";
import type { Session } from "../wait/session";
import { defineTask } from "./descriptor";

/** A second refusal does not change the status, so we assume one if nothing has changed after this long. */
const ANSWER_MS = 10_000;

export const awaitIssuerTask = defineTask({
  role: "check",
  schema: z.object({ do: z.literal("await-issuer"), issuer: refSchema }),
  run: (session, { issuer }) => awaitIssuer(session, issuer),
  look: async ({ client }, { issuer }) => judge(await client.get(issuer)),
  status: async ({ client }, { issuer }) => [{ check: "the issuer", verdict: judge(await client.get(issuer)) }],
  hasLiveResult: () => false,
});

export async function awaitIssuer({ client, wait }: Session, ref: ObjectRef): Promise<void> {
  let askedAt: number | undefined;
  await wait.until(nameOf(ref), async (): Promise<Verdict> => {
    const issuer = await client.get(ref);
    const condition = issuer && conditionOf(issuer, "Ready");
    const problem = isFalse(condition) ? parseAcmeProblem(condition.message) : undefined;
    if (!problem?.refused) return judge(issuer);

    const detail = `the CA refused the account: ${wordsOf(condition)}`;
    const now = await client.serverTime();
    const named = problem.retryAt ?? 0;
    if (named > now)
      return failed(detail, `run pulumi up again after ${formatTime(named)}, the time that the CA named.`);
    if (askedAt === undefined) {
      await client.patch(ref, {
        metadata: { annotations: { "cluster-addons/registration-retried": formatTime(now) } },
      });
      askedAt = wait.msElapsed();
    }
    const remedy = "correct the issuer's server, email or externalAccountBinding, then run pulumi up again.";
    return wait.msElapsed() - askedAt < ANSWER_MS ? progressing(detail, remedy) : failed(detail, remedy);
  });
}
