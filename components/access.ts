/** The way into a cluster, which the preflight opens. */
import * as pulumi from "@pulumi/pulumi";
import type { Connection } from "../cluster/api/kubeconfig";
import { type Clearance, PREFLIGHT_SECONDS, preflight } from "../cluster/preflight/preflight";
import { openSession, type ReadOnlySession } from "../cluster/wait/session";
import { indentedList } from "../errors/wording";
import { type Plan, partsOf } from "../plan/stack";
import type { LookupResult } from "./known";
import { showProgress, warn, withPlainErrors } from "./messages";
import { Sibling } from "./siblings";

export interface Access {
  /** A kubeconfig's contents. Absent for the files that kubectl would read. */
  readonly kubeconfig: pulumi.Input<string> | undefined;
  readonly clusterId: pulumi.Input<string>;
  /** Absent in a preview that does not know the kubeconfig yet. */
  readonly cleared?: Clearance & { readonly connection: Connection };
}

/** Reads from the program itself, so in preview too. */
export function readCluster<T>(connection: Connection, read: (session: ReadOnlySession) => Promise<T>): Promise<T> {
  return withPlainErrors(async () => read(await openSession(connection, PREFLIGHT_SECONDS, showProgress)));
}

/** Runs the preflight before anything is registered. `later` is a kubeconfig that comes from Azure or from an Output. */
export async function gainAccess(name: string, plan: Plan, later: LookupResult<string> | undefined): Promise<Access> {
  const sibling = new Sibling(
    name,
    partsOf(plan).flatMap(({ objects }) => objects),
  );
  // The ID is then as unknown as the kubeconfig.
  if (later && !later.known)
    return { kubeconfig: later.output, clusterId: pulumi.unsecret(later.output.apply(String)) };

  const connection = {
    context: plan.settings.cluster.context,
    kubeconfig: later?.known?.value ?? plan.settings.kubeconfig,
  };
  const clearance = await readCluster(connection, (session) => preflight(session, plan, sibling));
  const { clusterId, warnings, drift, unlessPreview } = clearance;
  if (unlessPreview && !pulumi.runtime.isDryRun()) throw unlessPreview;
  if (unlessPreview) warn(`An update with this login will be refused. ${unlessPreview.message}`);
  sibling.settleIn(clusterId);
  warnings.forEach(warn);
  if (drift.edited.length > 0)
    warn(`These were edited in the cluster, and an update puts them back:\n${indentedList(drift.edited)}`);
  return { kubeconfig: later?.output ?? connection.kubeconfig, clusterId, cleared: { ...clearance, connection } };
}
