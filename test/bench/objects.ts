// One add-on of 200 objects, and one of 2,000.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Sandbox } from "../sandbox";
import { object, workload } from "../unit/fixtures/objects";
import { type Figures, medians, onFreshSandbox, rounded, secondsOf } from "./measure";
import { CLUSTER } from "./settings";

/** A file backend writes the whole state at each step, whatever the program does. Pulumi Cloud sends only the step. */
const ONE_CHECKPOINT = { env: { PULUMI_SKIP_CHECKPOINTS: "true" } };

/** Every tenth is a Deployment, which waits for all the others. It has no pods, as a node holds only 110. */
function manifestWith(count: number): string {
  const objects = Array.from({ length: count }, (_, index) =>
    index % 10 === 0
      ? workload("Deployment", `server-${index}`, { spec: { replicas: 0 } })
      : object("v1", "ConfigMap", `settings-${index}`, { data: { level: "info" } }),
  );
  return JSON.stringify(objects);
}

async function deploy(sandbox: Sandbox, count: number): Promise<Figures> {
  const stack = await sandbox.stack("many", {
    ...CLUSTER,
    addons: { many: { manifest: "many.json", namespace: "many" } },
  });
  writeFileSync(join(stack.dir, "many.json"), manifestWith(count));
  const firstUp = await secondsOf(stack.up(["--skip-preview"], ONE_CHECKPOINT));
  const noChangeUp = await secondsOf(stack.up(["--skip-preview"], ONE_CHECKPOINT), /Resources:\s+\d+ unchanged/);
  return { firstUp, noChangeUp, stateSize: stack.stateBytes() };
}

export async function objects(runs: number) {
  const sides = await medians(runs, {
    "200 objects": () => onFreshSandbox({}, (sandbox) => deploy(sandbox, 200)),
    "2000 objects": () => onFreshSandbox({}, (sandbox) => deploy(sandbox, 2000)),
  });
  const growth = (key: string) => rounded(sides["2000 objects"][key] / sides["200 objects"][key]);
  return { sides, ratios: { objectsTime: growth("firstUp"), objectsState: growth("stateSize") } };
}
