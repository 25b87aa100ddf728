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

export function formatRecords(records: readonly DnsRecord[]): string {
  const writer = (name: string): string => (cloudappLabelOf(name) ? " (Azure writes this one, for edge.dnsLabel)" : "");
  return records.map(({ name, type, value }) => `${name} ${type} ${value}${writer(name)}`).join(", ");
}
