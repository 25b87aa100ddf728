/** Reads `Pulumi.<stack>.yaml` as Pulumi would, without Pulumi. */
import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { configIn, readPulumiFile } from "../config/pulumi-file";
import { SETTING_NAMES } from "../config/settings";
import { settingsIn } from "../config/stack-config";
import { type StackSettings, stackSettings } from "../config/stack-settings";
import { Failure } from "../errors/failure";
import { fieldsAt, isFields, textAt, valueAt } from "../kube/fields";
import type { Owner } from "../kube/marks";

/** Secrets stay as the file has them: encrypted. Relative paths start at `folder`. */
export async function readStackFile(path: string): Promise<StackSettings & { owner: Owner; folder: string }> {
  const { value: file, spelled } = await readPulumiFile(path);
  const outside = Object.keys(fieldsAt(file)).filter((key) =>
    [...SETTING_NAMES, "extends"].includes(key.replace(/^.*:/, "")),
  );
  if (outside.length > 0) {
    throw new Failure(
      "bad-input",
      `${path} has ${outside.join(", ")} outside its config section.`,
      "indent it under config:. If this is a file that stacks extend, name one of those stacks' files.",
    );
  }
  if (!isFields(valueAt(file, "config"))) {
    throw new Failure("bad-input", `${path} has no config section.`, "name a stack file, such as Pulumi.dev.yaml.");
  }
  if (valueAt(file, "environment") !== undefined) {
    throw new Failure(
      "bad-input",
      `${path} imports a Pulumi ESC environment, which this command cannot open.`,
      "use pulumi preview, or name a copy of the file that has the settings and no environment.",
    );
  }
  const { folder, projectFile } = await projectOf(dirname(path));
  const project = textAt(projectFile, "name") ?? "cluster-addons";
  const defaults = Object.entries(fieldsAt(projectFile, "config")).map(([key, declared]): [string, unknown] => [
    key,
    isFields(declared) ? (declared.value ?? declared.default) : declared,
  ]);
  const config = { ...configIn({ config: Object.fromEntries(defaults) }, project), ...configIn(file, project) };
  const merged = await stackSettings(settingsIn(config, project), configIn(spelled, project), folder);
  const { kubeconfig: _, ...settings } = merged.settings;
  const stack = basename(path)
    .replace(/^Pulumi\./, "")
    .replace(/\.(ya?ml|json)$/, "");
  return { ...merged, owner: { project, stack }, folder, settings };
}

/** The nearest Pulumi.yaml, if it is beside the stack files or names their folder as its `stackConfigDir`. */
async function projectOf(
  stackFolder: string,
  folder = stackFolder,
): Promise<{ folder: string; projectFile?: unknown }> {
  const [path, above] = [join(folder, "Pulumi.yaml"), join(folder, "..")];
  if (!existsSync(path))
    return resolve(above) === resolve(folder) ? { folder: stackFolder } : projectOf(stackFolder, above);
  const { value: projectFile } = await readPulumiFile(path);
  const named = resolve(folder, textAt(projectFile, "stackConfigDir") ?? "");
  return folder === stackFolder || named === resolve(stackFolder) ? { folder, projectFile } : { folder: stackFolder };
}
