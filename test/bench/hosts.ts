// The gate in front of a working edge, for 4 hosts and for 100.
import { readFileSync } from "node:fs";
import { toVariables } from "../../cluster/tasks/variables";
import { refTo } from "../../kube/object";
import type { Plan } from "../../plan/stack";
import type { Sandbox } from "../sandbox";
import { checkout } from "../sandbox/checkout";
import { execute } from "../sandbox/processes";
import { kubectlInstall, MARKER } from "./floor";
import { type Figures, medians, onFreshSandbox, rounded } from "./measure";
import { hostsNumbering, planOf, siteSettings } from "./settings";

/** Runs the product's own runner, as a Command would. */
async function passGate(
  { context, env, kubeconfig }: Sandbox,
  { edges: [edge], sites: [https] }: Plan,
): Promise<number> {
  const hostObjects = edge.hostObjects(MARKER).map(refTo);
  const site = { edge: edge.layout.target, hosts: edge.hosts, hostObjects, marker: MARKER, probe: true };
  const task = { do: "pass-gate", site, issuer: https.order.issuerRef, certificate: refTo(https.order.certificate) };
  const variables = toVariables(JSON.stringify({ context, timeoutSeconds: 120, task }));
  const start = performance.now();
  const options = { cwd: checkout, env: { ...env, ...variables }, input: readFileSync(kubeconfig, "utf8") };
  await execute(process.execPath, ["cli/runner.cjs"], options);
  return (performance.now() - start) / 1000;
}

async function gate(sandbox: Sandbox, count: number): Promise<Figures> {
  const plan = await planOf(siteSettings(sandbox, hostsNumbering(count)), sandbox.manifests.folder);
  await kubectlInstall(sandbox, plan, false)();
  // The first pass waits for the edge to come up, which is not the gate's time.
  await passGate(sandbox, plan);
  return { seconds: await passGate(sandbox, plan) };
}

export async function hosts(runs: number) {
  const sides = await medians(runs, {
    "4 hosts": () => onFreshSandbox({ https: true }, (sandbox) => gate(sandbox, 4)),
    "100 hosts": () => onFreshSandbox({ https: true }, (sandbox) => gate(sandbox, 100)),
  });
  return { sides, ratios: { gateTime: rounded(sides["100 hosts"].seconds / sides["4 hosts"].seconds) } };
}
