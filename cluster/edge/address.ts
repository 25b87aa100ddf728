import type { EdgeTarget } from "../../edges/descriptor";
import { about, allOf, CUT_OFF, progressing, ready, type Verdict } from "../../kube/verdict";
import { dnsRecordsFor, formatRecords } from "../../plan/edge/dns-records";
import { judge } from "../objects/judges";
import { outsideRemedy } from "../site/canary";
import { addressesBehind } from "../site/visits";
import { wasCutOff } from "../wait/network";
import type { ReadOnlySession } from "../wait/session";
import { probeAddress, probeEdge } from "./probes";
import { serviceLbOf } from "./service-lb";

const STEADY_MS = 3000;
const OPTIONAL_WAIT_MS = 60_000;

/** If there are hosts, the gate proves the edge later. If there are none, any HTTP reply is taken as proof here. */
export async function awaitAddress(
  session: ReadOnlySession,
  edge: EdgeTarget,
  hosts: readonly string[],
  probe: boolean,
  edgePart?: string,
): Promise<string[]> {
  const { client, wait } = session;
  const first = await wait.until("the edge's address", () => probeAddress(client, edge));
  const onK3s = await wait.retry("the edge's address", async () => (await serviceLbOf(client, edge)).length > 0);
  const addresses = onK3s ? await awaitAllAddresses(session, edge) : first;
  if (hosts.length > 0) wait.report(`DNS records to create: ${formatRecords(dnsRecordsFor(hosts, addresses))}`);
  else await wait.until("the edge", () => probeAnyReply(session, edge, probe, edgePart));
  return addresses;
}

/** k3s adds each node's address as its pod there gets ready. A node that is down must not hold the run up for good. */
async function awaitAllAddresses({ client, wait }: ReadOnlySession, edge: EdgeTarget): Promise<string[]> {
  let last = { state: "", since: 0 };
  await wait.atMost(OPTIONAL_WAIT_MS, "the other nodes' addresses", async () => {
    const address = await probeAddress(client, edge);
    const pods = allOf((await serviceLbOf(client, edge)).map(judge), "ready");
    const now = wait.msElapsed();
    const state = [pods.state, ...(address.state === "ready" ? address.value : [])].join();
    if (state !== last.state) last = { state, since: now };
    if (pods.state === "ready" && now - last.since >= STEADY_MS) return ready("");
    return progressing(`ServiceLB has not settled (${pods.detail}), with ${address.detail} so far`);
  });
  return wait.until("the edge's addresses", () => probeAddress(client, edge));
}

export async function probeAnyReply(
  { client, network }: ReadOnlySession,
  target: EdgeTarget,
  probe: boolean,
  edgePart?: string,
): Promise<Verdict<unknown>> {
  const edge = await probeEdge(client, target, []);
  if (edge.state !== "ready" || !probe) return edge;
  const addresses = await addressesBehind(network, edge.value);
  if (addresses.length === 0) return progressing(`${edge.value.join(", ")} does not resolve yet`);
  const verdicts = addresses.map(async (address) => {
    const reply = await network.get(address, "cluster-addons-probe.invalid", "/");
    if (wasCutOff(reply)) return about(address, CUT_OFF);
    return "error" in reply
      ? progressing(`port 80 of ${address}: ${reply.error}`, outsideRemedy({ edgePart }))
      : ready("answers");
  });
  return allOf(await Promise.all(verdicts), "it answers");
}
