// The requests in one poll of a check that guards 100 Deployments.
import { readFileSync } from "node:fs";
import { Client } from "../../cluster/api/client";
import { openTransport } from "../../cluster/api/transport";
import { probeObjects } from "../../cluster/objects/probes";
import { refTo } from "../../kube/object";
import type { Sandbox } from "../sandbox";
import { workload } from "../unit/fixtures/objects";
import { keepTrying } from "./floor";
import { type Figures, medians, onFreshSandbox } from "./measure";

/** With a replica they are all stuck, since they tolerate no taint. */
async function poll(sandbox: Sandbox, replicas: number): Promise<Figures> {
  const deployments = Array.from({ length: 100 }, (_, index) =>
    workload("Deployment", `default/server-${index}`, { spec: { replicas } }),
  );
  await sandbox.apply(deployments);
  const connection = { context: sandbox.context, kubeconfig: readFileSync(sandbox.kubeconfig, "utf8") };
  const transport = await openTransport(connection, () => 30_000);
  let requests = 0;
  const client = new Client((request) => {
    requests++;
    return transport(request);
  });
  const probe = () => probeObjects(client, deployments.map(refTo));
  await keepTrying(async () => {
    const { detail } = await probe();
    if (!(replicas > 0 ? /Unschedulable/ : /^ready$/).test(detail)) throw new Error(detail);
  });
  requests = 0;
  await probe();
  return { requests };
}

export async function workloads(runs: number) {
  const sides = await medians(runs, {
    "all ready": () => onFreshSandbox({}, (sandbox) => poll(sandbox, 0)),
    "all stuck": () => onFreshSandbox({}, (sandbox) => poll(sandbox, 1)),
  });
  return { sides, ratios: {} };
}
