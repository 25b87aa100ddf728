/**
 * Azure's part of the preflight: every lookup, made before anything is registered. It only reads, so it also runs in
 * preview.
 */

import type * as pulumi from "@pulumi/pulumi";
import { regionOf } from "../../azure/aks-cluster";
import { type GrantName, grantNames } from "../../azure/grant-names";
import { usesAzure } from "../../config/azure/rules";
import { parseSettings, type Settings } from "../../config/settings";
import { allOrRefuse } from "../../errors/failure";
import type { Fields } from "../../kube/fields";
import type { Owner } from "../../kube/marks";
import type { LookupResult } from "../known";
import { Aks, type LookupContext } from "./aks";
import { Arm } from "./arm";
import { DeferredSettings } from "./deferred-settings";
import { lookUpDns, type ResolvedSiteDns } from "./dns";
import { lookUpNetwork, type ResolvedNetwork } from "./network";
import { lookUpGrants, type ResolvedGrant } from "./stack-grants";
import { lookUpIdentity, type WorkloadIdentityArgs } from "./workload-identity";

/** What the lookups found in Azure. */
export interface AzureLookups {
  readonly arm: Arm;
  /** With `cluster.aks`. */
  readonly kubeconfig?: LookupResult<string>;
  readonly identities: ReadonlyMap<string, WorkloadIdentityArgs>;
  readonly grants: readonly ResolvedGrant[];
  /** With `cluster.aks`. */
  readonly network?: ResolvedNetwork;
  readonly dns: readonly ResolvedSiteDns[];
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
  const kubeconfig = aks?.kubeconfig();
  const identities = lookUpIdentities(context, settings);
  const grants = lookUpGrants(context, settings.grants, names, identities);
  const network = aks && lookUpNetwork(context, aks, settings);
  const dns = lookUpDns(context, settings, owner);

  await allOrRefuse([kubeconfig, identities, grants, network, dns].map(async (work) => work));
  return {
    arm,
    kubeconfig: await kubeconfig,
    identities: await identities,
    grants: await grants,
    network: await network,
    dns: await dns,
  };
}

async function lookUpIdentities(
  context: LookupContext,
  { identities, tags }: Settings,
): Promise<Map<string, WorkloadIdentityArgs>> {
  const { aks } = context;
  if (!aks) return new Map();
  const lookups = Object.entries(identities).map(
    async ([name, identity]): Promise<[string, WorkloadIdentityArgs]> => [
      name,
      await lookUpIdentity(context, aks, name, `identities.${name}`, identity, tags),
    ],
  );
  return new Map(await allOrRefuse(lookups));
}
