import * as pulumi from "@pulumi/pulumi";
import { partOf } from "../../azure/ids";
import { builtInRole } from "../../config/azure/roles";
import type { IdentityOutput } from "../../config/outputs";
import type { AzureSolver } from "../../plan/site/issuer";
import { DnsRecords } from "./dns-records";
import type { AzureLookups } from "./lookups";
import { PublicIp } from "./public-ip";
import { assignRole } from "./role-assignment";
import { Grants, type MadeGrant } from "./stack-grants";
import { Subnet } from "./subnet";
import { WorkloadIdentity } from "./workload-identity";

/** What a stack makes in Azure, from the results of the lookups in lookups.ts. */
export class Azure extends pulumi.ComponentResource {
  /** The resources that must exist before a load balancer can be made and reached. */
  readonly network: readonly pulumi.Resource[];
  /** Only with `edge.publicIp`. */
  readonly staticIp: pulumi.Output<string | undefined> | undefined;
  /** Resolves once cert-manager may write to the zone. */
  readonly solver: pulumi.Output<AzureSolver> | undefined;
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
    const ip = lookups.publicIp && new PublicIp(`${name}-ip`, lookups.publicIp, { parent: this });
    this.staticIp = ip?.ipAddress;
    this.network = [ip, this.makeSubnet()].filter((resource) => resource !== undefined);
    this.solver = this.makeSolverIdentity();
    this.registerOutputs();
  }

  /** These identities, and the roles that they are given. */
  accessOf(identities: readonly string[]): pulumi.Resource[] {
    const made = identities.flatMap((identity) => this.workloadIdentities.get(identity) ?? []);
    return [...made, ...this.grants.filter(({ to }) => identities.includes(to)).map(({ resource }) => resource)];
  }

  /** Points the hosts at the edge's addresses. Makes no records without `https.azureDns`. */
  writeRecords(addresses: pulumi.Output<readonly string[]>): readonly pulumi.CustomResource[] {
    const { zone } = this.lookups;
    return zone ? new DnsRecords(`${this.name}-dns`, { ...zone, addresses }, { parent: this }).records : [];
  }

  private makeIdentities(): Map<string, WorkloadIdentity> {
    return new Map(
      [...this.lookups.identities].map(([key, args]) => [
        key,
        new WorkloadIdentity(`${this.name}-identity-${key}`, args, { parent: this }),
      ]),
    );
  }

  private makeSubnet(): Subnet | undefined {
    const { subnet } = this.lookups;
    const destination = pulumi.output(this.staticIp).apply((address) => address ?? "*");
    return subnet && new Subnet(`${this.name}-subnet`, { ...subnet, destination }, { parent: this });
  }

  private makeSolverIdentity(): pulumi.Output<AzureSolver> | undefined {
    const { zone: dns, solverIdentity } = this.lookups;
    if (!dns || !solverIdentity) return undefined;
    const name = `${this.name}-dns-solver`;
    const { principalId, output } = new WorkloadIdentity(name, solverIdentity, { parent: this });
    const role = builtInRole("DNS Zone Contributor");
    const fixIfAssigned = "delete that assignment, and run pulumi up again.";
    const assignment = {
      principalId,
      principalType: "ServicePrincipal",
      scope: dns.zone.id,
      role,
      fixIfAssigned,
    } as const;
    const granted = assignRole(name, assignment, this).output;
    return pulumi.all([output, granted]).apply(([{ clientId }, { scope }]) => ({
      subscriptionID: partOf(scope, "subscriptions"),
      managedIdentity: { clientID: clientId },
    }));
  }
}
