/** A zone's own servers and this machine's resolver may disagree, through a cache or on purpose. This file says which counts. */

import { isIP } from "node:net";
import type { KubeObject } from "../../kube/object";
import type { Network } from "../wait/network";
import type { ZoneResult } from "../wait/zones";
import { acmeOf } from "./acme-issuer";
import { isPrivate } from "./private-addresses";

/**
 * `public`: only the zone counts, as for a CA on the internet. The resolver never hears of a name that is missing.
 * `clients`: where the zone does not lead to the edge, the resolver's answer counts, since the name may be a private one.
 */
export type DnsView = "public" | "clients";

/** `issuer` is undefined where it is not known. */
export function dnsViewFor(issuer: KubeObject | undefined, edgeAddresses: readonly string[]): DnsView {
  const acme = acmeOf(issuer);
  if (issuer && !acme?.methods.includes("http-01")) return "clients";
  // A CA that can call a private address is inside the network, and sees its DNS.
  return !acme?.isLetsEncrypt && edgeAddresses.some(isPrivate) ? "clients" : "public";
}

/** `own` are the edge's IP addresses. */
export async function lookUp(
  network: Network,
  name: string,
  view: DnsView,
  own: readonly string[],
): Promise<ZoneResult<string>> {
  const zone = await network.resolveInZone(name);
  if (view === "public" || zone.fallback || "cutOff" in zone) return zone;
  const records = "error" in zone ? [] : zone.records;
  if (records.length > 0 && records.every((address) => own.includes(address))) return { records };
  const local = await network.resolve(name);
  if ("error" in local) return records.length > 0 ? { records } : local;
  if (local.length > 0) return { records: local };
  return "error" in zone ? zone : { records };
}

/** Some clouds give a load balancer a host name. One that does not resolve yet has no addresses. */
export async function lookUpEdge(network: Network, edgeAddresses: readonly string[], view: DnsView): Promise<string[]> {
  const answers = await Promise.all(
    edgeAddresses.map((address) => (isIP(address) ? { records: [address] } : lookUp(network, address, view, []))),
  );
  return answers.flatMap((answer) => ("error" in answer ? [] : answer.records));
}
