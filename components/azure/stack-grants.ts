/** The `grants` setting. */
import * as pulumi from "@pulumi/pulumi";
import { kubeletPrincipalOf } from "../../azure/aks-cluster";
import type { GrantName } from "../../azure/grant-names";
import { type GrantSettings, KUBELET } from "../../config/azure/grants";
import { GUID, lowerCase } from "../../config/azure/values";
import type { GrantOutput } from "../../config/outputs";
import { allOrRefuse, Failure } from "../../errors/failure";
import type { LookupResult } from "../known";
import type { LookupContext } from "./aks";
import type { Arm } from "./arm";
import { checkImport, principalAfterImportCheck, scopeOf } from "./grant-lookups";
import { ADOPT_WITH_IMPORT_ID, assignRole } from "./role-assignment";
import type { WorkloadIdentity } from "./workload-identity";

export interface ResolvedGrant extends GrantName {
  /** The grant's path in messages, such as `grants[0].`. */
  readonly prefix: string;
  readonly settings: GrantSettings;
  readonly scope: LookupResult<string>;
  /** Absent if the grant is to one of this stack's identities, whose principal is not known until it is made. */
  readonly principal?: LookupResult<string>;
  readonly importId?: string;
}

/** Looks up every grant, duplicates too, so that no wrong resource group goes unnoticed. Then drops the duplicates. */
export async function lookUpGrants(
  context: LookupContext,
  grants: readonly GrantSettings[],
  names: readonly GrantName[],
): Promise<ResolvedGrant[]> {
  const resolved = await allOrRefuse(
    grants.map((grant, index) => lookUpGrant(context, grant, index, names[index] ?? { name: "" })),
  );
  const distinct = new Map<string, ResolvedGrant>();
  for (const grant of resolved) {
    const { name, settings, scope, principal } = grant;
    const to = principal ? (principal.known?.value ?? name) : settings.to;
    const key = lowerCase([scope.known?.value ?? name, to, settings.role.id].join("\n"));
    const first = distinct.get(key) ?? grant;
    distinct.set(key, { ...first, importId: first.importId ?? grant.importId });
  }
  return [...distinct.values()];
}

async function lookUpGrant(
  context: LookupContext,
  settings: GrantSettings,
  index: number,
  name: GrantName,
): Promise<ResolvedGrant> {
  const { arm, deferred } = context;
  const prefix = `grants[${index}].`;
  const paths = settings.resource.keys.map((key) => `grants.${index}.${key}`);
  const scope = await deferred.lookUp(paths, () => scopeOf(arm, settings, prefix));
  const principal = await principalOf(context, settings.to, `grants.${index}.to`);
  const wanted = { principalId: principal?.known?.value, roleId: settings.role.id };
  const importId =
    settings.importId && scope.known
      ? await checkImport(arm, { ...wanted, importId: settings.importId, scope: scope.known.value }, prefix)
      : settings.importId;
  return { ...name, prefix, settings, scope, principal, importId };
}

async function principalOf(
  { deferred, aks }: LookupContext,
  to: string,
  path: string,
): Promise<LookupResult<string> | undefined> {
  if (to === KUBELET && aks) return aks.lookUp([path], kubeletPrincipalOf);
  return GUID.test(to) ? deferred.lookUp([path], async () => to) : undefined;
}

export interface GrantsArgs {
  readonly arm: Arm;
  readonly grants: readonly ResolvedGrant[];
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
      const formerName = grant.formerName && `${name}/${grant.formerName}`;
      return assignRole(
        `${name}/${grant.name}`,
        { ...assignment, formerName, fixIfAssigned: ADOPT_WITH_IMPORT_ID },
        this,
      ).output;
    });
    this.registerOutputs();
  }
}

/** An identity's principal is known only now, so an import is checked against it here. */
function identityPrincipal({ arm, identities }: GrantsArgs, grant: ResolvedGrant): pulumi.Output<string> {
  const { settings, importId, prefix } = grant;
  const identity = identities.get(settings.to);
  if (!identity) throw new Failure("bad-input", `${prefix}to names no identity.`);
  const { principalId } = identity;
  if (!importId) return principalId;
  return principalAfterImportCheck(
    arm,
    { importId, scope: grant.scope.output, principalId, roleId: settings.role.id },
    prefix,
  );
}
