import { isIPv4 } from "node:net";
import * as pulumi from "@pulumi/pulumi";
import { type AzureDnsSettings, nameInZone } from "../../config/azure/sections";
import { NOT_KNOWN_YET } from "../../config/azure/values";
import { allOrRefuse, Failure } from "../../errors/failure";
import type { Owner } from "../../kube/marks";
import { plainError } from "../messages";
import type { LookupContext } from "./aks";
import type { Arm, Subscription } from "./arm";
import { inSubscription } from "./resource-options";
import { sdk } from "./sdk";

const OWNER_KEY = "cluster_addons_owner";
/** Short, so that a new address takes effect within one run's wait. */
const TTL_SECONDS = 60;

export interface ResolvedZone {
  readonly zone: pulumi.Output<{ readonly id: string; readonly name: string; readonly resourceGroup: string }>;
  /** The hosts that are in the zone. Records for other hosts are left to the user. */
  readonly hosts: readonly string[];
  readonly owner: string;
  /** Such as `sites.shop.azureDns`. */
  readonly path: string;
  readonly subscription: Subscription;
}

export async function lookUpZone(
  { arm, deferred }: LookupContext,
  path: string,
  settings: AzureDnsSettings,
  allHosts: readonly string[],
  { project, stack }: Owner,
): Promise<ResolvedZone> {
  const { zone: name, resourceGroup, subscriptionId } = settings;
  const hosts = allHosts.filter((host) => name === NOT_KNOWN_YET || nameInZone(host, name) !== undefined);
  const owner = `${project}/${stack}`;
  const zone = await deferred.lookUp([path], async () => {
    const { id } = await arm.get(
      { what: `DNS zone ${name}`, resourceGroup, subscriptionId, setting: `${path}.resourceGroup` },
      (options) => sdk("dns").getZone({ zoneName: name, resourceGroupName: resourceGroup }, options),
    );
    await allOrRefuse(
      hosts.flatMap((host) => ["A", "CNAME"].map((type) => requireFree(arm, path, settings, host, type, owner))),
    );
    return { id, name, resourceGroup };
  });
  return { zone: zone.output, hosts, owner, path, subscription: await arm.subscription(subscriptionId) };
}

/** Refuses a record that is not this stack's. The provider would too, but only after everything else is installed. */
async function requireFree(
  arm: Arm,
  path: string,
  settings: AzureDnsSettings,
  host: string,
  recordType: string,
  owner: string,
): Promise<void> {
  const { zone: zoneName, resourceGroup, subscriptionId } = settings;
  const relativeRecordSetName = nameInZone(host, zoneName) ?? host;
  const record = await arm.find(
    { what: `the ${recordType} record of ${host}`, resourceGroup, subscriptionId, setting: `${path}.resourceGroup` },
    (options) =>
      sdk("dns").getRecordSet(
        { zoneName, resourceGroupName: resourceGroup, recordType, relativeRecordSetName },
        options,
      ),
  );
  const holder = record?.metadata?.[OWNER_KEY];
  if (!record || holder === owner) return;
  throw new Failure(
    "bad-input",
    `The zone ${zoneName} already has a record ${host} of type ${recordType}, ${holder ? `from the stack ${holder}` : "which this stack did not write"}.`,
    `remove ${path}, and point the record at the edge yourself. Or delete that record, which ends its traffic until pulumi up has written the new one.`,
  );
}

export class DnsRecords extends pulumi.ComponentResource {
  constructor(
    private readonly name: string,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("cluster-addons:azure:DnsRecords", name, {}, opts);
    this.registerOutputs();
  }

  /** Makes an A record for each host. */
  add(resolved: ResolvedZone, addresses: pulumi.Output<readonly string[]>): pulumi.CustomResource[] {
    const { zone, hosts, owner, path, subscription } = resolved;
    const aRecords = addresses.apply((all) => aRecordsFor(path, all));
    return hosts.map(
      (host) =>
        new (sdk("dns").RecordSet)(
          `${this.name}/${host}`,
          {
            resourceGroupName: zone.resourceGroup,
            zoneName: zone.name,
            relativeRecordSetName: zone.name.apply((zoneName) => nameInZone(host, zoneName) ?? host),
            // A constant. A type derived from the address would be unknown whenever the edge's check runs again,
            // and Pulumi would then replace the record, deleting it first.
            recordType: "A",
            ttl: TTL_SECONDS,
            aRecords,
            metadata: { [OWNER_KEY]: owner },
          },
          { parent: this, ...inSubscription(subscription) },
        ),
    );
  }
}

function aRecordsFor(path: string, addresses: readonly string[]): { ipv4Address: string }[] {
  const records = addresses.filter((address) => isIPv4(address)).map((ipv4Address) => ({ ipv4Address }));
  // A run that leaves the edge out, as `--target` may, has no addresses and leaves the records out too.
  if (records.length > 0 || addresses.length === 0) return records;
  throw plainError(
    new Failure(
      "bad-input",
      `${path} writes A records, and the edge has no IPv4 address, only ${addresses.join(", ")}.`,
      `remove ${path}, and create the records yourself.`,
    ),
  );
}
