import { isIP } from "node:net";
import { cloudappLabelOf } from "../../config/azure/cloudapp";
import type { DnsRecord } from "../../config/outputs";

export function dnsRecordsFor(hosts: readonly string[], addresses: readonly string[]): DnsRecord[] {
  const ips = addresses.filter((address) => isIP(address));
  // A name has either addresses or one CNAME.
  const values = ips.length > 0 ? ips : addresses.slice(0, 1);
  const typeOf = (value: string): DnsRecord["type"] => (isIP(value) === 4 ? "A" : isIP(value) === 6 ? "AAAA" : "CNAME");
  return hosts.flatMap((name) => values.map((value) => ({ name, type: typeOf(value), value })));
}

export const APEX_ADVICE = "use your DNS provider's ALIAS, ANAME or flattened CNAME record";

/** A name directly under a top-level domain, or under a country's usual second level, as in example.co.uk. */
export function isApex(host: string): boolean {
  return /^[^.*]+\.([^.]+|(co|com|net|org|ac|edu|gov)\.[a-z]{2})$/.test(host);
}

export function formatRecords(records: readonly DnsRecord[]): string {
  return records.map((record) => `${record.name} ${record.type} ${record.value}${noteOn(record)}`).join(", ");
}

function noteOn({ name, type }: DnsRecord): string {
  if (cloudappLabelOf(name)) return " (Azure writes this one, for edge.dnsLabel)";
  return type === "CNAME" && isApex(name) ? ` (a zone's apex cannot hold a CNAME: ${APEX_ADVICE})` : "";
}
