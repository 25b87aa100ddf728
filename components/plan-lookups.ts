/** What the plan asks of the cluster. `later` gives a kubeconfig that comes from Azure or from an Output. */
import { declaredPolicies, type Policies } from "../azure/policies/policies";
import type { Connection } from "../cluster/api/kubeconfig";
import { chartClusterOf } from "../cluster/chart/chart-cluster";
import { readPolicies } from "../cluster/preflight/policies/read-policies";
import { PREFLIGHT_SECONDS } from "../cluster/preflight/preflight";
import { sharedSessions } from "../cluster/wait/session";
import type { Settings } from "../config/settings";
import { type KubeObject, nameOf, type ObjectRef } from "../kube/object";
import { type ChartCluster, emptyCluster } from "../plan/chart/chart-cluster";
import type { ScopeLookup } from "../plan/scopes";
import { readCluster } from "./access";
import type { LookupResult } from "./known";
import { warn } from "./messages";

type Later = () => Promise<LookupResult<string> | undefined>;

/** Undefined in a preview that does not know the cluster yet. */
async function connectionOf(settings: Settings, later: Later): Promise<Connection | undefined> {
  const kubeconfig = await later();
  if (kubeconfig && !kubeconfig.known) return undefined;
  return { context: settings.cluster.context, kubeconfig: kubeconfig?.known?.value ?? settings.kubeconfig };
}

/** Asks which kinds have no namespaces. */
export function scopesInCluster(settings: Settings, later: Later): ScopeLookup {
  return async (objects) => {
    const connection = await connectionOf(settings, later);
    // An alias keeps each object the same resource, with or without its namespace.
    if (!connection) return [];
    const namespaced = await readCluster(connection, ({ client, wait }) =>
      wait.retry("the cluster's kinds", () => Promise.all(objects.map((object) => client.isNamespaced(object)))),
    );
    return objects.filter((_, index) => namespaced[index] === false);
  };
}

/** Gives nothing in a preview that does not know the cluster yet. */
export function objectInCluster(settings: Settings, later: Later): (ref: ObjectRef) => Promise<KubeObject | undefined> {
  return async (ref) => {
    const connection = await connectionOf(settings, later);
    return connection && readCluster(connection, ({ client, wait }) => wait.retry(nameOf(ref), () => client.get(ref)));
  };
}

export function chartsInCluster(settings: Settings, later: Later): () => Promise<ChartCluster> {
  return async () => {
    const connection = await connectionOf(settings, later);
    if (connection) return chartClusterOf(await sharedSessions(connection, PREFLIGHT_SECONDS));
    warn(
      "This preview does not know the cluster yet, so it shows each chart as a first install, for Helm's default Kubernetes version.",
    );
    return emptyCluster();
  };
}

/** Asks once, however often the plan is made. */
export function policiesInCluster(settings: Settings, later: Later): () => Promise<Policies> {
  let answer: Promise<Policies> | undefined;
  const ask = async (): Promise<Policies> => {
    const declared = settings.cluster.policies;
    const connection = declared === "none" ? undefined : await connectionOf(settings, later);
    if (!connection) return declaredPolicies(declared);
    return readCluster(connection, ({ client, wait }) =>
      wait.retry("the preflight", () => readPolicies(client, declared, warn)),
    );
  };
  return () => {
    answer ??= ask();
    return answer;
  };
}
