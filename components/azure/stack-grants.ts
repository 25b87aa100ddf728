/** The `grants` setting. */
import * as pulumi from "@pulumi/pulumi";
import { kubeletPrincipalOf } from "../../azure/aks-cluster";
import { type GrantName, nameTaken } from "../../azure/grant-names";
import type { GrantProof, GrantScope } from "../../config/azure/grant-targets/target";
import type { GrantSettings } from "../../config/azure/grants";
import { GUID, KUBELET, lowerCase } from "../../config/azure/values";
import { allOrRefuse, Failure } from "../../errors/failure";
import type { LookupResult } from "../known";
import type { LookupContext } from "./aks";
import type { Arm } from "./arm";
import { checkImport, checkUnassigned, principalAfterCheck, requireProvable, scopeOf } from "./grant-lookups";
import { ADOPT_WITH_IMPORT_ID, type Assigned, assignRole } from "./role-assignment";
import type { WorkloadIdentity, WorkloadIdentityArgs } from "./workload-identity";

export interface ResolvedGrant extends GrantName {
  /** The grant's path in messages, such as `grants[0].`. */
  readonly prefix: string;
  readonly settings: GrantSettings;
  readonly scope: LookupResult<GrantScope>;
  /** Absent if the grant is to one of this stack's identities, whose principal is not known until it is made. */
  readonly principal?: LookupResult<string>;
  readonly importId?: string;
}

/** Looks up every grant, duplicates too, so that no wrong resource group goes unnoticed. Then drops the duplicates. */
export async function lookUpGrants(
  context: LookupContext,
  grants: readonly GrantSettings[],
  names: readonly GrantName[],
  identities: Promise<ReadonlyMap<string, WorkloadIdentityArgs>>,
): Promise<ResolvedGrant[]> {
  const resolved = await allOrRefuse(
    grants.map((grant, index) => lookUpGrant(context, grant, index, names[index] ?? { name: "", formerNames: [] })),
  );
  const distinct = new Map<string, ResolvedGrant>();
  for (const grant of resolved) {
    const { name, settings, scope, principal } = grant;
    const to = principal ? (principal.known?.value ?? name) : settings.to;
    const key = lowerCase([scope.known?.value.id ?? name, to, (scope.known?.value ?? settings).role.id].join("\n"));
    const first = distinct.get(key) ?? grant;
    // Only one of the ways to write a grant may be provable, and the proof needs that one's principal and endpoint.
    const proved = settings.proof && !first.settings.proof ? { settings, scope } : {};
    distinct.set(key, { ...first, ...proved, importId: first.importId ?? grant.importId });
  }
  requireDistinctNames([...distinct.values()]);
  // The caller reports a failed lookup of the identities, which must not be reported twice.
  const made = await identities.catch(() => undefined);
  const checks = [...distinct.values()].map(async ({ scope, principal, settings, importId, prefix }) => {
    const principalId = principal ? principal.known?.value : made?.get(settings.to)?.live?.principalId;
    if (!importId && principalId && scope.known)
      await checkUnassigned(context.arm, scope.known.value, principalId, prefix);
  });
  await allOrRefuse(checks);
  return [...distinct.values()];
}

/** A name leaves out the subscription, so two different grants can share one. */
function requireDistinctNames(grants: readonly ResolvedGrant[]): void {
  for (const grant of grants) {
    const first = grants.find(({ name }) => name === grant.name) ?? grant;
    if (first !== grant) throw nameTaken(first.prefix.slice(0, -1), grant.prefix.slice(0, -1), grant.name);
  }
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
  const scope = await deferred.lookUp(paths, async () => {
    const found = await scopeOf(arm, settings, prefix);
    if (settings.proof) requireProvable(found, settings.proof, prefix);
    return found;
  });
  const principal = await principalOf(context, settings.to, `grants.${index}.to`);
  const wanted = { principalId: principal?.known?.value };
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

/** One grant, for what waits for it or uses it. */
export interface MadeGrant extends Assigned {
  /** Unique among the stack's grants, and the same in every run. */
  readonly name: string;
  /** `kubelet`, a name under `identities`, or a principal's object ID. */
  readonly to: string;
  readonly scope: pulumi.Output<GrantScope>;
  /** Only with `prove`. */
  readonly proof: GrantProof | undefined;
}

export class Grants extends pulumi.ComponentResource {
  readonly made: readonly MadeGrant[];

  constructor(name: string, args: GrantsArgs, opts?: pulumi.ComponentResourceOptions) {
    super("cluster-addons:azure:Grants", name, {}, opts);
    this.made = args.grants.map((grant): MadeGrant => {
      const { to, proof, principalType } = grant.settings;
      const scope = grant.scope.output;
      const assignment = {
        principalId: grant.principal?.output ?? identityPrincipal(args, grant),
        principalType,
        scope: scope.id,
        role: grant.scope.known?.value.role ?? scope.role,
        importId: grant.importId,
        aliases: grant.formerNames.map((former) => ({ name: `${name}/${former}` })),
        fixIfAssigned: ADOPT_WITH_IMPORT_ID,
      };
      const assigned = assignRole(`${name}/${grant.name}`, assignment, this);
      return { ...assigned, name: grant.name, to, scope, proof };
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
  return principalAfterCheck(arm, { importId, scope: grant.scope.output, principalId }, prefix);
}
