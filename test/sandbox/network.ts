import { writeFileSync } from "node:fs";
import * as addresses from "./addresses";
import { execute } from "./processes";
import { tool } from "./tools/catalog";
import type { Workspace } from "./workspace";

const BRIDGE = "sandbox0";
export const POD_INTERFACE_PREFIX = "pod";

const ip = (commands: string[]) => execute(tool("ip"), ["-batch", "-"], { input: commands.join("\n") });

export const nft = (rules: string) => execute(tool("nft"), [rules]);

/** Gives the node its addresses, on an empty bridge that also attracts the Service range. */
export async function createNodeNetwork(workspace: Workspace): Promise<void> {
  const { NODE_ADDRESS, LOAD_BALANCER_RANGE, PROXY_RANGE, NAME_SERVER_RANGE } = addresses;
  const localRanges = [LOAD_BALANCER_RANGE, PROXY_RANGE, NAME_SERVER_RANGE];
  await ip([
    "link set dev lo up",
    `link add name ${BRIDGE} type bridge`,
    `link set dev ${BRIDGE} up`,
    `address add ${NODE_ADDRESS}/${addresses.NETWORK_PREFIX_LENGTH} dev ${BRIDGE}`,
    `address add ${addresses.RESOLVER_ADDRESS}/32 dev ${BRIDGE}`,
    `address add ${addresses.UNCACHED_DNS_ADDRESS}/32 dev ${BRIDGE}`,
    `address add ${addresses.BIND_ADDRESS}/32 dev ${BRIDGE}`,
    `address add ${addresses.NODE_IPV6_NETWORK} dev ${BRIDGE} nodad`,
    ...localRanges.map((range) => `route add local ${range} dev ${BRIDGE} src ${NODE_ADDRESS}`),
  ]);
  writeFileSync("/proc/sys/net/ipv4/ip_forward", "1");
  workspace.onStop(async () => {
    await nft("flush ruleset");
    await ip([`link delete dev ${BRIDGE}`]);
  });
}

export interface PodNetwork {
  /** The file that names the pod's network namespace. */
  namespaceFile: string;
  remove(): Promise<unknown>;
}

/** A network namespace for one pod, on a routed veth. */
export async function createPodNetwork(index: number, address: string): Promise<PodNetwork> {
  const name = `${POD_INTERFACE_PREFIX}${index}`;
  const namespaceFile = `/run/netns/${name}`;
  await ip([
    `netns add ${name}`,
    `link add name ${name} type veth peer name eth0 netns ${name}`,
    `address add ${addresses.NODE_ADDRESS}/32 dev ${name}`,
    `link set dev ${name} up`,
    `route add ${address}/32 dev ${name}`,
  ]);
  const inside = [
    "link set dev lo up",
    `address add ${address}/32 dev eth0`,
    "link set dev eth0 up",
    `route add default via ${addresses.NODE_ADDRESS} dev eth0 onlink`,
  ];
  await execute("nsenter", [`--net=${namespaceFile}`, tool("ip"), "-batch", "-"], { input: inside.join("\n") });
  return { namespaceFile, remove: () => ip([`link delete dev ${name}`, `netns delete ${name}`]) };
}
