/** Let's Encrypt never calls a private address, so the gate can pass here and its validation still fail. */
import { BlockList, isIP, isIPv6 } from "node:net";
import { sampleOf } from "../../config/hosts";
import type { KubeObject } from "../../kube/object";
import type { Network } from "../wait/network";
import { acmeOf } from "./acme-issuer";

const PRIVATE = new BlockList();
PRIVATE.addSubnet("10.0.0.0", 8);
PRIVATE.addSubnet("100.64.0.0", 10);
PRIVATE.addSubnet("172.16.0.0", 12);
PRIVATE.addSubnet("192.168.0.0", 16);
PRIVATE.addSubnet("fc00::", 7, "ipv6");

/** False for a host name. */
export function isPrivate(address: string): boolean {
  return isIP(address) !== 0 && PRIVATE.check(address, isIPv6(address) ? "ipv6" : "ipv4");
}

/** The hosts that have only private addresses as seen from here. The CA may see other DNS, so that proves nothing alone. */
export async function hostsOutOfReach(
  network: Network,
  hosts: readonly string[],
  issuer: KubeObject | undefined,
): Promise<string[]> {
  if (!acmeOf(issuer)?.isLetsEncrypt) return [];
  const answers = await Promise.all(hosts.map((host) => network.resolveInZone(sampleOf(host))));
  return hosts.filter((_, index) => {
    const answer = answers[index];
    return answer && "records" in answer && answer.records.length > 0 && answer.records.every(isPrivate);
  });
}
