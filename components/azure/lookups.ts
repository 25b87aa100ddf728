/**
 * Azure's part of the preflight: every lookup, made before anything is registered. It only reads, so it also runs in
 * preview.
 */

import type * as pulumi from "@pulumi/pulumi";
import { certManager } from "../../addons/cert-manager";
import { regionOf } from "../../azure/aks-cluster";
import { type GrantName, grantNames } from "../../azure/grant-names";
import { solvesInAzure, usesAzure } from "../../config/azure/rules";
import { ANNOTATIONS } from "../../config/azure/service-annotations";
import { edgesIn } from "../../config/entries";
import { parseSettings, type Settings } from "../../config/settings";
import { allOrRefuse } from "../../errors/failure";
import type { Fields } from "../../kube/fields";
import type { Owner } from "../../kube/marks";
import type { LookupResult } from "../known";
import { Aks, type LookupContext } from "./aks";
import { Arm } from "./arm";
import { DeferredSettings } from "./deferred-settings";
import { lookUpZone, type ResolvedZone } from "./dns-records";
import { lookUpPublicIp, type PublicIpArgs } from "./public-ip";
import { lookUpGrants, type ResolvedGrant } from "./stack-grants";
import { lookUpSubnet, type ResolvedSubnet } from "./subnet";
import { lookUpIdentity, type WorkloadIdentityArgs } from "./workload-identity";

/** What the lookups found in Azure. */
export interface AzureLookups {
  readonly arm: Arm;
  /** With `cluster.aks`. */
  readonly kubeconfig?: LookupResult<string>;
  readonly identities: ReadonlyMap<string, WorkloadIdentityArgs>;
  readonly grants: readonly ResolvedGrant[];
  readonly subnet?: ResolvedSubnet;
  readonly publicIp?: PublicIpArgs;
  readonly zone?: ResolvedZone;
  /** cert-manager's identity, if it solves DNS-01 challenges in that zone. */
  readonly solverIdentity?: WorkloadIdentityArgs;
}

/** Checks the settings, and then what they name in Azure. Settings that name nothing there cause no call. */
export async function resolveSettings(
  name: string,
  config: Fields,
  owner: Owner,
  opts: pulumi.ComponentResourceOptions = {},
): Promise<{ settings: Settings; lookups?: AzureLookups }> {
  const deferred = new DeferredSettings(config);
  // Plain values are checked at once. The values of Outputs are checked when they resolve, before any call to Azure.
  const plainSettings = parseSettings(deferred.plain());
  if (!usesAzure(plainSettings)) return { settings: plainSettings };
  const names = grantNames(plainSettings.grants);
  await deferred.resolve();
  const { cluster } = parseSettings(deferred.plain());

  const arm = new Arm(name, opts);
  const aks = cluster.aks && new Aks(arm, deferred, cluster.aks);
  // The login and the cluster are checked first: if either is wrong, every other lookup would repeat the same error.
  await arm.subscription(undefined);
  const region = await aks?.lookUp([], regionOf);
  const settings = parseSettings((await aks?.withPolicies(deferred.plain())) ?? deferred.plain(), region?.known?.value);
  await aks?.requireUnlockedGroups(settings);
  return { settings, lookups: await lookUpAll({ arm, deferred, aks }, settings, names, owner) };
}

async function lookUpAll(
  context: LookupContext,
  settings: Settings,
  names: readonly GrantName[],
  owner: Owner,
): Promise<AzureLookups> {
  const { arm, aks } = context;
  const { edge, https } = settings;
  const { subnetId } = aks?.settings ?? {};
  const facesInternet = edgesIn(settings).some(
    (one) => one.settings?.serviceAnnotations[ANNOTATIONS.internal] !== "true",
  );

  const kubeconfig = aks?.kubeconfig();
  const identities = aks ? lookUpIdentities(context, aks, settings) : new Map<string, WorkloadIdentityArgs>();
  const grants = lookUpGrants(context, settings.grants, names);
  const subnet = aks && subnetId ? lookUpSubnet(context, aks, subnetId, facesInternet) : undefined;
  const publicIp = aks && edge?.publicIp && lookUpPublicIp(arm, aks, edge.publicIp, edge.dnsLabel);
  const zone = https?.azureDns && lookUpZone(context, https.azureDns, https.hosts, owner);
  const solverIdentity =
    aks && https?.azureDns && solvesInAzure(https)
      ? // No name under `identities` can have a dot, so this one cannot collide.
        lookUpIdentity(context, aks, "dns.solver", "https.azureDns", {
          ...https.azureDns,
          serviceAccount: `${certManager.namespace}/cert-manager`,
        })
      : undefined;

  await allOrRefuse([kubeconfig, identities, grants, subnet, publicIp, zone, solverIdentity].map(async (work) => work));
  return {
    arm,
    kubeconfig: await kubeconfig,
    identities: await identities,
    grants: await grants,
    subnet: await subnet,
    publicIp: await publicIp,
    zone: await zone,
    solverIdentity: await solverIdentity,
  };
}

async function lookUpIdentities(
  context: LookupContext,
  aks: Aks,
  { identities }: Settings,
): Promise<Map<string, WorkloadIdentityArgs>> {
  const lookups = Object.entries(identities).map(
    async ([name, identity]): Promise<[string, WorkloadIdentityArgs]> => [
      name,
      await lookUpIdentity(context, aks, name, `identities.${name}`, identity),
    ],
  );
  return new Map(await allOrRefuse(lookups));
}
