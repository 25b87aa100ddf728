/**
 * The gate before any Certificate: the CA's own request, made from here first. Conditions alone do not do,
 * because they say nothing of DNS, firewalls or a load balancer whose targets are still coming up.
 */

import { isIPv6 } from "node:net";
import { sampleOf } from "../../config/hosts";
import { CANARY_PATH } from "../../edges/canary";
import type { KubeObject, ObjectRef } from "../../kube/object";
import { about, allOf, CUT_OFF, progressing, ready, readyWith, type Verdict } from "../../kube/verdict";
import { isKind } from "../../kube/views";
import { dnsRecordsFor, formatRecords } from "../../plan/edge/dns-records";
import { probeEdge } from "../edge/probes";
import { type Network, wasCutOff } from "../wait/network";
import type { ReadOnlySession } from "../wait/session";
import { hostsOutOfReach } from "./private-addresses";
import { aboutEdge, probeStations } from "./stations";
import { edgeSetting, recordsRemedy, type Site, stationsOf, type Visit, visitAll, visitEdge } from "./visits";

export const ROUNDS_IN_A_ROW = 5;

const NO_IPV6_CODES = ["ENETUNREACH", "EADDRNOTAVAIL", "EAFNOSUPPORT"];

export const ONLY_PRIVATE = "resolved only to private addresses, which Let's Encrypt never calls";

export function outsideRemedy(edge: Pick<Site, "edgePart">): string {
  return (
    "open port 80 to the whole internet, in the firewall, NSG or load balancer: a CA's addresses are not published. " +
    `If only this machine is shut out, set ${edgeSetting(edge, "probe")} to false.`
  );
}

/** Only the cluster knows how a user's own issuer solves challenges. */
export function solvesOverHttp(issuer: KubeObject | undefined): boolean {
  const solvers = isKind(issuer, "Issuer", "ClusterIssuer") ? issuer.spec?.acme?.solvers : undefined;
  return solvers?.some(({ http01 }) => http01 !== undefined) ?? false;
}

/** Returns the hosts that answer, but at addresses which the CA would not call. */
export async function passGate(session: ReadOnlySession, site: Site, issuerRef: ObjectRef): Promise<string[]> {
  const { client, network, wait } = session;
  const issuer = await wait.retry("the issuer", () => client.get(issuerRef));
  const http01 = solvesOverHttp(issuer);
  let streak = 0;
  let streaksBegun = 0;
  await wait.until("the edge", async (): Promise<Verdict<unknown>> => {
    const before = streak;
    // Reset first, so that a round that throws also breaks the streak.
    streak = 0;
    const round = await probeGate(session, site, http01);
    if (round.state !== "ready" || !round.value) return round;
    streak = before + 1;
    if (before === 0) streaksBegun++;
    if (streak >= ROUNDS_IN_A_ROW) return ready(`${round.detail} ${streak} times in a row`);
    return progressing(
      `every host answers; confirming it ${ROUNDS_IN_A_ROW} times in a row`,
      streaksBegun > 1
        ? "the edge answers only now and then. Check the health of the load balancer's targets."
        : undefined,
    );
  });
  if (!http01) return [];
  const privateHosts = await hostsOutOfReach(network, site.hosts, issuer);
  if (privateHosts.length > 0)
    wait.report(`Warning: ${privateHosts.join(", ")} ${ONLY_PRIVATE}. Going on, as public DNS may differ.`);
  return privateHosts;
}

/** One round of requests. A ready verdict's value says whether the canary was fetched. */
export async function probeGate(
  { client, network }: ReadOnlySession,
  site: Site,
  http01: boolean,
): Promise<Verdict<boolean>> {
  const edges = await probeStations(site, (station) => probeEdge(client, station.edge, station.hostObjects));
  if (edges.state !== "ready") return edges;
  if (!http01) return readyWith(false, "programmed; the issuer needs no HTTP-01 challenge");
  if (site.probe === false) return readyWith(false, "programmed, but not probed from outside");
  const [first = [], ...others] = edges.value.map(({ addresses }) => addresses);
  const atOwnAddresses = (site.alsoOn ? edges.value : []).map(async ({ station, addresses }) =>
    aboutEdge(
      site,
      station,
      await visitEdge(network, station, addresses, (visit) => probeCanary(network, station, addresses, visit)),
    ),
  );
  const byDns = visitAll(network, site, first, (visit) => probeCanary(network, site, first, visit), others.flat());
  const round = allOf(await Promise.all([byDns, ...atOwnAddresses]), "");
  return round.state === "ready" ? readyWith(true, "every address of every host answered") : round;
}

export async function probeCanary(
  network: Network,
  site: Site,
  edgeAddresses: readonly string[],
  visit: Visit,
): Promise<Verdict> {
  const { name, address, direct } = visit;
  const reply = await network.get(address, name, CANARY_PATH);
  if (wasCutOff(reply)) return about(name, CUT_OFF);
  if (!("error" in reply) && stationsOf(site).some(({ marker }) => `${reply.location}${reply.body}`.includes(marker)))
    return ready("answers");
  const seen = "error" in reply ? reply.error : `HTTP ${reply.status} without this stack's marker`;
  const noIpv6 = isIPv6(address) && "error" in reply && NO_IPV6_CODES.includes(reply.error);
  const ipv6Hint = noIpv6
    ? ` If the record is right and this machine has no IPv6, set ${edgeSetting(site, "probe")} to ipv4.`
    : "";
  if (!direct) {
    const records = formatRecords(
      dnsRecordsFor(
        site.hosts.filter((host) => sampleOf(host) === name),
        edgeAddresses,
      ),
    );
    return progressing(
      `${name} has the ${isIPv6(address) ? "AAAA" : "A"} record ${address}, which does not lead to this edge (${seen}); it should be ${records}`,
      `${recordsRemedy(site.hosts, edgeAddresses)} A proxy in front must pass /.well-known/acme-challenge/ on over plain HTTP.${ipv6Hint}`,
    );
  }
  if ("error" in reply) {
    return progressing(
      `${name}: port 80 of ${address} cannot be reached from outside the cluster (${seen}), although the edge is ready inside`,
      `${outsideRemedy(site)}${ipv6Hint}`,
    );
  }
  return progressing(
    `${name}: ${address} answers the canary with ${seen}`,
    "look for a redirect or a route that takes /.well-known/acme-challenge/ first, such as one on the controller's entry point.",
  );
}

/** For `waitForDns: false`: whether every host leads to the edge, directly or through a proxy. */
export function probeDns(network: Network, site: Site, edgeAddresses: readonly string[]): Promise<Verdict> {
  return visitAll(network, site, edgeAddresses, async (visit) =>
    // Where the edge cannot be probed, a proxy in front of it cannot be told from an unrelated server.
    visit.direct || site.probe === false ? ready("resolves") : probeCanary(network, site, edgeAddresses, visit),
  );
}
