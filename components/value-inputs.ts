/** Resolves the Outputs among a program's values, since templates, patches and the preflight need plain ones. */
import * as pulumi from "@pulumi/pulumi";
import { NOT_KNOWN_YET } from "../config/azure/values";
import { standInFor, takesOutput, withSecretValuesMoved } from "../config/output-values";
import { formatPath } from "../config/problems";
import { leavesOf, type Path, type SecretLeaf } from "../config/secret-settings";
import { Failure } from "../errors/failure";
import { type Fields, fieldsAt, isFields } from "../kube/fields";
import { isDeferred, valueIfKnown } from "./known";
import { warn } from "./messages";

export interface ResolvedValues {
  /** Outputs are left only where a setting is not a value, such as the kubeconfig and Azure's names. */
  readonly config: Fields;
  /** The values of secret Outputs, but for a chart's, which are all under its `secretValues`. */
  readonly secrets: readonly SecretLeaf[];
  readonly hasStandIns: boolean;
  /** With these, Pulumi deletes what was made from an Output before the resource that the Output came from. */
  readonly dependsOn: pulumi.Output<pulumi.Resource[]> | undefined;
}

/** In an update, this waits until each Output's resource exists. */
export async function resolveValues(given: Fields): Promise<ResolvedValues> {
  const outputs: pulumi.Output<unknown>[] = [];
  const secrets: SecretLeaf[] = [];
  const unknown: Path[] = [];

  async function resolve(value: unknown, path: Path): Promise<unknown> {
    // A promise may hold Outputs, of which only some are secret or unknown.
    if (value instanceof Promise && takesOutput(path)) return resolve(await value, path);
    if (pulumi.Output.isInstance(value) && takesOutput(path)) return read(value, path);
    if (isDeferred(value)) return value;
    if (Array.isArray(value)) {
      const items = await Promise.all(value.map((item, at) => resolve(item, [...path, at])));
      return items.filter((item, at) => item !== undefined || !isDeferred(value[at]));
    }
    if (!isFields(value)) return value;
    const entries = Object.entries(value).map(async ([key, item]) => [key, await resolve(item, [...path, key])]);
    // In a patch, an undefined value would remove the field.
    return Object.fromEntries((await Promise.all(entries)).filter(([, item]) => item !== undefined));
  }

  async function read(output: pulumi.Output<unknown>, path: Path): Promise<unknown> {
    outputs.push(output);
    // Only a preview, or an update with --target, can end without its value.
    const known = await valueIfKnown(output);
    if (!known) unknown.push(path);
    const value = known ? known.value : standInFor(path);
    if (await pulumi.isSecret(output)) {
      const leaves = leavesOf(value, path).filter((leaf) => leaf.value !== undefined && leaf.value !== null);
      secrets.push(...leaves.map((leaf) => ({ ...leaf, certain: true })));
    }
    return value;
  }

  const resolved = fieldsAt(await resolve(given, []));
  refuseUnknownInUpdate(unknown);
  for (const path of unknown.filter((one) => standInFor(one) === undefined))
    warn(`${formatPath(path)} is an Output that is not known yet, so this preview leaves it out.`);
  const paths = secrets.map(({ path }) => path);
  return {
    config: withSecretValuesMoved(resolved, paths),
    secrets: secrets.filter(({ path }) => !(path[0] === "addons" && /^(values|secretValues)$/.test(String(path[2])))),
    hasStandIns: unknown.length > 0,
    dependsOn: outputs.length > 0 ? pulumi.unsecret(pulumi.all(outputs)).apply(() => []) : undefined,
  };
}

/** A stand-in must never reach a cluster. */
function refuseUnknownInUpdate([path]: readonly Path[]): void {
  if (!path || pulumi.runtime.isDryRun()) return;
  throw new Failure(
    "bad-input",
    `${formatPath(path)} is an Output that this update does not know. Nothing was changed.`,
    "add the resource that it comes from to --target, or run pulumi up without it.",
  );
}

/** For a preview: each text that `isStandIn` recognises is shown as unknown. A Command's task stays readable. */
export function showingUnknown(isStandIn: (text: string) => boolean): pulumi.ResourceTransformation {
  const within = (value: unknown): unknown => {
    if (typeof value === "string") return isStandIn(value) ? NOT_KNOWN_YET : value;
    if (pulumi.Output.isInstance(value)) return value.apply(within);
    if (Array.isArray(value)) return value.map(within);
    return isFields(value) && !isDeferred(value) ? inFields(value) : value;
  };
  const inFields = (fields: Fields): Fields =>
    Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, within(value)]));
  return ({ type, props, opts }) =>
    /^(kubernetes|azure-native):/.test(type) ? { props: inFields(props), opts } : undefined;
}
