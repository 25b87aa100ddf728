import { isIPv4 } from "node:net";
import * as pulumi from "@pulumi/pulumi";
import { type AzureDnsSettings, nameInZone } from "../../config/azure/sections";
import { NOT_KNOWN_YET } from "../../config/azure/values";
import { allOrRefuse, Failure } from "../../errors/failure";
import type { Owner } from "../../kube/marks";
import { plainError } from "../messages";
import type { LookupContext } from "./aks";
import type { Arm } from "./arm";
import { sdk } from "./sdk";

const SETTING = "https.azureDns.resourceGroup";
const OWNER_KEY = "cluster_addons_owner";
/** Short, so that a new address takes effect within one run's wait. */
const TTL_SECONDS = 60;

export interface ResolvedZone {
  readonly zone: pulumi.Output<{ readonly id: string; readonly name: string; readonly resourceGroup: string }>;
  /** The hosts that are in the zone. Records for other hosts are left to the user. */
  readonly hosts: readonly string[];
  readonly owner: string;
  readonly provider?: pulumi.ProviderResource;
}

export async function lookUpZone(
  { arm, deferred }: LookupContext,
  settings: AzureDnsSettings,
  allHosts: readonly string[],
  { project, stack }: Owner,
): Promise<ResolvedZone> {
  const { zone: name, resourceGroup, subscriptionId } = settings;
  const hosts = allHosts.filter((host) => name === NOT_KNOWN_YET || nameInZone(host, name) !== undefined);
  const owner = `${project}/${stack}`;
  const zone = await deferred.lookUp(["https.azureDns"], async () => {
    const { id } = await arm.get(
      { what: `DNS zone ${name}`, resourceGroup, subscriptionId, setting: SETTING },
      (options) => sdk("dns").getZone({ zoneName: name, resourceGroupName: resourceGroup }, options),
    );
    await allOrRefuse(
      hosts.flatMap((host) => ["A", "CNAME"].map((type) => requireFree(arm, settings, host, type, owner))),
    );
    return { id, name, resourceGroup };
  });
  return { zone: zone.output, hosts, owner, provider: (await arm.subscription(subscriptionId)).provider };
}

/** Refuses a record that is not this stack's. The provider would too, but only after everything else is installed. */
async function requireFree(
  arm: Arm,
  settings: AzureDnsSettings,
  host: string,
  recordType: string,
  owner: string,
): Promise<void> {
  const { zone: zoneName, resourceGroup, subscriptionId } = settings;
  const relativeRecordSetName = nameInZone(host, zoneName) ?? host;
  const record = await arm.find(
    { what: `the ${recordType} record of ${host}`, resourceGroup, subscriptionId, setting: SETTING },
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
    "delete that record, or remove https.azureDns and point it at the edge yourself.",
  );
}

export interface DnsRecordsArgs extends ResolvedZone {
  readonly addresses: pulumi.Output<readonly string[]>;
}

/** An A record for each host. */
export class DnsRecords extends pulumi.ComponentResource {
  readonly records: readonly pulumi.CustomResource[];

  constructor(name: string, args: DnsRecordsArgs, opts?: pulumi.ComponentResourceOptions) {
    super("cluster-addons:azure:DnsRecords", name, {}, opts);
    const { zone, hosts, owner, provider } = args;
    const aRecords = args.addresses.apply(aRecordsFor);
    this.records = hosts.map(
      (host) =>
        new (sdk("dns").RecordSet)(
          `${name}/${host}`,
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
          { parent: this, provider },
        ),
    );
    this.registerOutputs();
  }
}

function aRecordsFor(addresses: readonly string[]): { ipv4Address: string }[] {
  const records = addresses.filter((address) => isIPv4(address)).map((ipv4Address) => ({ ipv4Address }));
  if (records.length > 0) return records;
  throw plainError(
    new Failure(
      "bad-input",
      `https.azureDns writes A records, and the edge has no IPv4 address, only ${addresses.join(", ")}.`,
      "remove https.azureDns, and create the records yourself.",
    ),
  );
}
