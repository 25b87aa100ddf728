// cert-manager and Envoy Gateway: the product beside the plain program.
import type { Sandbox, Stack } from "../sandbox";
import { type Figures, medians, onFreshSandbox, rounded, secondsOf } from "./measure";
import { plainStack } from "./plain-stack";
import { ADDONS } from "./settings";

const UNCHANGED = /Resources:\s+\d+ unchanged/;

async function lifeOf(sandbox: Sandbox, stack: Stack): Promise<Figures> {
  const firstPreview = await secondsOf(stack.preview());
  const firstUp = await secondsOf(stack.up(["--skip-preview"]));
  const deployments = await sandbox.list("deployments");
  const available = deployments.filter(({ status }) => status?.availableReplicas === 1);
  if (available.length !== 4) throw new Error(`${available.length} of 4 Deployments are available after the up.`);
  const noChangeUp = await secondsOf(stack.up(["--skip-preview"]), UNCHANGED);
  const preview = await secondsOf(stack.preview(), UNCHANGED);
  return { firstPreview, firstUp, noChangeUp, preview, stateSize: stack.stateBytes() };
}

export async function install(runs: number) {
  const sides = await medians(runs, {
    product: () => onFreshSandbox({}, async (sandbox) => lifeOf(sandbox, await sandbox.stack("product", ADDONS))),
    plain: () => onFreshSandbox({}, async (sandbox) => lifeOf(sandbox, await plainStack(sandbox))),
  });
  const ratios = Object.entries(sides.product).map(([key, value]) => [key, rounded(value / sides.plain[key])]);
  return { sides, ratios: Object.fromEntries(ratios) };
}
