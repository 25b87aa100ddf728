/** The three checks of a site, in their order: the gate, the certificate and the proof. */
import * as z from "zod";
import { nameOf, refSchema } from "../../kube/object";
import { ABSENT, failed, type Verdict } from "../../kube/verdict";
import { wakingController } from "../edge/wake-controller";
import { probeCaa } from "../site/caa-check";
import { passGate, probeGate } from "../site/gate";
import { readIssuance } from "../site/issuance";
import { type CertificateTask, issueCertificate } from "../site/issue-certificate";
import { probeProof, proofSchema, proveHttps } from "../site/proof";
import { daysLeft, judgeCertificate } from "../site/renewal";
import { edgesOf, siteSchema } from "../site/visits";
import type { ReadOnlySession } from "../wait/session";
import { defineTask, type Finding } from "./descriptor";

const certificateFields = { site: siteSchema, issuer: refSchema, certificate: refSchema };

export const passGateTask = defineTask({
  role: "check",
  schema: z.object({ do: z.literal("pass-gate"), ...certificateFields }),
  run: async (session, { site, issuer }) =>
    void (await passGate(wakingController(session, ...edgesOf(site)), site, issuer)),
  look: lookAtGate,
  // The gate reports the Certificate too, because that check is not in the state once issuance has failed.
  status: async (session, task) => [
    { check: "the edge", verdict: await lookAtGate(session, task) },
    await lookAtCertificate(session, task),
    ...(await caaFindings(session, task)),
  ],
  hasLiveResult: () => false,
});

export const issueCertificateTask = defineTask({
  role: "check",
  schema: z.object({ do: z.literal("issue-certificate"), ...certificateFields }),
  run: (session, task) => issueCertificate(wakingController(session, ...edgesOf(task.site)), task),
  look: async (session, task) => (await lookAtCertificate(session, task)).verdict,
  status: async () => [],
  hasLiveResult: () => false,
});

/** Returns whether the chain and the name of every host were verified. */
export const proveHttpsTask = defineTask({
  role: "check",
  schema: z.object({ do: z.literal("prove-https"), proof: proofSchema }),
  run: (session, { proof }) => proveHttps(wakingController(session, ...edgesOf(proof.site)), proof),
  look: (session, { proof }) => probeProof(session, proof),
  status: async (session, { proof }) => [{ check: "HTTPS", verdict: await probeProof(session, proof) }],
  hasLiveResult: () => false,
});

export async function lookAtGate(
  session: ReadOnlySession,
  { site, issuer }: CertificateTask,
): Promise<Verdict<unknown>> {
  return probeGate(session, site, await session.client.get(issuer));
}

export async function lookAtCertificate({ client }: ReadOnlySession, task: CertificateTask): Promise<Finding> {
  const check = "the certificate";
  const certificate = await client.get(task.certificate);
  if (!certificate) {
    return { check, verdict: failed(`${nameOf(task.certificate)} ${ABSENT.detail}`, "run pulumi up --refresh.") };
  }
  const issuance = await readIssuance(client, certificate);
  return { check, verdict: judgeCertificate(issuance, task.site.probe !== false), daysLeft: daysLeft(issuance) };
}

/** A CAA record that was added later stops the renewal. Only `status` looks for it, since HTTPS works until then. */
export async function caaFindings({ client, network }: ReadOnlySession, task: CertificateTask): Promise<Finding[]> {
  const { hosts, part } = task.site;
  const verdict = await probeCaa(network, hosts, await client.get(task.issuer));
  return verdict.state === "ready" ? [] : [{ check: `the CAA records${part ? ` of ${part}` : ""}`, verdict }];
}
