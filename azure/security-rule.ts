/** Chooses the priority of our rule for ports 80 and 443 in a network security group (NSG). */
import { BlockList, isIPv4 } from "node:net";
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
  readonly destinationAddressPrefix?: string;
  readonly destinationAddressPrefixes?: readonly string[];
  readonly destinationPortRange?: string;
  readonly destinationPortRanges?: readonly string[];
}

export const WEB_PORTS = [80, 443];
const FIRST_PRIORITY = 100;
const PREFERRED_PRIORITY = 4000;
const SETTING = "cluster.aks.securityRule";
const PRIVATE_RANGES = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10"];

export interface WantedRule {
  readonly name: string;
  /** The edge's settings, such as `edges.public`. */
  readonly part: string;
  /** Undefined while Azure has not chosen it. */
  readonly address: string | undefined;
}

export interface PlacedRule {
  readonly name: string;
  readonly priority: number;
  readonly exists: boolean;
  /** Names the rules that ours overrides. */
  readonly warning: string | undefined;
}

/** Gives each edge's rule a priority of its own. `mayOverride` says that the user has agreed to override denies. */
export function placeRules(
  nsg: string,
  live: readonly SecurityRule[],
  wanted: readonly WantedRule[],
  mayOverride: boolean,
): PlacedRule[] {
  const rules = [...live];
  return wanted.map(({ name, part, address: given }) => {
    const own = live.find((rule) => sameInAzure(rule.name, name));
    // An address that Azure chose is in our own rule from the first run on.
    const address = given ?? [own?.destinationAddressPrefix ?? ""].find((prefix) => isIPv4(prefix));
    const priority = priorityFor(name, nsg, rules, address);
    const before = own?.priority;
    rules.push({ name, priority, direction: "Inbound", access: "Allow", protocol: "Tcp" });
    const passed = live.filter((rule) => rule.priority > priority && deniesWebTraffic(rule, address));
    const choice = `set ${SETTING} to true to open ports 80 and 443 to the internet all the same, or to false to leave the NSG to its owner.`;
    // Somebody has put a deny ahead of our rule since the last run, and probably meant to close the edge.
    const ahead = passed.filter((rule) => before !== undefined && rule.priority < before);
    if (ahead.length > 0 && !mayOverride) {
      throw new Failure(
        "bad-input",
        `The NSG ${nsg} denies web traffic to ${part} ahead of our rule: ${namesOf(ahead)}.`,
        choice,
      );
    }
    const isNews = passed.length > 0 && !(mayOverride && before === priority);
    const warning = `The rule for ${part} in the NSG ${nsg} has priority ${priority}, and so overrides what these deny: ${namesOf(passed)}.`;
    return {
      name,
      priority,
      exists: before !== undefined,
      warning: isNews ? `${warning}${mayOverride ? "" : `\nFix: ${choice}`}` : undefined,
    };
  });
}

function namesOf(rules: readonly SecurityRule[]): string {
  return rules.map(({ name, priority }) => `${name} (${priority})`).join(", ");
}

/**
 * A free priority for our rule. Azure applies low numbers first, so we take a high one: rules that deny particular
 * senders then still apply. But it must come before any rule that denies everyone.
 */
export function priorityFor(name: string, nsg: string, rules: readonly SecurityRule[], address?: string): number {
  const inbound = rules.filter(({ direction }) => sameInAzure(direction, "Inbound"));
  const [firstDeny] = inbound
    .filter((rule) => deniesWebTraffic(rule, address) && isForEveryone(rule))
    .sort((a, b) => a.priority - b.priority);
  const limit = firstDeny?.priority ?? Infinity;
  const own = inbound.find((rule) => sameInAzure(rule.name, name));
  if (own && own.priority < limit) return own.priority;
  for (let priority = Math.min(PREFERRED_PRIORITY, limit - 1); priority >= FIRST_PRIORITY; priority--) {
    if (!inbound.some((rule) => rule.priority === priority)) return priority;
  }
  throw new Failure(
    "bad-input",
    `The NSG ${nsg} has no free priority for a rule that opens ports 80 and 443${firstDeny ? `, ahead of its rule ${firstDeny.name}` : ""}.`,
    `move its rules to higher numbers, or set ${SETTING} to false and open the ports yourself.`,
  );
}

function isForEveryone(rule: SecurityRule): boolean {
  return [rule.sourceAddressPrefix ?? "", ...(rule.sourceAddressPrefixes ?? [])].some(isAnywhere);
}

function isAnywhere(prefix: string): boolean {
  return /^(\*|internet|0\.0\.0\.0\/0)$/i.test(prefix);
}

function deniesWebTraffic(rule: SecurityRule, address: string | undefined): boolean {
  const ranges = [rule.destinationPortRange ?? "", ...(rule.destinationPortRanges ?? [])];
  const destinations = [rule.destinationAddressPrefix ?? "", ...(rule.destinationAddressPrefixes ?? [])];
  return (
    sameInAzure(rule.direction, "Inbound") &&
    sameInAzure(rule.access, "Deny") &&
    /^(\*|tcp)$/i.test(rule.protocol) &&
    ranges.some(holdsWebPort) &&
    destinations.some((prefix) => mayHold(prefix, address))
  );
}

/** Whether a rule's destination covers a public address. One that is not known yet may be in any public range. */
function mayHold(prefix: string, address: string | undefined): boolean {
  if (isAnywhere(prefix) || /^AzureCloud/i.test(prefix)) return true;
  const [network = ""] = prefix.split("/");
  if (!isIPv4(network)) return false;
  return address ? isIn(prefix, address) : !PRIVATE_RANGES.some((range) => isIn(range, network));
}

function isIn(prefix: string, address: string): boolean {
  const [network = "", bits = "32"] = prefix.split("/");
  const range = new BlockList();
  range.addSubnet(network, Number(bits));
  return range.check(address);
}

function holdsWebPort(range: string): boolean {
  const [low = 0, high = low] = range.split("-").map(Number);
  return range === "*" || WEB_PORTS.some((port) => low <= port && port <= high);
}
