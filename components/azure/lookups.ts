/** Azure's part of the preflight: every lookup, made before anything is registered. It only reads, so it also runs in preview. */
import type * as pulumi from "@pulumi/pulumi";
import { certManager } from "../../addons/cert-manager";
import { regionOf } from "../../azure/aks-facts";
import { type GrantName, grantNames } from "../../azure/grant-names";
import { solvesInAzure, usesAzure } from "../../config/azure/rules";
import { ANNOTATIONS } from "../../config/azure/service-annotations";
import { parseSettings, type Settings } from "../../config/settings";
import { allOrRefuse } from "../../errors/failure";
import type { Fields } from "../../kube/fields";
import type { Owner } from "../../kube/marks";
import type { Found } from "../known";
import { Aks, type Surveyor } from "./aks";
import { Arm } from "./arm";
import { type SurveyedZone, surveyZone } from "./dns-records";
import { Given } from "./given";
import { type PublicIpArgs, surveyPublicIp } from "./public-ip";
import { type SurveyedGrant, surveyGrants } from "./stack-grants";
import { type SurveyedSubnet, surveySubnet } from "./subnet";
import { surveyIdentity, type WorkloadIdentityArgs } from "./workload-identity";

export interface Survey {
  readonly arm: Arm;
  /** With `cluster.aks`. */
  readonly kubeconfig?: Found<string>;
  readonly identities: ReadonlyMap<string, WorkloadIdentityArgs>;
  readonly grants: readonly SurveyedGrant[];
  readonly subnet?: SurveyedSubnet;
  readonly publicIp?: PublicIpArgs;
  readonly zone?: SurveyedZone;
  /** cert-manager's, where it solves DNS-01 in that zone. */
  readonly solverIdentity?: WorkloadIdentityArgs;
}

/** Checks the settings, and then what they name in Azure. Settings that name nothing there cause no call. */
export async function surveySettings(
  name: string,
  config: Fields,
  owner: Owner,
  opts: pulumi.ComponentResourceOptions = {},
): Promise<{ settings: Settings; survey?: Survey }> {
  const given = new Given(config);
  // What is plain is judged at once, and what an Output holds before the first call.
  const outline = parseSettings(given.plain());
  if (!usesAzure(outline)) return { settings: outline };
  const names = grantNames(outline.grants);
  await given.settle();
  const { cluster } = parseSettings(given.plain());

  const arm = new Arm(name, opts);
  const aks = cluster.aks && new Aks(arm, given, cluster.aks);
  // First and alone: were the login or the cluster at fault, every other lookup would only say so again.
  await arm.subscription(undefined);
  const region = await aks?.lookUp([], regionOf);
  const settings = parseSettings(given.plain(), region?.known?.value);
  return { settings, survey: await surveyAll({ arm, given, aks }, settings, names, owner) };
}

async function surveyAll(
  surveyor: Surveyor,
  settings: Settings,
  names: readonly GrantName[],
  owner: Owner,
): Promise<Survey> {
  const { arm, aks } = surveyor;
  const { edge, https } = settings;
  const { subnetId } = aks?.settings ?? {};
  const facesInternet = (edge ?? https) !== undefined && edge?.serviceAnnotations[ANNOTATIONS.internal] !== "true";

  const kubeconfig = aks?.kubeconfig();
  const identities = aks ? surveyIdentities(surveyor, aks, settings) : new Map<string, WorkloadIdentityArgs>();
  const grants = surveyGrants(surveyor, settings.grants, names);
  const subnet = aks && subnetId ? surveySubnet(surveyor, aks, subnetId, facesInternet) : undefined;
  const publicIp = aks && edge?.publicIp && surveyPublicIp(arm, aks, edge.publicIp, edge.dnsLabel);
  const zone = https?.azureDns && surveyZone(surveyor, https.azureDns, https.hosts, owner);
  const solverIdentity =
    aks && https?.azureDns && solvesInAzure(https)
      ? // The dot keeps it apart from any name under `identities`.
        surveyIdentity(surveyor, aks, "dns.solver", "https.azureDns", {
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

async function surveyIdentities(
  surveyor: Surveyor,
  aks: Aks,
  { identities }: Settings,
): Promise<Map<string, WorkloadIdentityArgs>> {
  const surveyed = Object.entries(identities).map(
    async ([name, identity]): Promise<[string, WorkloadIdentityArgs]> => [
      name,
      await surveyIdentity(surveyor, aks, name, `identities.${name}`, identity),
    ],
  );
  return new Map(await allOrRefuse(surveyed));
}
