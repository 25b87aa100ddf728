/** Let's Encrypt never calls a private address, so the gate can pass here and its validation still fail. */
import { BlockList, isIPv6 } from "node:net";
import { sampleOf } from "../../config/hosts";
import { isLetsEncrypt } from "../../config/https";
import type { KubeObject } from "../../kube/object";
import { isKind } from "../../kube/views";
import type { Network } from "../wait/network";

const PRIVATE = new BlockList();
PRIVATE.addSubnet("10.0.0.0", 8);
PRIVATE.addSubnet("100.64.0.0", 10);
PRIVATE.addSubnet("172.16.0.0", 12);
PRIVATE.addSubnet("192.168.0.0", 16);
PRIVATE.addSubnet("fc00::", 7, "ipv6");

/** The hosts that have only private addresses as seen from here. The CA may see other DNS, so that proves nothing alone. */
export async function hostsOutOfReach(
  network: Network,
  hosts: readonly string[],
  issuer: KubeObject | undefined,
): Promise<string[]> {
  if (!isKind(issuer, "Issuer", "ClusterIssuer") || !isLetsEncrypt(issuer.spec?.acme?.server ?? "")) return [];
  const isPrivate = (address: string): boolean => PRIVATE.check(address, isIPv6(address) ? "ipv6" : "ipv4");
  const answers = await Promise.all(hosts.map((host) => network.resolve(sampleOf(host))));
  return hosts.filter((_, index) => {
    const answer = answers[index];
    return Array.isArray(answer) && answer.length > 0 && answer.every(isPrivate);
  });
}
