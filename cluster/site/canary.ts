/** Fetches the canary from one address of one host, as a CA fetches a challenge. */

import { isIP, isIPv6 } from "node:net";
import { sampleOf } from "../../config/hosts";
import { CANARY_PATH } from "../../edges/canary";
import { about, CUT_OFF, progressing, ready, type Verdict } from "../../kube/verdict";
import { dnsRecordsFor, formatRecords } from "../../plan/edge/dns-records";
import { type HttpReply, type Network, type Unreachable, wasCutOff } from "../wait/network";
import { type DnsView, lookUp, lookUpEdge } from "./dns-view";
import { isNeverCalled, isRedirect, nextHop } from "./redirects";
import { callable, edgeSetting, recordsRemedy, resolverCaveat, type Site, stationsOf, type Visit } from "./visits";

const NO_IPV6_CODES = ["ENETUNREACH", "EADDRNOTAVAIL", "EAFNOSUPPORT"];

const ROUTE_REMEDY =
  "look for a redirect or a route that takes /.well-known/acme-challenge/ first, such as one on the controller's entry point.";
const REDIRECT_REMEDY = `${ROUTE_REMEDY} Exempt that path from it (in Traefik, with allowACMEByPass), or make its target serve the path.`;

/** What was seen in place of the canary. */
interface Miss {
  readonly seen: string;
  readonly redirected: boolean;
}

export function outsideRemedy(edge: Pick<Site, "edgePart">): string {
  return (
    "open port 80 to the whole internet, in the firewall, NSG or load balancer: a CA's addresses are not published. " +
    `If only this machine is shut out, set ${edgeSetting(edge, "probe")} to false.`
  );
}

export async function probeCanary(
  network: Network,
  site: Site,
  edgeAddresses: readonly string[],
  visit: Visit,
  view: DnsView,
): Promise<Verdict> {
  const { name, address, direct } = visit;
  const reply = await network.get(address, name, CANARY_PATH);
  const miss = "error" in reply ? reply : await followRedirects(network, site, edgeAddresses, visit, view, reply);
  if (!miss) return ready("answers");
  if (wasCutOff(miss)) return about(name, CUT_OFF);
  const seen = "error" in miss ? miss.error : miss.seen;
  const noIpv6 = isIPv6(address) && "error" in miss && NO_IPV6_CODES.includes(miss.error);
  const ipv6Hint = noIpv6
    ? ` If the record is right and this machine has no IPv6, set ${edgeSetting(site, "probe")} to ipv4.`
    : "";
  if (!direct) {
    const hosts = site.hosts.filter((host) => sampleOf(host) === name);
    const records = formatRecords(dnsRecordsFor(hosts, edgeAddresses));
    return progressing(
      `${name} has the ${isIPv6(address) ? "AAAA" : "A"} record ${address}, which does not lead to this edge (${seen}); it should be ${records}${resolverCaveat(visit.fallback)}`,
      `${recordsRemedy(site.hosts, edgeAddresses)} A proxy in front must pass /.well-known/acme-challenge/ on over plain HTTP.${ipv6Hint}`,
    );
  }
  if ("error" in miss) {
    return progressing(
      `${name}: port 80 of ${address} cannot be reached from outside the cluster (${seen}), although the edge is ready inside`,
      `${outsideRemedy(site)}${ipv6Hint}`,
    );
  }
  return progressing(
    `${name}: ${address} answers the canary with ${seen}`,
    miss.redirected ? REDIRECT_REMEDY : ROUTE_REMEDY,
  );
}

/** Undefined once the canary has come back. Unreachable only where our deadline cut a request off. */
async function followRedirects(
  network: Network,
  site: Site,
  edgeAddresses: readonly string[],
  visit: Visit,
  view: DnsView,
  first: HttpReply,
): Promise<Miss | Unreachable | undefined> {
  const visited = [`http://${visit.name}${CANARY_PATH}`];
  const unmarked = ({ status }: HttpReply): string => `HTTP ${status} without this stack's marker`;
  const miss = (seen: string): Miss =>
    visited.length > 1
      ? { seen: `${unmarked(first)}, which leads to ${visited.at(-1)}: ${seen}`, redirected: true }
      : { seen, redirected: isRedirect(first) };
  let [reply, host, address] = [first, visit.name, visit.address];
  // On a Gateway the canary is itself a redirect, which is never followed.
  while (!stationsOf(site).some(({ marker }) => `${reply.location}${reply.body}`.includes(marker))) {
    if (!isRedirect(reply)) return miss(unmarked(reply));
    const hop = nextHop(reply, visited);
    if ("refused" in hop) return miss(`HTTP ${reply.status} to ${reply.location.slice(0, 200)}, but ${hop.refused}`);
    // That is another stack's canary.
    if (hop.host.endsWith(".invalid")) return miss(unmarked(reply));
    visited.push(hop.url);
    host = hop.host;
    // The host's other addresses get visits of their own, and a new edge must be proved before DNS leads to it.
    const target = host === visit.name ? visit.address : await addressOf(network, host, site, view);
    if (typeof target !== "string") return wasCutOff(target) ? target : miss(target.error);
    address = target;
    const next = await network.get(address, host, hop.path, hop.listener);
    if ("error" in next)
      return wasCutOff(next) ? next : miss(`no reply from port ${hop.listener.port} (${next.error})`);
    reply = next;
  }
  if (host === visit.name || !(await lookUpEdge(network, edgeAddresses, view)).includes(address)) return undefined;
  return miss(`another host's canary, while a challenge is answered only under ${visit.name}`);
}

/** A CA tries IPv6 first. */
async function addressOf(
  network: Network,
  host: string,
  { probe }: Site,
  view: DnsView,
): Promise<string | Unreachable> {
  if (isIP(host)) return host;
  const answer = await lookUp(network, host, view, []);
  if ("error" in answer) return { ...answer, error: `a failed lookup (${answer.error})` };
  const addresses = callable(answer.records, probe);
  const address = addresses.find((one) => isIPv6(one)) ?? addresses[0];
  if (!address) return { error: "a name that is not in DNS" };
  return isNeverCalled(address) ? { error: `the reserved address ${address}, which a CA does not call` } : address;
}
