import * as pulumi from "@pulumi/pulumi";
import type { IdentityOutput } from "../../config/outputs";
import { AzureDns } from "./dns";
import type { AzureLookups } from "./lookups";
import { AzureNetwork } from "./network";
import { Grants, type MadeGrant } from "./stack-grants";
import { WorkloadIdentity } from "./workload-identity";

/** What a stack makes in Azure, from the results of the lookups in lookups.ts. */
export class Azure extends pulumi.ComponentResource {
  readonly network: AzureNetwork;
  readonly dns: AzureDns;
  readonly identities: Readonly<Record<string, pulumi.Output<IdentityOutput>>>;
  readonly grants: readonly MadeGrant[];

  private readonly workloadIdentities: ReadonlyMap<string, WorkloadIdentity>;

  constructor(
    private readonly name: string,
    private readonly lookups: AzureLookups,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("cluster-addons:azure:Azure", name, {}, opts);
    const identities = this.makeIdentities();
    this.workloadIdentities = identities;
    this.identities = Object.fromEntries([...identities].map(([key, { output }]) => [key, output]));
    const { arm, grants } = lookups;
    this.grants =
      grants.length > 0 ? new Grants(`${name}-grants`, { arm, grants, identities }, { parent: this }).made : [];
    this.network = new AzureNetwork(name, lookups.network, this);
    this.dns = new AzureDns(name, lookups.dns, this);
    this.registerOutputs();
  }

  /** These identities, and the roles that they are given. */
  accessOf(identities: readonly string[]): pulumi.Resource[] {
    const made = identities.flatMap((identity) => this.workloadIdentities.get(identity) ?? []);
    return [...made, ...this.grants.filter(({ to }) => identities.includes(to)).map(({ resource }) => resource)];
  }

  private makeIdentities(): Map<string, WorkloadIdentity> {
    return new Map(
      [...this.lookups.identities].map(([key, args]) => [
        key,
        new WorkloadIdentity(`${this.name}-identity-${key}`, args, { parent: this }),
      ]),
    );
  }
}
