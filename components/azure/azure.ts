import * as pulumi from "@pulumi/pulumi";
import { partOf } from "../../azure/ids";
import { builtInRole } from "../../config/azure/roles";
import type { GrantOutput, IdentityOutput } from "../../config/outputs";
import type { AzureSolver } from "../../plan/site/issuer";
import { DnsRecords } from "./dns-records";
import type { Survey } from "./lookups";
import { PublicIp } from "./public-ip";
import { assignRole } from "./role-assignment";
import { Grants } from "./stack-grants";
import { Subnet } from "./subnet";
import { WorkloadIdentity } from "./workload-identity";

/** What a stack makes in Azure, from what the survey has found there. */
export class Azure extends pulumi.ComponentResource {
  /** Done once a load balancer can be made and reached. */
  readonly network: readonly pulumi.Resource[];
  /** With `edge.publicIp`. */
  readonly staticIp: pulumi.Output<string | undefined> | undefined;
  /** Resolves once cert-manager may write to the zone. */
  readonly solver: pulumi.Output<AzureSolver> | undefined;
  readonly identities: Readonly<Record<string, pulumi.Output<IdentityOutput>>>;
  readonly grants: readonly pulumi.Output<GrantOutput>[];

  constructor(
    private readonly name: string,
    private readonly survey: Survey,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("cluster-addons:azure:Azure", name, {}, opts);
    const identities = this.makeIdentities();
    this.identities = Object.fromEntries([...identities].map(([key, { output }]) => [key, output]));
    const { arm, grants } = survey;
    this.grants =
      grants.length > 0 ? new Grants(`${name}-grants`, { arm, grants, identities }, { parent: this }).outputs : [];
    const ip = survey.publicIp && new PublicIp(`${name}-ip`, survey.publicIp, { parent: this });
    this.staticIp = ip?.ipAddress;
    this.network = [ip, this.openSubnet()].filter((resource) => resource !== undefined);
    this.solver = this.admitSolver();
    this.registerOutputs();
  }

  /** None without `https.azureDns`. */
  writeRecords(addresses: pulumi.Output<readonly string[]>): readonly pulumi.CustomResource[] {
    const { zone } = this.survey;
    return zone ? new DnsRecords(`${this.name}-dns`, { ...zone, addresses }, { parent: this }).records : [];
  }

  private makeIdentities(): Map<string, WorkloadIdentity> {
    return new Map(
      [...this.survey.identities].map(([key, args]) => [
        key,
        new WorkloadIdentity(`${this.name}-identity-${key}`, args, { parent: this }),
      ]),
    );
  }

  private openSubnet(): Subnet | undefined {
    const { subnet } = this.survey;
    const destination = pulumi.output(this.staticIp).apply((address) => address ?? "*");
    return subnet && new Subnet(`${this.name}-subnet`, { ...subnet, destination }, { parent: this });
  }

  private admitSolver(): pulumi.Output<AzureSolver> | undefined {
    const { zone: surveyed, solverIdentity } = this.survey;
    if (!surveyed || !solverIdentity) return undefined;
    const name = `${this.name}-dns-solver`;
    const { principalId, output } = new WorkloadIdentity(name, solverIdentity, { parent: this });
    const role = builtInRole("DNS Zone Contributor");
    const ifHeld = "delete that assignment, and run pulumi up again.";
    const assignment = {
      principalId,
      principalType: "ServicePrincipal",
      scope: surveyed.zone.id,
      role,
      ifHeld,
    } as const;
    const granted = assignRole(name, assignment, this).output;
    return pulumi.all([output, granted]).apply(([{ clientId }, { scope }]) => ({
      subscriptionID: partOf(scope, "subscriptions"),
      managedIdentity: { clientID: clientId },
    }));
  }
}
