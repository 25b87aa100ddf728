/**
 * The gate before any Certificate: the CA's own request, made from here first. Conditions alone do not do,
 * because they say nothing of DNS, firewalls or a load balancer whose targets are still coming up.
 */

import type { KubeObject, ObjectRef } from "../../kube/object";
import { allOf, progressing, ready, readyWith, type Verdict } from "../../kube/verdict";
import { probeEdge } from "../edge/probes";
import type { Network } from "../wait/network";
import type { ReadOnlySession } from "../wait/session";
import { acmeOf } from "./acme-issuer";
import { probeCaa } from "./caa-check";
import { probeCanary } from "./canary";
import { type DnsView, dnsViewFor } from "./dns-view";
import { hostsOutOfReach, isPrivate } from "./private-addresses";
import { aboutEdge, probeStations } from "./stations";
import { type Site, type Visit, visitAll, visitEdge } from "./visits";

export const ROUNDS_IN_A_ROW = 5;

export const ONLY_PRIVATE = "resolved only to private addresses, which Let's Encrypt never calls";

/** Only the cluster knows how a user's own issuer solves challenges. */
export function solvesOverHttp(issuer: KubeObject | undefined): boolean {
  return acmeOf(issuer)?.methods.includes("http-01") ?? false;
}

/** Returns the hosts that answer, but at addresses which the CA would not call. */
export async function passGate(session: ReadOnlySession, site: Site, issuerRef: ObjectRef): Promise<string[]> {
  const { client, network, wait } = session;
  const issuer = await wait.retry("the issuer", () => client.get(issuerRef));
  const caveats = new Set<string>();
  let streak = 0;
  let streaksBegun = 0;
  await wait.until("the edge", async (): Promise<Verdict<unknown>> => {
    const before = streak;
    // Reset first, so that a round that throws also breaks the streak.
    streak = 0;
    const round = await probeGate(session, site, issuer, (caveat) => caveats.add(caveat));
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
  for (const caveat of caveats) wait.report(caveat);
  // This comes second, because a host's CNAME record brings its target's CAA records with it.
  await wait.until("the check of CAA records", () => probeCaa(network, site.hosts, issuer));
  if (!solvesOverHttp(issuer)) return [];
  const privateHosts = await hostsOutOfReach(network, site.hosts, issuer);
  if (privateHosts.length > 0)
    wait.report(`Warning: ${privateHosts.join(", ")} ${ONLY_PRIVATE}. Going on, as public DNS may differ.`);
  return privateHosts;
}

/** One round of requests. A ready verdict's value says whether the canary was fetched. */
export async function probeGate(
  { client, network }: ReadOnlySession,
  site: Site,
  issuer: KubeObject | undefined,
  note: (caveat: string) => void = () => {},
): Promise<Verdict<boolean>> {
  const edges = await probeStations(site, (station) => probeEdge(client, station.edge, station.hostObjects));
  if (edges.state !== "ready") return edges;
  if (!solvesOverHttp(issuer)) return readyWith(false, "programmed; the issuer needs no HTTP-01 challenge");
  if (site.probe === false) return readyWith(false, "programmed, but not probed from outside");
  const [first = [], ...others] = edges.value.map(({ addresses }) => addresses);
  const view = dnsViewFor(issuer, first);
  const atOwnAddresses = (site.alsoOn ? edges.value : []).map(async ({ station, addresses }) =>
    aboutEdge(
      site,
      station,
      await visitEdge(network, station, addresses, (visit) => probeCanary(network, station, addresses, visit, view)),
    ),
  );
  const visitor = (visit: Visit): Promise<Verdict> => {
    if (visit.fallback)
      note(`DNS was asked through this machine's resolver, and the CA may see more: ${visit.fallback}.`);
    return probeHost(network, site, first, visit, view, note);
  };
  const byDns = visitAll(network, site, first, visitor, others.flat(), () => view);
  const round = allOf(await Promise.all([byDns, ...atOwnAddresses]), "");
  return round.state === "ready" ? readyWith(true, "every address of every host answered") : round;
}

/** Many a router does not let its own network call its public address. Local DNS then gives the edge's private one. */
async function probeHost(
  network: Network,
  site: Site,
  edgeAddresses: readonly string[],
  visit: Visit,
  view: DnsView,
  note: (caveat: string) => void = () => {},
): Promise<Verdict> {
  const { name, address } = visit;
  const verdict = await probeCanary(network, site, edgeAddresses, visit, view);
  if (verdict.state === "ready" || isPrivate(address) || !edgeAddresses.some(isPrivate)) return verdict;
  const local = await network.resolve(name);
  const inside = "error" in local ? undefined : local.find((one) => isPrivate(one) && edgeAddresses.includes(one));
  if (!inside || "error" in local || local.includes(address)) return verdict;
  // Whatever does answer at the public address is what the CA will get.
  if (!("error" in (await network.get(address, name, "/")))) return verdict;
  note(`Warning: ${address} cannot be reached from here, so ${name} was checked at ${inside}, which local DNS gives.`);
  return probeCanary(network, site, edgeAddresses, { name, address: inside, direct: true }, view);
}

/** For `waitForDns: false`: whether every host leads to the edge, directly or through a proxy. */
export function probeDns(
  network: Network,
  site: Site,
  edgeAddresses: readonly string[],
  view: DnsView = dnsViewFor(undefined, edgeAddresses),
): Promise<Verdict> {
  // Where the edge cannot be probed, a proxy in front of it cannot be told from an unrelated server.
  const visitor = async (visit: Visit): Promise<Verdict> =>
    visit.direct || site.probe === false ? ready("resolves") : probeHost(network, site, edgeAddresses, visit, view);
  return visitAll(network, site, edgeAddresses, visitor, [], () => view);
}
