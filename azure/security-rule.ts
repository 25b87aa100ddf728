/** Chooses the priority of our rule for ports 80 and 443 in a network security group (NSG). */
import { sameInAzure } from "../config/azure/values";
import { Failure } from "../errors/failure";

export interface SecurityRule {
  readonly name?: string;
  readonly priority: number;
  readonly direction: string;
  readonly access: string;
  readonly protocol: string;
  readonly sourceAddressPrefix?: string;
  readonly sourceAddressPrefixes?: readonly string[];
  readonly destinationPortRange?: string;
  readonly destinationPortRanges?: readonly string[];
}

export const WEB_PORTS = [80, 443];
const FIRST_PRIORITY = 100;
const PREFERRED_PRIORITY = 4000;

/**
 * A free priority for our rule. Azure applies low numbers first, so we take a high one: rules that deny particular
 * senders then still apply. But it must come before any rule that denies everyone.
 */
export function priorityFor(name: string, nsg: string, rules: readonly SecurityRule[]): number {
  const inbound = rules.filter(({ direction }) => sameInAzure(direction, "Inbound"));
  const [firstDeny] = inbound.filter(deniesAllWebTraffic).sort((a, b) => a.priority - b.priority);
  const limit = firstDeny?.priority ?? Infinity;
  const own = inbound.find((rule) => sameInAzure(rule.name, name));
  if (own && own.priority < limit) return own.priority;
  for (let priority = Math.min(PREFERRED_PRIORITY, limit - 1); priority >= FIRST_PRIORITY; priority--) {
    if (!inbound.some((rule) => rule.priority === priority)) return priority;
  }
  throw new Failure(
    "bad-input",
    `The NSG ${nsg} has no free priority for a rule that opens ports 80 and 443${firstDeny ? `, ahead of its rule ${firstDeny.name}` : ""}.`,
    "move its rules to higher numbers.",
  );
}

function deniesAllWebTraffic(rule: SecurityRule): boolean {
  const sources = [rule.sourceAddressPrefix ?? "", ...(rule.sourceAddressPrefixes ?? [])];
  const ranges = [rule.destinationPortRange ?? "", ...(rule.destinationPortRanges ?? [])];
  return (
    sameInAzure(rule.access, "Deny") &&
    /^(\*|tcp)$/i.test(rule.protocol) &&
    sources.some((source) => /^(\*|internet|0\.0\.0\.0\/0)$/i.test(source)) &&
    ranges.some(holdsWebPort)
  );
}

function holdsWebPort(range: string): boolean {
  const [low = 0, high = low] = range.split("-").map(Number);
  return range === "*" || WEB_PORTS.some((port) => low <= port && port <= high);
}
