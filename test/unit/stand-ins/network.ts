// Stand-in for the network between this machine and the edge. As on the real one, a name with no records resolves to
// nothing, only an IP address can be called, and a port on which nothing listens refuses the connection.

import { isIP } from "node:net";
import type { Handshake, HttpReply, Network, Unreachable } from "../../../cluster/wait/network";

export class FakeNetwork implements Network {
  readonly dns = new Map<string, readonly string[] | Unreachable>();
  /** What listens on port 80, by address. */
  readonly http = new Map<string, (host: string, path: string) => Partial<HttpReply> | Unreachable>();
  /** What listens on port 443, by address. */
  readonly tls = new Map<string, (host: string, extraRoots: readonly string[]) => Handshake | Unreachable>();
  /** The status that port 443 answers with, by address. */
  readonly https = new Map<string, (host: string, path: string) => number | Unreachable>();
  readonly gets: { address: string; host: string; path: string }[] = [];

  async resolve(name: string) {
    // A wildcard record answers for the names that have none of their own.
    return this.dns.get(name) ?? this.dns.get(name.replace(/^[^.]+/, "*")) ?? [];
  }

  async get(address: string, host: string, path: string) {
    this.gets.push({ address, host, path });
    const reply = listenerAt(this.http, address)(host, path);
    return "error" in reply ? reply : { status: 200, location: "", body: "", ...reply };
  }

  async head(address: string, host: string, path: string) {
    const status = listenerAt(this.https, address)(host, path);
    return typeof status === "number" ? { status, location: "", body: "" } : status;
  }

  async handshake(address: string, host: string, extraRoots: readonly string[]) {
    return listenerAt(this.tls, address)(host, extraRoots);
  }
}

function listenerAt<Listener>(listeners: Map<string, Listener>, address: string) {
  if (!isIP(address)) throw new Error(`${address} is not an IP address.`);
  return listeners.get(address) ?? ((): Unreachable => ({ error: "ECONNREFUSED" }));
}
