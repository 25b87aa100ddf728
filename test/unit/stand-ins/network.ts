// Stand-in for the network between this machine and the edge. As on the real one, a name with no records resolves to
// nothing, only an IP address can be called, and a port on which nothing listens refuses the connection.

import { isIP } from "node:net";
import type { CaaRecord } from "../../../cluster/wait/dns-queries";
import type { AcmeServer, Handshake, HttpReply, Listener, Network, Unreachable } from "../../../cluster/wait/network";
import type { ZoneResult } from "../../../cluster/wait/zones";

export class FakeNetwork implements Network {
  readonly dns = new Map<string, readonly string[] | Unreachable>();
  /** Where this machine's resolver says something else than `dns`, which is what the zones say. */
  readonly resolver = new Map<string, readonly string[] | Unreachable>();
  readonly askedOfResolver: string[] = [];
  /** Why the zones' own servers cannot be asked, if they cannot. */
  fallback: string | undefined;
  readonly caaRecords = new Map<string, readonly CaaRecord[] | Unreachable>();
  /** ACME directories, by URL. */
  readonly directories = new Map<string, unknown>();
  /** What listens on port 80, by address. */
  readonly http = new Map<string, (host: string, path: string) => Partial<HttpReply> | Unreachable>();
  /** What listens on port 443, by address. */
  readonly tls = new Map<string, (host: string, extraRoots: readonly string[]) => Handshake | Unreachable>();
  /** The status, or the reply, that port 443 answers with, by address. */
  readonly https = new Map<string, (host: string, path: string) => number | Partial<HttpReply> | Unreachable>();
  readonly gets: { address: string; host: string; path: string }[] = [];

  async resolve(name: string) {
    this.askedOfResolver.push(name);
    return this.resolver.get(name) ?? this.inZone(name);
  }

  async resolveInZone(name: string): Promise<ZoneResult<string>> {
    return this.answer(this.fallback ? await this.resolve(name) : this.inZone(name));
  }

  async caa(name: string) {
    return this.answer(this.caaRecords.get(name) ?? []);
  }

  private inZone(name: string) {
    // A wildcard record answers for the names that have none of their own.
    return this.dns.get(name) ?? this.dns.get(name.replace(/^[^.]+/, "*")) ?? [];
  }

  private answer<R>(records: readonly R[] | Unreachable): ZoneResult<R> {
    return { ...("error" in records ? records : { records }), fallback: this.fallback };
  }

  async directory({ server }: AcmeServer) {
    return this.directories.has(server) ? { document: this.directories.get(server) } : { error: "ECONNREFUSED" };
  }

  async get(address: string, host: string, path: string, { secure, port }: Listener = { secure: false, port: 80 }) {
    this.gets.push({ address, host, path });
    if (secure !== (port === 443)) return { error: "EPROTO" };
    return replyOf(listenerAt(secure ? this.https : this.http, address)(host, path));
  }

  async head(address: string, host: string, path: string) {
    return replyOf(listenerAt(this.https, address)(host, path));
  }

  async handshake(address: string, host: string, extraRoots: readonly string[]) {
    return listenerAt(this.tls, address)(host, extraRoots);
  }
}

function replyOf(reply: number | Partial<HttpReply> | Unreachable): HttpReply | Unreachable {
  if (typeof reply === "number") return replyOf({ status: reply });
  return "error" in reply ? reply : { status: 200, location: "", body: "", ...reply };
}

function listenerAt<Server>(listeners: Map<string, Server>, address: string) {
  if (!isIP(address)) throw new Error(`${address} is not an IP address.`);
  return listeners.get(address) ?? ((): Unreachable => ({ error: "ECONNREFUSED" }));
}
