import { probeCanary } from "./gate";
import type { Network } from "./network";
import { type Site, visitAll } from "./site";
import { ready, type Verdict } from "./verdict";

/** For `waitForDns: false`: whether every host leads to the edge, directly or through a proxy. */
export function probeDns(network: Network, site: Site, edgeAddresses: readonly string[]): Promise<Verdict> {
  return visitAll(network, site, edgeAddresses, async (visit) =>
    // Where the edge cannot be probed, a proxy in front of it cannot be told from an unrelated server.
    visit.direct || site.probe === false ? ready("resolves") : probeCanary(network, site, edgeAddresses, visit),
  );
}
