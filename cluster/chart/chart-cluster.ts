/** Answers the planning of charts from a real cluster. */
import type { Api } from "../../plan/chart/capabilities";
import type { ChartCluster } from "../../plan/chart/chart-cluster";
import { ApiError } from "../api/api-error";
import type { ClusterReader } from "../api/client";
import { getAll } from "../api/get-all";
import type { ReadOnlySession } from "../wait/session";
import { readHelmRelease } from "./helm-release";
import { findRecords, readRecord } from "./record";

const UNAVAILABLE = 503;

/** `open` starts a session with a deadline of its own, since Helm may run for long between two questions. */
export function chartClusterOf(open: () => ReadOnlySession): ChartCluster {
  const ask = <T>(subject: string, read: (client: ClusterReader) => Promise<T>): Promise<T> => {
    const { client, wait } = open();
    return wait.retry(subject, () => read(client));
  };
  return {
    apis: () =>
      ask("the cluster's APIs", async (client) => ({
        kubeVersion: await client.serverVersion(),
        apis: await servedApis(client),
      })),
    record: (ref) => ask(`the record of ${ref.release}`, (client) => readRecord(client, ref)),
    recordsOf: (namespace, owners) =>
      ask(`the records in ${namespace}`, (client) => findRecords(client, namespace, owners)),
    helmRelease: (ref) => ask(`the Helm release ${ref.release}`, (client) => readHelmRelease(client, ref)),
    liveObjects: (refs) =>
      ask("a chart's objects", async (client) => (await getAll(client, refs)).flatMap((one) => one ?? [])),
  };
}

async function servedApis(client: ClusterReader): Promise<Api[]> {
  const apisIn = async (apiVersion: string): Promise<Api[]> => {
    try {
      return (await client.kindsIn(apiVersion)).map((kind) => ({ apiVersion, kind }));
    } catch (error) {
      // An aggregated API whose pods are down. As Helm does, we go on, since this run may be what mends them.
      if (!(error instanceof ApiError) || error.status !== UNAVAILABLE) throw error;
      await client.requireReady();
      return [{ apiVersion }];
    }
  };
  return (await Promise.all((await client.apiVersions()).map(apisIn))).flat();
}
