/**
 * An edge can serve the certificate before it can reach the routes' Services. If a backend is removed before its endpoints
 * have arrived, Envoy accepts no new backend for 15 s. That happens when cert-manager creates a solver twice.
 */

import * as z from "zod";
import { sampleOf } from "../../config/hosts";
import { allOf, CUT_OFF, isOnly, progressing, ready, type Verdict } from "../../kube/verdict";
import { hasReadyEndpoints } from "../objects/services";
import { type Network, wasCutOff } from "../wait/network";
import type { ReadOnlySession } from "../wait/session";
import type { AddressedStation } from "./stations";
import { addressesToVisit, type Site, type Visit, visitEdge } from "./visits";

/** The wait is optional, because the 503 may come from the app itself, whose health is not ours to judge. */
const OPTIONAL_WAIT_MS = 30_000;

export const backendSchema = z.object({
  host: z.string(),
  path: z.string(),
  namespace: z.string(),
  service: z.string(),
});

type Backend = z.output<typeof backendSchema>;

export async function awaitBackends(session: ReadOnlySession, site: Site, backends: readonly Backend[]): Promise<void> {
  if (site.probe === false) return;
  await session.wait.atMost(OPTIONAL_WAIT_MS, "the routes", async () =>
    allOf(await Promise.all(backends.map((backend) => probeBackend(session, site, backend))), ""),
  );
}

async function probeBackend({ client, network }: ReadOnlySession, { probe }: Site, backend: Backend): Promise<Verdict> {
  const { path, namespace, service } = backend;
  const name = sampleOf(backend.host);
  const addresses = await addressesToVisit(network, name, probe);
  if ("error" in addresses) return progressing(`looking up ${name} failed: ${addresses.error}`);
  const replies = await Promise.all(addresses.map((address) => network.head(address, name, path)));
  const unavailable = replies.some((reply) => "status" in reply && reply.status === 503);
  return unavailable && (await hasReadyEndpoints(client, namespace, service))
    ? progressing(`https://${name}${path} answers 503 while Service ${namespace}/${service} has ready endpoints`)
    : ready("");
}

/** An app's health is not ours to judge. But a route that works on one edge must work on the others before DNS may move. */
export async function compareEdges(
  network: Network,
  edges: readonly AddressedStation[],
  backends: readonly Backend[],
): Promise<Verdict> {
  const probed = edges.filter(({ station }) => station.probe !== false);
  if (probed.length < 2) return ready("");
  const compare = async ({ host, path }: Backend): Promise<Verdict> => {
    const name = sampleOf(host);
    const ask = async ({ address }: Visit): Promise<Verdict> => {
      const reply = await network.head(address, name, path);
      if (wasCutOff(reply)) return CUT_OFF;
      const works = "status" in reply && reply.status !== 404 && reply.status < 500;
      return works
        ? ready("")
        : progressing(
            `https://${name}${path} at ${address}: ${"status" in reply ? `HTTP ${reply.status}` : reply.error}`,
          );
    };
    const verdicts = await Promise.all(
      probed.map(({ station, addresses }) => visitEdge(network, { ...station, hosts: [host] }, addresses, ask)),
    );
    if (verdicts.some((one) => isOnly("cut-off", one))) return CUT_OFF;
    const verdict = allOf(verdicts, "");
    if (verdict.state === "ready" || verdicts.every(({ state }) => state !== "ready")) return ready("");
    return progressing(
      `${verdict.detail}, although it works on another edge`,
      "leave DNS where it is. Look for a NetworkPolicy, or an annotation on the route or the Service, that only one controller understands.",
    );
  };
  return allOf(await Promise.all(backends.map(compare)), "");
}
