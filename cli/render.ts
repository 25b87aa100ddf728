import type { KubeObject } from "../kube/object";
import { writeYaml } from "../kube/yaml";
import { type AddonPlan, finishedObjects } from "../plan/addon/addon-plan";
import { stepsOf } from "../plan/addon/steps";
import { emptyCluster } from "../plan/chart/chart-cluster";
import { identityUsesOf } from "../plan/identity/uses";
import { loadPlan, partsOf } from "../plan/stack";
import { storeAt } from "../sources/store";
import { guessScopes } from "./guess-scopes";
import { parseEncrypted, withoutChartSecrets, withoutSecretData, withPlaceholders } from "./placeholders";
import { readStackFile } from "./stack-file";

/** The add-ons' objects as they would be applied, in order. `showSecrets` prints the data of Secrets, and `all` adds the edges, issuers and sites. */
export async function render(
  stackFile: string,
  json: boolean,
  report: (line: string) => void,
  showSecrets = false,
  kubeVersion?: string,
  all = false,
): Promise<string> {
  const { owner, settings, folder } = await readStackFile(stackFile);
  const warn = (warning: string): void => report(`warning: ${warning}`);
  const store = storeAt(folder, report);
  const uses = await identityUsesOf(parseEncrypted(settings, warn), store);
  const plan = await loadPlan(uses.settingsWith(new Map()), owner, store, guessScopes(warn), async () =>
    emptyCluster(kubeVersion),
  );
  plan.warnings.forEach(warn);
  const ofAddon = (addon: AddonPlan): KubeObject[] => {
    // A Secret's secret fields come from secretValues, and hold only a stand-in, often in base64.
    const fields = addon.chart?.revision.secretFields.filter(({ of }) => !showSecrets || of.kind === "Secret");
    return firstInstallOf(addon).map((object) => withoutChartSecrets(object, fields ?? []));
  };
  const others = all
    ? partsOf(plan)
        .slice(plan.addons.length)
        .flatMap((part) => part.objects)
    : [];
  const shown = [...plan.addons.flatMap(ofAddon), ...others];
  const objects = withPlaceholders(showSecrets ? shown : shown.map(withoutSecretData), uses.identities);
  return json ? `${JSON.stringify(objects, null, 2)}\n` : objects.map((object) => `---\n${writeYaml(object)}`).join("");
}

/** With a chart's install hooks, at their places. */
function firstInstallOf(addon: AddonPlan): KubeObject[] {
  if (!addon.chart) return finishedObjects(addon);
  return stepsOf(addon).flatMap((step) => {
    if (step.kind === "start-crds") return step.crds.map(addon.finish);
    if (step.kind === "apply") return step.objects.map(addon.finish);
    return step.kind === "hooks" ? step.hooks : [];
  });
}
