/** What the sites need of Azure DNS: their records, and an identity with which cert-manager answers DNS-01 challenges. */
import * as pulumi from "@pulumi/pulumi";
import { certManager } from "../../addons/cert-manager";
import { partOf } from "../../azure/ids";
import { builtInRole } from "../../config/azure/roles";
import { solvesInZone } from "../../config/azure/rules";
import { lowerCase, NOT_KNOWN_YET } from "../../config/azure/values";
import { sitesIn } from "../../config/entries";
import type { Settings } from "../../config/settings";
import { DEFAULT } from "../../edges/names";
import { allOrRefuse } from "../../errors/failure";
import type { Owner } from "../../kube/marks";
import type { KubeObject } from "../../kube/object";
import { type AzureSolver, azureZonesOf, withAzureSolver } from "../../plan/site/issuer";
import type { LookupContext } from "./aks";
import { DnsRecords, lookUpZone, type ResolvedZone } from "./dns-records";
import { assignRole } from "./role-assignment";
import { lookUpIdentity, WorkloadIdentity, type WorkloadIdentityArgs } from "./workload-identity";

/** A site that has `azureDns`. */
export interface ResolvedSiteDns {
  readonly site: string;
  readonly zoneName: string;
  readonly zone: ResolvedZone;
  /** Only for the first site that solves DNS-01 in this zone. `suffix` tells the zones' names in the state apart. */
  readonly solver?: { readonly suffix: string; readonly identity: WorkloadIdentityArgs };
}

export function lookUpDns(context: LookupContext, settings: Settings, owner: Owner): Promise<ResolvedSiteDns[]> {
  const { aks, deferred } = context;
  const solved = new Set<string>();
  const lookups = sitesIn(settings).map(async ({ name, part, settings: site }): Promise<ResolvedSiteDns[]> => {
    const { azureDns, hosts } = site;
    if (!azureDns) return [];
    const [setting, zoneName] = [`${part}.azureDns`, azureDns.zone];
    const solves = solvesInZone(site, settings.https) && (zoneName === NOT_KNOWN_YET || !solved.has(zoneName));
    if (solves) solved.add(zoneName);
    const found = { site: name, zoneName, zone: await lookUpZone(context, setting, azureDns, hosts, owner) };
    if (!solves || !aks) return [found];
    // Named after the zone, it outlasts any one site. But a first preview does not know an Output's value.
    const suffix = name === DEFAULT ? "" : `.${deferred.isOutput(`${setting}.zone`) ? part : zoneName}`;
    const account = { ...azureDns, serviceAccount: `${certManager.namespace}/cert-manager` };
    // No name under `identities` can have a dot, so these cannot collide.
    const identity = await lookUpIdentity(context, aks, `dns.solver${suffix}`, setting, account, settings.tags);
    return [{ ...found, solver: { suffix, identity } }];
  });
  return allOrRefuse(lookups).then((all) => all.flat());
}

export class AzureDns {
  /** By zone. Each resolves once cert-manager has its role there. */
  private readonly solvers: ReadonlyMap<string, pulumi.Output<AzureSolver>>;
  /** One parent for all records, so that a host keeps its record when it moves to another site. */
  private readonly records: DnsRecords | undefined;

  /** `name` is that of `parent`. */
  constructor(
    name: string,
    private readonly sites: readonly ResolvedSiteDns[],
    parent: pulumi.Resource,
  ) {
    this.solvers = new Map(
      sites.flatMap(({ zoneName, zone, solver }): [string, pulumi.Output<AzureSolver>][] =>
        solver ? [[zoneName, makeSolver(`${name}-dns-solver${solver.suffix}`, solver.identity, zone, parent)]] : [],
      ),
    );
    this.records = sites.length > 0 ? new DnsRecords(`${name}-dns`, { parent }) : undefined;
  }

  /** Points a site's hosts at these addresses. Makes no records for a site without `azureDns`. */
  writeRecords(site: string, addresses: pulumi.Output<readonly string[]>): readonly pulumi.CustomResource[] {
    const zone = this.sites.find((one) => one.site === site)?.zone;
    return (zone && this.records?.add(zone, addresses)) ?? [];
  }

  /** An issuer with the identities of its zones filled in. Undefined for an object that needs none. */
  issuerBody(issuer: KubeObject): pulumi.Output<KubeObject> | undefined {
    const zones = azureZonesOf(issuer);
    const solvers = [...this.solvers].filter(([zone]) => zones.includes(zone));
    if (solvers.length === 0) return undefined;
    return pulumi
      .output(Object.fromEntries(solvers))
      .apply((known) =>
        Object.entries(known).reduce((body, [zone, solver]) => withAzureSolver(body, solver, zone), issuer),
      );
  }
}

function makeSolver(
  name: string,
  identity: WorkloadIdentityArgs,
  { zone }: ResolvedZone,
  parent: pulumi.Resource,
): pulumi.Output<AzureSolver> {
  const { principalId, output } = new WorkloadIdentity(name, identity, { parent });
  const assignment = {
    principalId,
    principalType: "ServicePrincipal",
    scope: zone.id,
    role: builtInRole("DNS Zone Contributor"),
    fixIfAssigned: "delete that assignment, and run pulumi up again.",
  } as const;
  const granted = assignRole(name, assignment, parent).output;
  return pulumi.all([output, granted]).apply(([{ clientId }, { scope }]) => ({
    subscriptionID: lowerCase(partOf(scope, "subscriptions")),
    managedIdentity: { clientID: clientId },
  }));
}
