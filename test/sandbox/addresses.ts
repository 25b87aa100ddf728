// Kubernetes refuses loopback endpoints, so the sandbox uses 198.18.0.0/15, which is reserved for test networks.
export const NETWORK_PREFIX_LENGTH = 15;
export const NODE_ADDRESS = "198.18.0.1";
export const RESOLVER_ADDRESS = "198.18.0.53";
/** The same records as the resolver's, never from a cache. The CA asks here. */
export const UNCACHED_DNS_ADDRESS = "198.18.0.52";
export const BIND_ADDRESS = "198.18.0.54";
export const LOAD_BALANCER_RANGE = "198.18.1.0/24";
export const PROXY_RANGE = "198.18.2.0/24";
export const NAME_SERVER_RANGE = "198.18.3.0/24";
export const POD_RANGE = "198.18.128.0/17";
export const SERVICE_RANGE = "198.19.0.0/16";

export const NODE_IPV6_NETWORK = "2001:db8::1/64";
export const DEAD_IPV6 = "2001:db8::dead";

/** The nth address of an IPv4 range. */
export function addressIn(range: string, index: number): string {
  const [a = 0, b = 0, c = 0, , prefixLength = 32] = range.split(/[./]/).map(Number);
  if (index >= 2 ** (32 - prefixLength) - 1) throw new Error(`The sandbox has no address left in ${range}.`);
  return [a, b, c + (index >> 8), index & 255].join(".");
}
