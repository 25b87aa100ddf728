import { isIPv6 } from "node:net";
import * as z from "zod";
import { sampleOf } from "../../config/hosts";
import { type EdgeTarget, edgeTargetSchema } from "../../edges/descriptor";
import { refSchema } from "../../kube/object";
import { about, allOf, CUT_OFF, progressing, ready, type Verdict } from "../../kube/verdict";
import { dnsRecordsFor, formatRecords } from "../../plan/edge/dns-records";
import { type Network, type Unreachable, wasCutOff } from "../wait/network";
import { type DnsView, lookUp, lookUpEdge } from "./dns-view";

/** A site on one edge. */
const stationSchema = z.object({
  edge: edgeTargetSchema,
  /** The objects that answer the canary, and the site's own listeners. */
  hostObjects: z.array(refSchema),
  marker: z.string(),
  probe: z.literal([true, false, "ipv4"]),
  /** Where the edge's settings are, if not under `edge`. */
  edgePart: z.string().optional(),
});

/** A site's hosts on its first edge, as the gate, the recovery and the proof know them. */
export const siteSchema = stationSchema.extend({
  hosts: z.array(z.string()),
  /** Where the site's settings are, if not under `https`. */
  part: z.string().optional(),
  /** Its other edges. DNS may then lead to any, so each is also proved at its own address. */
  alsoOn: z.array(stationSchema).optional(),
});

export type Site = z.output<typeof siteSchema>;

/** The site as if it were on each of its edges alone. */
export function stationsOf({ alsoOn = [], ...first }: Site): Site[] {
  return [first, ...alsoOn.map((station) => ({ ...station, hosts: first.hosts, part: first.part }))];
}

export function edgesOf(site: Site): EdgeTarget[] {
  return stationsOf(site).map(({ edge }) => edge);
}

/** The path of one of its edge's settings, for messages. */
export function edgeSetting({ edgePart = "edge" }: Pick<Site, "edgePart">, key: string): string {
  return `${edgePart}.${key}`;
}

/** A host name, at one of the addresses that DNS gives for it. */
export interface Visit {
  readonly name: string;
  readonly address: string;
  /** False for an address that is not the edge's: a proxy in front, or somebody else. */
  readonly direct: boolean;
  /** Why the address is from this machine's resolver, and not from the zone's own servers. */
  readonly fallback?: string;
}

export function recordsRemedy(hosts: readonly string[], edgeAddresses: readonly string[]): string {
  return `create these DNS records, and remove any others for these names: ${formatRecords(dnsRecordsFor(hosts, edgeAddresses))}.`;
}

/** Runs `visit` for every host at each of the edge's own addresses, wherever DNS leads. */
export async function visitEdge(
  network: Network,
  { hosts, probe }: Pick<Site, "hosts" | "probe">,
  edgeAddresses: readonly string[],
  visit: (visit: Visit) => Promise<Verdict<unknown>>,
): Promise<Verdict> {
  if (probe === false) return ready("");
  const own = callable(await addressesBehind(network, edgeAddresses), probe);
  if (own.length === 0) return progressing(`${edgeAddresses.join(", ")} has no address that this machine can call yet`);
  const visits = hosts.flatMap((host) => own.map((address) => visit({ name: sampleOf(host), address, direct: true })));
  return allOf(await Promise.all(visits), "");
}

/** Follows a statement about a name's records, where that may be out of date. */
export function resolverCaveat(fallback: string | undefined): string {
  return fallback ? ` (the zone itself was not asked, so this may be an old answer: ${fallback})` : "";
}

/** Runs `visit` for every A and AAAA address of every host. `otherAddresses` are those of the site's other edges. */
export async function visitAll(
  network: Network,
  { hosts, probe }: Pick<Site, "hosts" | "probe">,
  edgeAddresses: readonly string[],
  visit: (visit: Visit) => Promise<Verdict<unknown>>,
  otherAddresses: readonly string[] = [],
  viewOf: (name: string) => DnsView = () => "clients",
): Promise<Verdict> {
  const view = hosts.some((host) => viewOf(sampleOf(host)) === "clients") ? "clients" : "public";
  const own = await lookUpEdge(network, [...edgeAddresses, ...otherAddresses], view);
  const verdicts = await Promise.all(
    hosts.map(async (host): Promise<Verdict<unknown>[]> => {
      const name = sampleOf(host);
      const answer = await lookUp(network, name, viewOf(name), own);
      if (wasCutOff(answer)) return [about(name, CUT_OFF)];
      if ("error" in answer)
        return [progressing(`looking up ${name} failed: ${answer.error}`, "check its zone's name servers.")];
      const { lagging, fallback } = answer;
      const addresses = callable(answer.records, probe);
      if (addresses.length === 0) {
        const records = formatRecords(dnsRecordsFor([host], edgeAddresses));
        const detail = `${name} is not in DNS yet; create ${records}${resolverCaveat(fallback)}`;
        return [progressing(detail, recordsRemedy(hosts, edgeAddresses))];
      }
      if (lagging) {
        const detail = `${name} has not reached all of its zone's name servers yet: ${lagging.join(", ")} lacks it`;
        return [progressing(detail, "check that the zone's name servers all serve the same records.")];
      }
      return Promise.all(addresses.map((address) => visit({ name, address, direct: own.includes(address), fallback })));
    }),
  );
  return allOf(verdicts.flat(), "");
}

export function callable(addresses: readonly string[], probe: Site["probe"]): string[] {
  return addresses.filter((address) => probe !== "ipv4" || !isIPv6(address));
}

export async function addressesToVisit(
  network: Network,
  name: string,
  probe: Site["probe"],
): Promise<string[] | Unreachable> {
  const answer = await lookUp(network, name, "clients", []);
  return "error" in answer ? answer : callable(answer.records, probe);
}

export function addressesBehind(network: Network, edgeAddresses: readonly string[]): Promise<string[]> {
  return lookUpEdge(network, edgeAddresses, "clients");
}
