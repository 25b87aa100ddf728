import { dirname } from "node:path";
import { writeYaml } from "../kube/yaml";
import { finishedObjects } from "../plan/addon/addon-plan";
import { loadPlan } from "../plan/stack";
import { storeAt } from "../sources/store";
import { guessScopes } from "./guess-scopes";
import { parseEncrypted, withoutSecretData, withPlaceholders } from "./placeholders";
import { readStackFile } from "./stack-file";

/** The add-ons' objects as they would be applied, in order. `showSecrets` prints the data of the manifests' Secrets. */
export async function render(
  stackFile: string,
  json: boolean,
  report: (line: string) => void,
  showSecrets = false,
): Promise<string> {
  const { owner, settings } = await readStackFile(stackFile);
  const warn = (warning: string): void => report(`warning: ${warning}`);
  const plan = await loadPlan(
    parseEncrypted(settings, warn),
    owner,
    storeAt(dirname(stackFile), report),
    guessScopes(warn),
  );
  plan.warnings.forEach(warn);
  const finished = plan.addons.flatMap((addon) => finishedObjects(addon));
  const objects = withPlaceholders(showSecrets ? finished : finished.map(withoutSecretData));
  return json ? `${JSON.stringify(objects, null, 2)}\n` : objects.map((object) => `---\n${writeYaml(object)}`).join("");
}
