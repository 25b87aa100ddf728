/** One site from its gate to its proof, as one of many that a single task serves side by side. */

import * as z from "zod";
import { Failure } from "../../errors/failure";
import { digestOf } from "../../kube/digest";
import { fieldsAt, valueAt } from "../../kube/fields";
import { isKubeObject, type KubeObject, nameOf, type ObjectRef, refSchema, refTo } from "../../kube/object";
import { about, allOf, failed, progressing, readyWith, type Verdict } from "../../kube/verdict";
import { probeAddress } from "../edge/probes";
import { judge } from "../objects/judges";
import { copyCertificate } from "../tasks/adopt";
import type { Finding } from "../tasks/descriptor";
import { caaFindings, lookAtCertificate, lookAtGate } from "../tasks/site-checks";
import type { ReadOnlySession, Session } from "../wait/session";
import { awaitBackends } from "./backends";
import { copyBought, probeCopy } from "./bought-copy";
import { dnsViewFor } from "./dns-view";
import { passGate, probeDns } from "./gate";
import { type CertificateTask, issueCertificate } from "./issue-certificate";
import { probeProof, proofSchema, proveHttps } from "./proof";

const orderSchema = z.object({
  issuer: refSchema,
  /** As Pulumi applies it too, afterwards. */
  certificate: z.custom<KubeObject>(isKubeObject),
  reusedSecret: refSchema.optional(),
});

export const servedSiteSchema = z.object({
  part: z.string(),
  proof: proofSchema,
  waitForDns: z.boolean(),
  /** It has either this or `bought`. */
  order: orderSchema.optional(),
  /** `certificate` is the Certificate that this one replaces, if there is one. */
  bought: z.object({ source: refSchema, certificate: refSchema }).optional(),
});

export type ServedSite = z.output<typeof servedSiteSchema>;
type Order = z.output<typeof orderSchema>;

export const outcomeSchema = z.discriminatedUnion("state", [
  z.object({ state: z.literal("ready"), verified: z.boolean() }),
  z.object({ state: z.literal("pending"), detail: z.string() }),
  /** `passedGate` says whether its Certificate may be written. */
  z.object({ state: z.literal("failed"), problem: z.string(), passedGate: z.boolean() }),
]);

export type Outcome = z.output<typeof outcomeSchema>;

export function certificateTaskOf({ proof, order }: ServedSite): CertificateTask | undefined {
  return order && { site: proof.site, issuer: order.issuer, certificate: refTo(order.certificate) };
}

/** A site's trouble is its outcome, and no error. `awaitIssuer` is shared by the sites that have one issuer. */
export async function serveSite(
  session: Session,
  served: ServedSite,
  awaitIssuer: (issuer: ObjectRef) => Promise<void>,
): Promise<Outcome> {
  const { client, wait } = session;
  const { part, proof, order, bought } = served;
  let passedGate = false;
  try {
    if (!served.waitForDns) await wait.until("the edge's address", () => probeAddress(client, proof.site.edge));
    const seen = await wait.retry(part, () => lookAtSite(session, served));
    if (seen.state === "ready" && seen.value.state === "ready")
      await awaitBackends(session, proof.site, proof.backends);
    if (seen.state === "ready") return seen.value;
    if (bought) await copyBought(session, bought.source, proof, bought.certificate);
    if (order) {
      const task = { site: proof.site, issuer: order.issuer, certificate: refTo(order.certificate) };
      await awaitIssuer(order.issuer);
      if (order.reusedSecret)
        await copyCertificate(session, { from: order.reusedSecret, to: proof.secret, issuer: order.issuer });
      await passGate(session, proof.site, order.issuer);
      passedGate = true;
      await wait.retry(
        "the Certificate",
        async () => (await isAsOrdered(session, order)) || client.apply(order.certificate),
      );
      await issueCertificate(session, task);
    }
    return { state: "ready", verified: await proveHttps(session, proof) };
  } catch (error) {
    if (error instanceof Failure) return { state: "failed", problem: error.message, passedGate };
    throw error;
  }
}

/** Ready where a run has nothing to do for the site: it works, or it waits for DNS as its settings allow. */
export async function lookAtSite(session: ReadOnlySession, served: ServedSite): Promise<Verdict<Outcome>> {
  const pending = await missingRecords(session, served);
  if (pending) return readyWith({ state: "pending", detail: pending }, "");
  if (served.order && !(await isAsOrdered(session, served.order)))
    return progressing("its Certificate is not written yet");
  const [proved, others] = await Promise.all([probeProof(session, served.proof), certificateFindings(session, served)]);
  const verdict = allOf(
    others.map((finding) => finding.verdict),
    "",
  );
  if (verdict.state !== "ready") return verdict;
  return proved.state === "ready" ? readyWith({ state: "ready", verified: proved.value }, "") : proved;
}

export async function siteFindings(session: ReadOnlySession, served: ServedSite): Promise<Finding[]> {
  const { part, proof } = served;
  const https = `HTTPS of ${part}`;
  const pending = await missingRecords(session, served);
  if (pending)
    return [{ check: https, verdict: failed(`pending: ${pending}`, "create the DNS records, then run pulumi up.") }];
  const task = certificateTaskOf(served);
  return [
    ...(await certificateFindings(session, served)),
    ...(task ? await caaFindings(session, task) : []),
    { check: https, verdict: await probeProof(session, proof) },
  ];
}

async function certificateFindings(session: ReadOnlySession, served: ServedSite): Promise<Finding[]> {
  const { client } = session;
  const { part, proof, bought } = served;
  const check = `the certificate of ${part}`;
  if (bought) {
    const verdict = await probeCopy(client, bought.source, proof);
    return [{ check, verdict, daysLeft: verdict.state === "ready" ? verdict.value.daysLeft : undefined }];
  }
  const task = certificateTaskOf(served);
  if (!task) return [];
  const [issuer, gate, certificate] = await Promise.all([
    client.get(task.issuer),
    lookAtGate(session, task),
    lookAtCertificate(session, task),
  ]);
  return [
    {
      check: `the edge and issuer of ${part}`,
      verdict: allOf([gate, about(nameOf(task.issuer), judge(issuer))], gate.detail),
    },
    { ...certificate, check },
  ];
}

/** With `waitForDns: false`, until the site has a Certificate, or serves its bought one. */
async function missingRecords(
  { client, network }: ReadOnlySession,
  { waitForDns, order, proof }: ServedSite,
): Promise<string | undefined> {
  if (waitForDns || (await client.get(order ? refTo(order.certificate) : proof.secret))) return undefined;
  const edge = await probeAddress(client, proof.site.edge);
  if (edge.state !== "ready") return undefined;
  const view = order ? dnsViewFor(await client.get(order.issuer), edge.value) : "clients";
  const dns = await probeDns(network, proof.site, edge.value, view);
  return dns.state === "ready" ? undefined : dns.detail;
}

async function isAsOrdered({ client }: ReadOnlySession, { certificate }: Order): Promise<boolean> {
  const live = await client.get(refTo(certificate));
  return Object.entries(fieldsAt(certificate, "spec")).every(
    ([key, value]) => digestOf([valueAt(live, "spec", key)]) === digestOf([value]),
  );
}
