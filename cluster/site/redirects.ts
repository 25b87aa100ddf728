/** Which redirects Let's Encrypt follows on its way to a challenge. The rules are those of Boulder, its server. */

import { BlockList, isIP, isIPv6 } from "node:net";
import type { HttpReply, Listener } from "../wait/network";
import { isPrivate } from "./private-addresses";

export const MOST_REDIRECTS = 10;
const FOLLOWED_STATUSES = [301, 302, 307, 308];
const LONGEST_PATH = 2000;

/** This machine itself, its link, and what is no single host. */
const NEVER_CALLED = new BlockList();
NEVER_CALLED.addSubnet("0.0.0.0", 8);
NEVER_CALLED.addSubnet("127.0.0.0", 8);
NEVER_CALLED.addSubnet("169.254.0.0", 16);
NEVER_CALLED.addSubnet("224.0.0.0", 3);
NEVER_CALLED.addSubnet("::", 127, "ipv6");
NEVER_CALLED.addSubnet("fe80::", 10, "ipv6");
NEVER_CALLED.addSubnet("ff00::", 8, "ipv6");

export function isNeverCalled(address: string): boolean {
  return NEVER_CALLED.check(address, isIPv6(address) ? "ipv6" : "ipv4");
}

export interface Hop {
  readonly url: string;
  /** A name or an IP address. */
  readonly host: string;
  /** With the query. */
  readonly path: string;
  readonly listener: Listener;
}

export function isRedirect({ status, location }: HttpReply): boolean {
  return status >= 300 && status < 400 && location !== "";
}

/** Where a redirect leads, or why a CA stops there. `visited` are the URLs so far, of which the last gave this reply. */
export function nextHop({ status, location }: HttpReply, visited: readonly string[]): Hop | { refused: string } {
  if (!FOLLOWED_STATUSES.includes(status)) return { refused: "a CA follows only 301, 302, 307 and 308" };
  if (visited.length > MOST_REDIRECTS) return { refused: `a CA follows at most ${MOST_REDIRECTS} redirects` };
  if (!URL.canParse(location, visited.at(-1))) return { refused: "that is not a URL" };
  const { protocol, hostname, port: written, pathname, search, origin } = new URL(location, visited.at(-1));
  if (protocol !== "http:" && protocol !== "https:") return { refused: "a CA follows only http and https" };
  const secure = protocol === "https:";
  const port = Number(written || (secure ? 443 : 80));
  if (port !== 80 && port !== 443) return { refused: "a CA calls only the ports 80 and 443" };
  const host = hostname.replace(/^\[|\]$|\.$/g, "");
  if (host.endsWith(".well-known")) return { refused: "a slash is missing after its host" };
  if (isIP(host) && (isPrivate(host) || isNeverCalled(host))) return { refused: "a CA calls no reserved address" };
  if (pathname.length > LONGEST_PATH) return { refused: "its path is too long for a CA" };
  const path = `${pathname}${search}`;
  const url = `${origin}${path}`;
  return visited.includes(url) ? { refused: "that is a loop" } : { url, host, path, listener: { secure, port } };
}
