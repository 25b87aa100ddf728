// Ten real charts: the product beside the usual Pulumi program and beside Helm. Pulumi runs with its preview and checkpoints.
import { join } from "node:path";
import type { Sandbox, Stack } from "../../sandbox";
import { execute } from "../../sandbox/processes";
import { type Figures, medians, onFreshSandbox, rounded, secondsOf, UNCHANGED } from "../measure";
import { CLUSTER } from "../settings";
import { type Chart, chartsIn } from "./charts";

const WITH_HELM = { helm: 4 } as const;

/** Counts the workloads. A side that ends before they are ready has done less than the others. */
async function readyWorkloads(sandbox: Sandbox): Promise<number> {
  const workloads = await sandbox.list("deployments,statefulsets,daemonsets");
  const unready = workloads.filter(({ spec, status }) =>
    spec.replicas === undefined
      ? !(status.numberReady > 0 && status.numberReady === status.desiredNumberScheduled)
      : status.readyReplicas !== spec.replicas,
  );
  if (unready.length > 0) throw new Error(`Not ready: ${unready.map(({ metadata }) => metadata.name).join(", ")}.`);
  return workloads.length;
}

export function productStack(sandbox: Sandbox, charts: readonly Chart[]): Promise<Stack> {
  const addons = charts.map(({ name, path, ...settings }) => [name, { chart: path, ...settings }]);
  return sandbox.stack("product", { ...CLUSTER, addons: Object.fromEntries(addons) });
}

async function product(sandbox: Sandbox, charts: readonly Chart[]): Promise<Figures> {
  return lifeOf(sandbox, await productStack(sandbox, charts), UNCHANGED);
}

/** It is never unchanged, since some charts draw a new password on each run. */
export async function usual(sandbox: Sandbox, charts: readonly Chart[]): Promise<Figures> {
  const source = join(__dirname, "usual");
  return lifeOf(sandbox, await sandbox.stack("usual", { context: sandbox.context, charts }, { source }));
}

async function lifeOf(sandbox: Sandbox, stack: Stack, again?: RegExp): Promise<Figures> {
  const firstUp = await secondsOf(stack.up());
  const workloads = await readyWorkloads(sandbox);
  const state = stack.stateBytes();
  return { firstUp, noChange: await secondsOf(stack.up(), again), state, workloads };
}

/** Each release starts as soon as those that it needs are ready. */
export async function helm(sandbox: Sandbox, charts: readonly Chart[]): Promise<Figures> {
  const start = performance.now();
  const installs = new Map<string, Promise<unknown>>();
  for (const { name, path, namespace, values, dependsOn } of charts) {
    const args = ["upgrade", "--install", "--wait", "--create-namespace", "-n", namespace, "-f", "-", name, path];
    const install = () => execute("helm", args, { env: sandbox.env, input: JSON.stringify(values) });
    installs.set(name, Promise.all(dependsOn.map((needed) => installs.get(needed))).then(install));
  }
  await Promise.all(installs.values());
  return { firstUp: (performance.now() - start) / 1000, workloads: await readyWorkloads(sandbox) };
}

export async function platform(runs: number) {
  const charts = chartsIn(process.env.CHART_CORPUS);
  const fresh = (side: typeof helm) => () => onFreshSandbox(WITH_HELM, (sandbox) => side(sandbox, charts));
  const sides = await medians(runs, { product: fresh(product), helm: fresh(helm), usual: fresh(usual) });
  if (new Set(Object.values(sides).map(({ workloads }) => workloads)).size > 1)
    throw new Error(`The sides installed different workloads: ${JSON.stringify(sides)}`);
  const against = (side: Figures, key: string) => rounded(sides.product[key] / side[key]);
  const ratios = {
    platformFirstUp: against(sides.usual, "firstUp"),
    platformNoChange: against(sides.usual, "noChange"),
    platformState: against(sides.usual, "state"),
    platformOverHelm: against(sides.helm, "firstUp"),
  };
  return { sides, ratios };
}
