// Part of the DNS stand-in: what one zone's own server replies (RFC 1034, 4.3.2). It refers to the zones below it, follows
// no alias, refuses names outside its zone, and says in its SOA record how long a resolver may remember a denial.
import { type Answer, type Question, RECORD_TYPES, type Reply } from "./dns-messages";

/** Seconds, for records and for denials. Longer than any test. */
export const ZONE_TTL = 3600;

export interface DnsRecords {
  a?: string[];
  aaaa?: string[];
  cname?: string;
  /** Each as in a zone file: `0 issue "ca.test"`. */
  caa?: string[];
}

export interface Zones {
  /** The address of each zone's server. The root is "". */
  servers: ReadonlyMap<string, string>;
  lookUp(name: string): DnsRecords | undefined;
  /** Every name that has records. */
  names(): string[];
}

export const serverOf = (zone: string) => (zone ? `ns.${zone}` : "ns");
const isWithin = (name: string, zone: string) => zone === "" || `.${name}`.endsWith(`.${zone}`);

export function answersIn(records: DnsRecords | undefined, name: string, type: number): Answer[] {
  const lists = { A: records?.a, AAAA: records?.aaaa, CAA: records?.caa };
  return (["A", "AAAA", "CAA"] as const)
    .filter((one) => RECORD_TYPES[one] === type)
    .flatMap((one) => (lists[one] ?? []).map((value) => ({ name, type: one, value })));
}

export function replyOfZone(zone: string, { name, type }: Question, { servers, lookUp, names }: Zones): Reply {
  if (!isWithin(name, zone)) return { code: "REFUSED" };
  const nameServer = (of: string): Answer => ({ name: of, type: "NS", value: serverOf(of) });
  const glue = (of: string): Answer => ({ name: serverOf(of), type: "A", value: servers.get(of) ?? "" });
  const [child] = [...servers.keys()]
    .filter((other) => other !== zone && isWithin(other, zone) && isWithin(name, other))
    .sort((a, b) => a.length - b.length);
  if (child !== undefined) return { ttl: ZONE_TTL, authority: [nameServer(child)], additional: [glue(child)] };

  const own = { authoritative: true, ttl: ZONE_TTL };
  const soa: Answer = { name: zone, type: "SOA", value: `${serverOf(zone)} hostmaster 1 60 60 600 ${ZONE_TTL}` };
  if (name === zone && type === RECORD_TYPES.SOA) return { ...own, answers: [soa] };
  if (name === zone && type === RECORD_TYPES.NS)
    return { ...own, answers: [nameServer(zone)], additional: [glue(zone)] };
  const records = name === serverOf(zone) ? { a: [glue(zone).value] } : lookUp(name);
  const answers: Answer[] = records?.cname
    ? [{ name, type: "CNAME", value: records.cname }]
    : answersIn(records, name, type);
  if (answers.length > 0) return { ...own, answers };
  const exists = records !== undefined || [...names(), ...servers.keys()].some((other) => isWithin(other, name));
  return { ...own, code: exists ? "NOERROR" : "NXDOMAIN", authority: [soa] };
}
