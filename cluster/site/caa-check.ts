/** A CA counts a refusal by CAA as a failed validation, so the records are read before any order. */

import * as z from "zod";
import type { KubeObject } from "../../kube/object";
import { about, allOf, CUT_OFF, failed, progressing, ready, type Verdict } from "../../kube/verdict";
import type { CaaRecord } from "../wait/dns-queries";
import { type Network, type Unreachable, wasCutOff } from "../wait/network";
import type { ZoneResult } from "../wait/zones";
import { type AcmeIssuer, acmeOf } from "./acme-issuer";
import { type Ca, formatCaa, namesToClimb, refusalBy } from "./caa";
import { resolverCaveat } from "./visits";

const directorySchema = z.object({ meta: z.object({ caaIdentities: z.array(z.string()).nullish() }).optional() });

/** The records that decide for a host, or the failed lookup that may hide them. */
interface Deciding {
  readonly host: string;
  readonly name: string;
  readonly answer: ZoneResult<CaaRecord>;
}

/** What this machine cannot find out holds nothing back. The ready verdict then says what was left unchecked. */
export async function probeCaa(
  network: Network,
  hosts: readonly string[],
  issuer: KubeObject | undefined,
): Promise<Verdict> {
  const acme = acmeOf(issuer);
  if (!acme) return ready("");
  const found = (await Promise.all(hosts.map((host) => climb(network, host)))).flatMap((one) => one ?? []);
  if (found.length === 0) return ready("");
  const identities = await identitiesOf(network, acme);
  if (wasCutOff(identities)) return CUT_OFF;
  if ("error" in identities)
    return ready(`skipped, because ${acme.api.server} cannot be read from this machine (${identities.error})`);
  // A private CA often checks no CAA records, and then has no name for them.
  if (identities.length === 0) return ready("skipped, because the CA's directory lists no caaIdentities");
  const verdicts = found.map((deciding) => judgeHost(deciding, { ...acme, identities }));
  const unchecked = new Set(verdicts.flatMap(({ detail }) => detail || []));
  return allOf(verdicts, [...unchecked].join("; ") || "they permit this CA");
}

async function climb(network: Network, host: string): Promise<Deciding | undefined> {
  for (const name of namesToClimb(host)) {
    const answer = await network.caa(name);
    if ("error" in answer || answer.records.length > 0) return { host, name, answer };
  }
  return undefined;
}

async function identitiesOf(network: Network, acme: AcmeIssuer): Promise<readonly string[] | Unreachable> {
  if (acme.isLetsEncrypt) return ["letsencrypt.org"];
  const reply = await network.directory(acme.api);
  if ("error" in reply) return reply;
  const directory = directorySchema.safeParse(reply.document);
  return directory.success ? (directory.data.meta?.caaIdentities ?? []) : { error: "it is not an ACME directory" };
}

function judgeHost({ host, name, answer }: Deciding, ca: Ca): Verdict {
  if (wasCutOff(answer)) return about(host, CUT_OFF);
  if ("error" in answer) {
    if (answer.fallback) return ready(`skipped for ${name}, which this machine cannot look up (${answer.error})`);
    return progressing(
      `${host}: the name servers fail when asked for the CAA records of ${name} (${answer.error}), and then no CA may issue`,
      "have the zone's name servers answer questions for CAA records. An empty answer will do.",
    );
  }
  const refusal = refusalBy(answer.records, host, ca);
  if (!refusal) return ready("");
  const change = refusal.permit
    ? `add the DNS record ${name} ${formatCaa({ flags: 0, tag: refusal.permit, value: ca.identities[0] ?? "" })}, or use an issuer that the records permit`
    : `remove that record from ${name}, or set its flags to 0`;
  return failed(
    `${host}: CAA forbids this CA to issue, because ${refusal.why}. ${name} has ${answer.records.map(formatCaa).sort().join(", ")}${resolverCaveat(answer.fallback)}`,
    `if the owner of the domain agrees, ${change}. Then run the same command again.`,
  );
}
