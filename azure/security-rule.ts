/** Where the rule for ports 80 and 443 goes among an NSG's own. */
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

/** As late as can be, so that rules against particular senders still come first, but ahead of any against everyone. */
export function priorityFor(name: string, nsg: string, rules: readonly SecurityRule[]): number {
  const inbound = rules.filter(({ direction }) => sameInAzure(direction, "Inbound"));
  const [wall] = inbound.filter(shutsOutEveryone).sort((a, b) => a.priority - b.priority);
  const limit = wall?.priority ?? Infinity;
  const own = inbound.find((rule) => sameInAzure(rule.name, name));
  if (own && own.priority < limit) return own.priority;
  for (let priority = Math.min(PREFERRED_PRIORITY, limit - 1); priority >= FIRST_PRIORITY; priority--) {
    if (!inbound.some((rule) => rule.priority === priority)) return priority;
  }
  throw new Failure(
    "bad-input",
    `The NSG ${nsg} has no free priority for a rule that opens ports 80 and 443${wall ? `, ahead of its rule ${wall.name}` : ""}.`,
    "move its rules to higher numbers.",
  );
}

function shutsOutEveryone(rule: SecurityRule): boolean {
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
