/** Keeps the settings that were given with `--secret` secret in every resource and output that they reach. */

import { existsSync } from "node:fs";
import { join } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import * as z from "zod";
import { asMeant } from "../config/as-meant";
import { mergeLayers } from "../config/layers";
import { configIn, readPulumiFile } from "../config/pulumi-file";
import {
  isSecretValue,
  leavesOf,
  parseWithSecrets,
  secretLeavesIn,
  uncertainNameWarnings,
  unencryptedWarnings,
} from "../config/secret-settings";
import { settingsOnly } from "../config/stack-config";
import { stackSettings } from "../config/stack-settings";
import { type Fields, textAt } from "../kube/fields";
import { SecretLandings } from "../plan/secret-landings";
import { ClusterAddons, type ClusterAddonsOutputs } from "./cluster-addons";
import { warn, withPlainErrors } from "./messages";
import { markSecrets, type SecretFinder } from "./secret-marks";

/** Deploys a stack's own config. `folder` holds Pulumi.yaml. */
export function deployConfig(name: string, given: Fields, folder: string): Promise<ClusterAddonsOutputs> {
  return withPlainErrors(async () => {
    const { file, config, spelled } = await readStackFile(folder);
    const { settings, beneath, explaining } = await stackSettings(given, spelled, folder);
    const own = asMeant(settingsOnly(config), settingsOnly(spelled));
    for (const layer of [...beneath, { file, settings: own }])
      unencryptedWarnings(layer.settings, layer.file ?? file).forEach(warn);
    const written = mergeLayers([...beneath, { settings: own }]);
    return explaining(async () => deploy(name, settings, findSecrets(settings, written, file)));
  });
}

async function deploy(
  name: string,
  settings: Fields,
  landings: SecretLandings | undefined,
): Promise<ClusterAddonsOutputs> {
  if (!landings || landings.isEmpty) return (await ClusterAddons.fromConfig(name, settings)).outputs;
  try {
    const stack = await ClusterAddons.fromConfig(name, settings, {
      transformations: [markSecrets(finderOf(name, landings))],
    });
    return markOutputs(stack.outputs, landings);
  } catch (error) {
    if (error instanceof Error) error.message = landings.redact(error.message);
    throw error;
  }
}

/** `written` are the settings as the files have them, with the secrets still encrypted. */
function findSecrets(settings: Fields, written: Fields, file: string): SecretLandings | undefined {
  // The SDK reads this too, but has no public way to ask.
  const keys =
    z
      .array(z.string())
      .nullable()
      .parse(JSON.parse(process.env.PULUMI_CONFIG_SECRET_KEYS || "[]")) ?? [];
  const secretKeys = Object.keys(settings).filter(
    (key) => key !== "kubeconfig" && keys.includes(`cluster-addons:${key}`),
  );
  if (secretKeys.length === 0 && !leavesOf(settings).some(({ path }) => isSecretValue(path))) return undefined;
  const secrets = secretLeavesIn(settings, secretKeys, written);
  const landings = new SecretLandings(secrets, parseWithSecrets(settings, secrets));
  uncertainNameWarnings(secrets, file).forEach(warn);
  return landings;
}

/** The config in the stack's usual file. None, where there is no such file. */
async function readStackFile(folder: string): Promise<{ file: string; config: Fields; spelled: Fields }> {
  const extension = ["yaml", "yml", "json"].find((ending) => existsSync(join(folder, `Pulumi.${ending}`)));
  const project = extension && (await readPulumiFile(join(folder, `Pulumi.${extension}`))).value;
  const file = `Pulumi.${pulumi.getStack()}.${extension ?? "yaml"}`;
  const path = join(folder, textAt(project, "stackConfigDir") ?? "", file);
  const read = existsSync(path) ? await readPulumiFile(path, file) : undefined;
  return {
    file,
    config: configIn(read?.value, pulumi.getProject()),
    spelled: configIn(read?.spelled, pulumi.getProject()),
  };
}

function finderOf(root: string, landings: SecretLandings): SecretFinder {
  return {
    inObject({ type, name, props }) {
      const fields = landings.fieldsOf({
        part: name.slice(`${root}-`.length, name.indexOf("/")),
        kind: type.replace(/.*:/, ""),
        name: textAt(props, "metadata", "name"),
        namespace: textAt(props, "metadata", "namespace"),
      });
      return {
        // A spec that is known only later may turn out to hold one.
        carries: fields.length > 0 || pulumi.Output.isInstance(props.spec),
        isSecret: (value, path) =>
          fields.some((field) => field.length === path.length && field.every((key, at) => key === path[at])) ||
          (typeof value === "string" && landings.holdsSecret(value)),
      };
    },
    isInAssignment: (assignment) => landings.isInAssignment(assignment),
  };
}

function markOutputs(outputs: ClusterAddonsOutputs, landings: SecretLandings): ClusterAddonsOutputs {
  const hide = <T>(output: pulumi.Output<T>): pulumi.Output<T> =>
    // An output that is derived from a secret one is secret.
    output
      .apply<string>((value) => (landings.isInValue(value) ? pulumi.secret("") : pulumi.output("")))
      .apply(() => output);
  const hideEach = <T>(named: Readonly<Record<string, pulumi.Output<T>>>): Record<string, pulumi.Output<T>> =>
    Object.fromEntries(Object.entries(named).map(([name, output]) => [name, hide(output)]));
  const { addons, edge, endpoint, edges, sites, clusterIssuer, teams } = outputs;
  return {
    ...outputs,
    addons: hideEach(addons),
    ...(edges && { edges: hideEach(edges) }),
    ...(sites && { sites: hideEach(sites) }),
    ...(edge && { edge: hide(edge) }),
    ...(endpoint && { endpoint: hide(endpoint) }),
    ...(teams && { teams: hide(teams) }),
    ...(clusterIssuer && { clusterIssuer: hide(clusterIssuer) }),
  };
}
