/** Single DNS questions, to this machine's resolver or to one name server. */

import type { CaaRecord as NodeCaaRecord } from "node:dns";
import dns from "node:dns/promises";
import { codeOf } from "../../errors/failure";
import { PAST_DEADLINE, takingTurns, timed, type Unreachable } from "./request-limits";

export interface CaaRecord {
  readonly flags: number;
  readonly tag: string;
  readonly value: string;
}

interface Records {
  A: string;
  AAAA: string;
  CNAME: string;
  NS: string;
  CAA: CaaRecord;
}

export type RecordType = keyof Records;

export interface DnsReply<R> {
  /** False for NXDOMAIN. A referral to another zone's servers reads as a name that exists and has no records. */
  readonly exists: boolean;
  readonly records: readonly R[];
}

/** `server` is a name server's address. Without it, the question goes to this machine's resolver. */
export type Ask = <T extends RecordType>(
  type: T,
  name: string,
  server?: string,
) => Promise<DnsReply<Records[T]> | Unreachable>;

const QUERIES: { [T in RecordType]: (resolver: dns.Resolver, name: string) => Promise<Records[T][]> } = {
  A: (resolver, name) => resolver.resolve4(name),
  AAAA: (resolver, name) => resolver.resolve6(name),
  CNAME: (resolver, name) => resolver.resolveCname(name),
  NS: (resolver, name) => resolver.resolveNs(name),
  CAA: async (resolver, name) => (await resolver.resolveCaa(name)).flatMap(caaRecordsOf),
};

const RESOLVER_MS = 5000;
/** A name server looks nothing up. Where a firewall drops these questions, every run waits this long for each zone. */
const NAME_SERVER_MS = 1500;
const RESEND_MS = 500;

/** They differ from the usual only in tests. */
export interface DnsOptions {
  /** In place of this machine's resolver. */
  readonly nameServers?: readonly string[];
  /** Of the zones' own servers. */
  readonly dnsPort?: number;
}

const inTurn = takingTurns();

export function systemAsk({ nameServers, dnsPort = 53 }: DnsOptions, msLeft: () => number): Ask {
  return (type, name, server) => {
    const servers = server ? [`${server.includes(":") ? `[${server}]` : server}:${dnsPort}`] : nameServers;
    const limitMs = server ? NAME_SERVER_MS : RESOLVER_MS;
    return inTurn(async () =>
      msLeft() > 0 ? timed(limitMs, msLeft(), (signal) => query(type, name, servers, signal)) : PAST_DEADLINE,
    );
  };
}

async function query<T extends RecordType>(
  type: T,
  name: string,
  servers: readonly string[] | undefined,
  signal: AbortSignal,
): Promise<DnsReply<Records[T]>> {
  // Each Resolver has a cache of its own, so it is used once.
  const resolver = new dns.Resolver({ timeout: RESEND_MS });
  if (servers) resolver.setServers(servers);
  signal.addEventListener("abort", () => resolver.cancel());
  try {
    return { exists: true, records: await QUERIES[type](resolver, name) };
  } catch (error) {
    const code = codeOf(error);
    if (code === "ENODATA" || code === "ENOTFOUND") return { exists: code === "ENODATA", records: [] };
    // The Resolver's own timer runs on while this process stalls, so only the signal says that the time is up.
    if (code === "ETIMEOUT" && !signal.aborted) return query(type, name, servers, signal);
    throw error;
  }
}

/** Node gives a record's tag as the key of its value, and its flags as `critical`. */
function caaRecordsOf({ critical: flags, ...rest }: NodeCaaRecord): CaaRecord[] {
  return Object.entries(rest)
    .filter(([tag]) => tag !== "type")
    .map(([tag, value]) => ({ flags, tag, value }));
}

/** The operating system's own lookup. It reads the hosts file, and may hide AAAA records. */
export async function lookUpInSystem(name: string): Promise<readonly string[] | Unreachable> {
  try {
    return (await dns.lookup(name, { all: true })).map(({ address }) => address).sort();
  } catch (error) {
    const code = codeOf(error);
    if (code === undefined) throw error;
    return code === "ENOTFOUND" ? [] : { error: code };
  }
}
