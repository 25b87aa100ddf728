/** Keeps the settings that were given with `--secret` secret in every resource and output that they reach. */

import { existsSync } from "node:fs";
import { join } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import * as z from "zod";
import { fromVariables } from "../cluster/tasks/variables";
import { configIn, readPulumiFile } from "../config/pulumi-file";
import { type Path, parseWithSecrets, secretLeavesIn, uncertainNameWarnings } from "../config/secret-settings";
import { settingsOnly } from "../config/stack-config";
import { type Fields, isFields, textAt, valueAt } from "../kube/fields";
import { FIELDS_ANNOTATION } from "../kube/fingerprint";
import { SecretLandings } from "../plan/secret-landings";
import { ClusterAddons, type ClusterAddonsOutputs } from "./cluster-addons";
import { warn, withPlainErrors } from "./messages";

/** Deploys a stack's own config. `folder` holds Pulumi.yaml. */
export async function deployConfig(name: string, settings: Fields, folder: string): Promise<ClusterAddonsOutputs> {
  const landings = await withPlainErrors(() => findSecrets(settings, folder));
  if (!landings || landings.isEmpty) return (await ClusterAddons.fromConfig(name, settings)).outputs;
  try {
    const stack = await ClusterAddons.fromConfig(name, settings, { transformations: [markSecrets(name, landings)] });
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
  if (secretKeys.length === 0) return undefined;
  const { file, written } = await readWrittenSettings(folder);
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

/** A parent's transformation runs after its children's, so this one sees each object as it is applied. */
function markSecrets(root: string, landings: SecretLandings): pulumi.ResourceTransformation {
  return ({ type, name, props, opts }) => {
    if (type === "command:local:Command") return { props: markCommand(props, landings), opts };
    if (!type.startsWith("kubernetes:")) return undefined;
    const fields = landings.fieldsOf({
      part: name.slice(`${root}-`.length, name.indexOf("/")),
      kind: type.replace(/.*:/, ""),
      name: textAt(props, "metadata", "name"),
      namespace: textAt(props, "metadata", "namespace"),
    });
    // A spec that is known only later may turn out to hold one.
    let carries = fields.length > 0 || pulumi.Output.isInstance(props.spec);
    const isSecret = (value: unknown, path: Path): boolean => {
      if (/^(apiVersion|kind|metadata\.name(space)?)$/.test(path.join("."))) return false;
      const found =
        fields.some((field) => field.length === path.length && field.every((key, at) => key === path[at])) ||
        (typeof value === "string" && landings.holdsSecret(value));
      carries ||= found;
      return found;
    };
    const marked = markFields(props, [], isSecret);
    // The live object repeats its values: a controller in the status, and kubectl in an annotation.
    const echoes: pulumi.CustomResourceOptions = { additionalSecretOutputs: ["metadata", "status"] };
    if (!carries) return { props: marked, opts };
    return { props: markFields(marked, [], isFingerprint), opts: pulumi.mergeOptions(opts, echoes) };
  };
}

/** A short secret could be found from an object's fingerprint, by trying every value. */
const isFingerprint: SecretTest = (_value, path) => path.length === 3 && path[2] === FIELDS_ANNOTATION;

function markCommand({ environment, triggers, ...rest }: pulumi.Inputs, landings: SecretLandings): pulumi.Inputs {
  const markTask = (variables: unknown): unknown => {
    const assignment: unknown = JSON.parse(fromVariables(variables) ?? "{}");
    // Whole objects may hold a secret that is too short to be told by its text.
    const holdsOne = valueAt(assignment, "task", "heldBack") !== undefined || landings.isInAssignment(assignment);
    return holdsOne ? pulumi.secret(variables) : variables;
  };
  return {
    ...rest,
    environment: environment && pulumi.output<Fields>(environment).apply(markTask),
    // These are digests of the objects, from which a short secret could be found by trying every value.
    triggers: Array.isArray(triggers) ? triggers.map((trigger) => pulumi.secret(trigger)) : triggers,
  };
}

function markOutputs(outputs: ClusterAddonsOutputs, landings: SecretLandings): ClusterAddonsOutputs {
  const hide = <T>(output: pulumi.Output<T>): pulumi.Output<T> =>
    // An output that is derived from a secret one is secret.
    output
      .apply<string>((value) => (landings.isInValue(value) ? pulumi.secret("") : pulumi.output("")))
      .apply(() => output);
  const { addons, edge, endpoint, clusterIssuer } = outputs;
  return {
    ...outputs,
    addons: Object.fromEntries(Object.entries(addons).map(([name, output]) => [name, hide(output)])),
    ...(edge && { edge: hide(edge) }),
    ...(endpoint && { endpoint: hide(endpoint) }),
    ...(clusterIssuer && { clusterIssuer: hide(clusterIssuer) }),
  };
}

type SecretTest = (value: unknown, path: Path) => boolean;

function markFields(fields: Fields, path: Path, isSecret: SecretTest): Fields {
  return Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, mark(value, [...path, key], isSecret)]));
}

function mark(value: unknown, path: Path, isSecret: SecretTest): unknown {
  if (pulumi.Output.isInstance(value)) return value.apply((known) => mark(known, path, isSecret));
  if (isSecret(value, path)) return pulumi.secret(value);
  if (Array.isArray(value)) return value.map((item, index) => mark(item, [...path, index], isSecret));
  if (!isFields(value)) return value;
  const marked = markFields(value, path, isSecret);
  // The provider takes any map with this kind for a Secret, and drops the marks on its other fields.
  const dropsMarks = value.kind === "Secret" && Object.values(marked).some(pulumi.Output.isInstance);
  return dropsMarks ? pulumi.secret(marked) : marked;
}
