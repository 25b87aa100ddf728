// From a cold cluster to verified HTTPS on four hosts: the product beside the floor.

import { visitSite } from "../demo/visitor";
import type { Sandbox } from "../sandbox";
import { keepTrying, kubectlInstall } from "./floor";
import { type Figures, medians, onFreshSandbox, rounded, secondsOf } from "./measure";
import { hostsNumbering, planOf, siteSettings } from "./settings";

const HOSTS = hostsNumbering(4);

async function product(sandbox: Sandbox): Promise<Figures> {
  const stack = await sandbox.stack("product", siteSettings(sandbox, HOSTS));
  const seconds = await secondsOf(stack.up(["--skip-preview"]));
  await visitSite(HOSTS, sandbox.acme.root);
  return { seconds };
}

async function floor(sandbox: Sandbox): Promise<Figures> {
  const install = kubectlInstall(sandbox, await planOf(siteSettings(sandbox, HOSTS), sandbox.manifests.folder), true);
  const start = performance.now();
  await install();
  await keepTrying(() => visitSite(HOSTS, sandbox.acme.root));
  return { seconds: (performance.now() - start) / 1000 };
}

export async function https(runs: number) {
  const sides = await medians(runs, {
    product: () => onFreshSandbox({ https: true }, product),
    floor: () => onFreshSandbox({ https: true }, floor),
  });
  return { sides, ratios: { httpsOverFloor: rounded(sides.product.seconds / sides.floor.seconds) } };
}
