/** Keeps the settings that were given with `--secret` secret in every resource and output that they reach. */

import { existsSync } from "node:fs";
import { join } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import * as z from "zod";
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
import { type Fields, textAt } from "../kube/fields";
import { SecretLandings } from "../plan/secret-landings";
import { ClusterAddons, type ClusterAddonsOutputs } from "./cluster-addons";
import { warn, withPlainErrors } from "./messages";
import { markSecrets, type SecretFinder } from "./secret-marks";

/** Deploys a stack's own config. `folder` holds Pulumi.yaml. */
export async function deployConfig(name: string, settings: Fields, folder: string): Promise<ClusterAddonsOutputs> {
  const landings = await withPlainErrors(() => findSecrets(settings, folder));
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

async function findSecrets(settings: Fields, folder: string): Promise<SecretLandings | undefined> {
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
  const { file, written } = await readWrittenSettings(folder);
  unencryptedWarnings(written, file).forEach(warn);
  const secrets = secretLeavesIn(settings, secretKeys, written);
  const landings = new SecretLandings(secrets, parseWithSecrets(settings, secrets));
  uncertainNameWarnings(secrets, file).forEach(warn);
  return landings;
}

/** The settings in the stack's usual file, with the secrets still encrypted. None, where there is no such file. */
async function readWrittenSettings(folder: string): Promise<{ file: string; written: Fields }> {
  const extension = ["yaml", "yml", "json"].find((ending) => existsSync(join(folder, `Pulumi.${ending}`)));
  const project = extension && (await readPulumiFile(join(folder, `Pulumi.${extension}`)));
  const file = `Pulumi.${pulumi.getStack()}.${extension ?? "yaml"}`;
  const path = join(folder, textAt(project, "stackConfigDir") ?? "", file);
  const config = existsSync(path) ? configIn(await readPulumiFile(path), pulumi.getProject()) : {};
  return { file, written: settingsOnly(config) };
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
