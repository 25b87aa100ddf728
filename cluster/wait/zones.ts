/**
 * Asks a name's zone at its own servers, as a CA does. A resolver remembers for up to hours that a name did not exist, and
 * cert-manager's self check may use the same one. So the zones are found from the top down, and the resolver hears of a
 * name only once the zone above has said that it exists.
 */

import type { Ask, CaaRecord, DnsReply } from "./dns-queries";
import { sharedFor, type Unreachable } from "./request-limits";

export interface ZoneAnswer<R> {
  readonly records: readonly R[];
  /** The zone's servers that lack the records which others have. A CA may ask any. */
  readonly lagging?: readonly string[];
  /** Why the answer is this machine's resolver's, and not the zone's own. */
  readonly fallback?: string;
}

export interface ZoneFault extends Unreachable {
  readonly fallback?: string;
}

export type ZoneResult<R> = ZoneAnswer<R> | ZoneFault;

interface NameServer {
  readonly host: string;
  readonly address: string;
}

interface Zone {
  /** Those that answer this machine. */
  readonly servers: readonly NameServer[];
  /** Why there are none. */
  readonly fault?: string;
}

interface ServerReply<R> extends DnsReply<R> {
  readonly host: string;
  readonly alias?: string;
}

/** Asks one server, or else the resolver, for the records that are wanted. */
type Read<R> = (name: string, server?: string) => Promise<DnsReply<R> | Unreachable>;

const NO_ZONE: Zone = { servers: [], fault: "no name servers were found for its zone" };
const MOST_SERVERS = 4;
const MOST_ALIASES = 8;
const ZONE_KEPT_MS = 30_000;
/** Long enough for the checks of one look to share an answer, and too short to delay a wait. */
const ANSWER_KEPT_MS = 500;

export class Zones {
  private readonly sharedZone;
  private readonly sharedAddresses;
  private readonly sharedCaa;

  constructor(
    private readonly ask: Ask,
    now: () => number,
  ) {
    this.sharedZone = sharedFor<Zone | undefined>(ZONE_KEPT_MS, now);
    this.sharedAddresses = sharedFor<ZoneResult<string>>(ANSWER_KEPT_MS, now);
    this.sharedCaa = sharedFor<ZoneResult<CaaRecord>>(ANSWER_KEPT_MS, now);
  }

  /** Every A and AAAA address that any of the zone's servers gives. */
  addresses(name: string): Promise<ZoneResult<string>> {
    return this.sharedAddresses(name, () => this.follow(name, (...question) => readAddresses(this.ask, ...question)));
  }

  caa(name: string): Promise<ZoneResult<CaaRecord>> {
    return this.sharedCaa(name, () => this.follow(name, (...question) => this.ask("CAA", ...question)));
  }

  private async follow<R>(name: string, read: Read<R>, aliases = 0): Promise<ZoneResult<R>> {
    if (aliases > MOST_ALIASES) return { error: "its CNAME records form a loop, or too long a chain" };
    let zone = await this.zoneAbove(name);
    let replies = await this.askServers(zone, name, read);
    if (replies.every((reply) => "error" in reply || mayBeReferral(reply))) {
      const own = await this.zoneAt(name);
      if (own) [zone, replies] = [own, await this.askServers(own, name, read)];
    }
    if (zone.fault) {
      const reply = await read(name);
      return { ...("error" in reply ? reply : { records: reply.records }), fallback: zone.fault };
    }
    const answers = replies.flatMap((reply) => ("error" in reply ? [] : [reply]));
    const fault = replies.find((reply) => "error" in reply);
    if (fault && answers.length === 0) return fault;
    const alias = answers.find((answer) => answer.alias)?.alias;
    const result = alias ? await this.follow(alias, read, aliases + 1) : { records: distinct(answers) };
    const lagging = answers.filter(hasNothing).map(({ host }) => host);
    return lagging.length > 0 && lagging.length < answers.length ? { ...result, lagging } : result;
  }

  private askServers<R>({ servers }: Zone, name: string, read: Read<R>): Promise<(ServerReply<R> | Unreachable)[]> {
    return Promise.all(
      servers.map(async ({ host, address }) => {
        // A server follows no alias out of its zone, and only this question shows us the alias.
        const cname = await this.ask("CNAME", name, address);
        if (!("error" in cname) && !mayBeReferral(cname))
          return { host, exists: cname.exists, records: [], alias: cname.records[0]?.toLowerCase() };
        const reply = await read(name, address);
        return "error" in reply ? reply : { ...reply, host };
      }),
    );
  }

  /** The zone that holds the name's parent. */
  private async zoneAbove(name: string): Promise<Zone> {
    if (!name.includes(".")) return NO_ZONE;
    const parent = name.slice(name.indexOf(".") + 1);
    const above = await this.zoneAbove(parent);
    const own = await this.sharedZone(`below ${parent}`, async () => {
      const replies = await Promise.all(above.servers.map(({ address }) => this.ask("CNAME", parent, address)));
      return replies.every((reply) => "error" in reply || mayBeReferral(reply)) ? this.zoneAt(parent) : undefined;
    });
    return own ?? above;
  }

  /** The zone that begins at this name, if one does. */
  private zoneAt(name: string): Promise<Zone | undefined> {
    return this.sharedZone(`at ${name}`, async () => {
      const hosts = await this.ask("NS", name);
      if ("error" in hosts)
        return { servers: [], fault: `the name servers of ${name} could not be looked up (${hosts.error})` };
      if (hosts.records.length === 0) return undefined;
      const chosen = hosts.records.toSorted().slice(0, MOST_SERVERS);
      const tried = await Promise.all(chosen.map((host) => this.reach(host, name)));
      const servers = tried.flatMap((server) => ("error" in server ? [] : [server]));
      const errors = [...new Set(tried.flatMap((server) => ("error" in server ? [server.error] : [])))].join(", ");
      if (servers.length > 0) return { servers };
      return { servers, fault: `the name servers of ${name} do not answer this machine (${errors})` };
    });
  }

  /** At its first address, which is IPv4 if it has one. */
  private async reach(host: string, zone: string): Promise<NameServer | Unreachable> {
    const found = await readAddresses(this.ask, host);
    if ("error" in found) return found;
    const [address] = found.records;
    if (!address) return { error: "no address" };
    const reply = await this.ask("NS", zone, address);
    if ("error" in reply) return reply;
    return reply.records.length > 0 ? { host, address } : { error: "not authoritative" };
  }
}

/** If either question fails, so does the lookup. */
export async function readAddresses(ask: Ask, name: string, server?: string): Promise<DnsReply<string> | Unreachable> {
  const [ipv4, ipv6] = await Promise.all([ask("A", name, server), ask("AAAA", name, server)]);
  if ("error" in ipv4) return ipv4;
  if ("error" in ipv6) return ipv6;
  return { exists: ipv4.exists || ipv6.exists, records: [...ipv4.records.toSorted(), ...ipv6.records.toSorted()] };
}

function hasNothing({ records, alias }: Pick<ServerReply<unknown>, "records" | "alias">): boolean {
  return records.length === 0 && alias === undefined;
}

function mayBeReferral(reply: DnsReply<unknown>): boolean {
  return reply.exists && hasNothing(reply);
}

function distinct<R>(replies: readonly DnsReply<R>[]): R[] {
  return [...new Map(replies.flatMap(({ records }) => records).map((one) => [JSON.stringify(one), one])).values()];
}
