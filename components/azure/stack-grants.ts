/** The `grants` setting. */
import * as pulumi from "@pulumi/pulumi";
import { kubeletPrincipalOf } from "../../azure/aks-facts";
import type { GrantName } from "../../azure/grant-names";
import { type GrantSettings, KUBELET } from "../../config/azure/grants";
import { GUID, lowerCase } from "../../config/azure/values";
import type { GrantOutput } from "../../config/outputs";
import { allOrRefuse, Failure } from "../../errors/failure";
import type { Found } from "../known";
import { withPlainErrors } from "../messages";
import type { Surveyor } from "./aks";
import type { Arm } from "./arm";
import { checkImport, scopeOf } from "./grant-scope";
import { ADOPT_WITH_IMPORT_ID, assignRole } from "./role-assignment";
import type { WorkloadIdentity } from "./workload-identity";

export interface SurveyedGrant extends GrantName {
  /** Leads to the grant in messages. */
  readonly prefix: string;
  readonly settings: GrantSettings;
  readonly scope: Found<string>;
  /** Absent for one of this stack's identities. */
  readonly principal?: Found<string>;
  readonly importId?: string;
}

/** Every grant is looked up, a twin too, so that no wrong group goes unnoticed. Then each is kept once. */
export async function surveyGrants(
  surveyor: Surveyor,
  grants: readonly GrantSettings[],
  names: readonly GrantName[],
): Promise<SurveyedGrant[]> {
  const surveyed = await allOrRefuse(
    grants.map((grant, index) => surveyGrant(surveyor, grant, index, names[index] ?? { name: "" })),
  );
  const distinct = new Map<string, SurveyedGrant>();
  for (const grant of surveyed) {
    const { name, settings, scope, principal } = grant;
    const to = principal ? (principal.known?.value ?? name) : settings.to;
    const key = lowerCase([scope.known?.value ?? name, to, settings.role.id].join("\n"));
    const first = distinct.get(key) ?? grant;
    distinct.set(key, { ...first, importId: first.importId ?? grant.importId });
  }
  return [...distinct.values()];
}

async function surveyGrant(
  surveyor: Surveyor,
  settings: GrantSettings,
  index: number,
  name: GrantName,
): Promise<SurveyedGrant> {
  const { arm, given } = surveyor;
  const prefix = `grants[${index}].`;
  const paths = settings.resource.keys.map((key) => `grants.${index}.${key}`);
  const scope = await given.lookUp(paths, () => scopeOf(arm, settings, prefix));
  const principal = await principalOf(surveyor, settings.to, `grants.${index}.to`);
  const wanted = { principalId: principal?.known?.value, roleId: settings.role.id };
  const importId =
    settings.importId && scope.known
      ? await checkImport(arm, { ...wanted, importId: settings.importId, scope: scope.known.value }, prefix)
      : settings.importId;
  return { ...name, prefix, settings, scope, principal, importId };
}

async function principalOf({ given, aks }: Surveyor, to: string, path: string): Promise<Found<string> | undefined> {
  if (to === KUBELET && aks) return aks.lookUp([path], kubeletPrincipalOf);
  return GUID.test(to) ? given.lookUp([path], async () => to) : undefined;
}

export interface GrantsArgs {
  readonly arm: Arm;
  readonly grants: readonly SurveyedGrant[];
  readonly identities: ReadonlyMap<string, WorkloadIdentity>;
}

export class Grants extends pulumi.ComponentResource {
  /** Each resolves once its assignment exists. */
  readonly outputs: readonly pulumi.Output<GrantOutput>[];

  constructor(name: string, args: GrantsArgs, opts?: pulumi.ComponentResourceOptions) {
    super("cluster-addons:azure:Grants", name, {}, opts);
    this.outputs = args.grants.map((grant) => {
      const { role, principalType } = grant.settings;
      const principalId = grant.principal?.output ?? identityPrincipal(args, grant);
      const assignment = { principalId, principalType, scope: grant.scope.output, role, importId: grant.importId };
      const formerly = grant.formerly && `${name}/${grant.formerly}`;
      return assignRole(`${name}/${grant.name}`, { ...assignment, formerly, ifHeld: ADOPT_WITH_IMPORT_ID }, this)
        .output;
    });
    this.registerOutputs();
  }
}

/** An identity's principal is known only now, so an import is checked against it here. */
function identityPrincipal({ arm, identities }: GrantsArgs, grant: SurveyedGrant): pulumi.Output<string> {
  const { settings, importId, prefix } = grant;
  const identity = identities.get(settings.to);
  if (!identity) throw new Failure("bad-input", `${prefix}to names no identity.`);
  if (!importId) return identity.principalId;
  return pulumi.all([identity.principalId, grant.scope.output]).apply(async ([principalId, scope]) => {
    await withPlainErrors(() => checkImport(arm, { importId, scope, principalId, roleId: settings.role.id }, prefix));
    return principalId;
  });
}
