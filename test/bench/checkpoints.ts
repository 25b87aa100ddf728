// One add-on of mixed kinds, at the size of a large chart and ten times that, as users run it: with the preview and checkpoints.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { status } from "../e2e/commands";
import { configMap, deployment, service, viewerBinding } from "../e2e/objects";
import type { Sandbox } from "../sandbox";
import { type Figures, medians, onFreshSandbox, rounded, secondsOf, UNCHANGED } from "./measure";
import { CLUSTER } from "./settings";

/** Its Deployment has no pods, as a node holds only 110. */
function app(name: string): object[] {
  const account = { apiVersion: "v1", kind: "ServiceAccount", metadata: { name } };
  return [account, viewerBinding(name), configMap(name), service(name), deployment(name, { spec: { replicas: 0 } })];
}

async function deploy(sandbox: Sandbox, apps: number): Promise<Figures> {
  const stack = await sandbox.stack("many", {
    ...CLUSTER,
    addons: { many: { manifest: "many.json", namespace: "many" } },
  });
  writeFileSync(
    join(stack.dir, "many.json"),
    JSON.stringify(Array.from({ length: apps }, (_, at) => app(`app-${at}`))),
  );
  const firstUp = await secondsOf(stack.up());
  const noChangeUp = await secondsOf(stack.up(), UNCHANGED);
  const start = performance.now();
  const { code, output } = await status(stack);
  if (code !== 0) throw new Error(output);
  return { firstUp, noChangeUp, status: (performance.now() - start) / 1000, state: stack.stateBytes() };
}

export async function checkpoints(runs: number) {
  const sides = await medians(runs, {
    "100 objects": () => onFreshSandbox({}, (sandbox) => deploy(sandbox, 20)),
    "1000 objects": () => onFreshSandbox({}, (sandbox) => deploy(sandbox, 200)),
  });
  const growth = (key: string) => rounded(sides["1000 objects"][key] / sides["100 objects"][key]);
  return { sides, ratios: { checkpointsFirstUp: growth("firstUp"), checkpointsNoChange: growth("noChangeUp") } };
}
