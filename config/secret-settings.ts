/** Which settings were given with `--secret`, and which of them cannot stay secret. */
import { type Fields, isFields, valueAt } from "../kube/fields";
import { BadSettings, formatPath, type Problem } from "./problems";
import { parseSettings, type Settings } from "./settings";

export type Path = readonly (string | number)[];

export interface Leaf {
  readonly path: Path;
  readonly value: unknown;
}

export interface SecretLeaf extends Leaf {
  /** False where the stack file does not show the value, which then may as well be a plain one. */
  readonly certain: boolean;
}

/** Pulumi encrypts no resource's name or ID, and an Azure ID holds the subscription, the group and the name. */
const NAMES_A_RESOURCE = new RegExp(
  `^(${[
    "cluster",
    "identities",
    "grants",
    "addons\\.[^.]+\\.(namespace|dependsOn|formerly|identity|releaseName)",
    "((addons|edges)\\.[^.]+|edge)\\.patches\\.\\d+\\.(target|patch\\.(apiVersion|kind|metadata\\.name(space)?))",
    "(edge|edges\\.[^.]+)\\.(controller|gateway|dnsLabel|publicIp)",
    "(https|sites\\.[^.]+)\\.(hosts|edges|azureDns|reuseSecret|routes\\.\\d+\\.(host|namespace))",
  ].join("|")})(\\.|$)`,
);

export function leavesOf(value: unknown, path: Path = []): Leaf[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => leavesOf(item, [...path, index]));
  if (!isFields(value) || isEncrypted(value)) return [{ path, value }];
  return Object.entries(value).flatMap(([key, item]) => leavesOf(item, [...path, key]));
}

/** How a stack file holds a secret. */
export function isEncrypted(value: unknown): boolean {
  return isFields(value) && Object.keys(value).join() === "secure";
}

export function namesAResource({ path }: Leaf): boolean {
  return NAMES_A_RESOURCE.test(path.join("."));
}

/**
 * Pulumi tells a program only which top-level keys hold a secret. Within those, a value is public only if the stack
 * file has that same value in clear. That stays safe when the values came from ESC or from another file.
 */
export function secretLeavesIn(settings: Fields, secretKeys: readonly string[], written: Fields): SecretLeaf[] {
  return secretKeys.flatMap((key) => {
    const found = leavesOf(settings[key], [key]).flatMap(({ path, value }): SecretLeaf[] => {
      if (value === "" || value === null || value === undefined) return [];
      const certain = path.some((_, at) => isEncrypted(valueAt(written, ...path.slice(0, at + 1))));
      // Inside a map, Pulumi keeps only text as a secret.
      const mayBeSecret = typeof value === "string" || path.length === 1;
      const inClear = String(valueAt(written, ...path)) === String(value);
      return certain || (mayBeSecret && !inClear) ? [{ path, value, certain }] : [];
    });
    // The key's secret is one of these, so if each names a resource, the secret does.
    return found.every(namesAResource) ? found.map((leaf) => ({ ...leaf, certain: true })) : found;
  });
}

/** As `parseSettings`. It also refuses a secret that would name a resource, and its errors show no secret's value. */
export function parseWithSecrets(settings: Fields, secrets: readonly SecretLeaf[]): Settings {
  refuseSecretNames(settings, secrets);
  refuseSecretsAmongValues(settings, secrets);
  try {
    return parseSettings(settings);
  } catch (error) {
    if (!(error instanceof BadSettings)) throw error;
    const hidden = (problem: Problem): Problem => ({
      ...problem,
      secret: secrets.some(({ path }) => overlap(path, problem.path)),
    });
    throw new BadSettings(error.problems.map(hidden), settings);
  }
}

function refuseSecretNames(settings: Fields, secrets: readonly SecretLeaf[]): void {
  const names = secrets.filter((leaf) => leaf.certain && namesAResource(leaf));
  if (names.length === 0) return;
  const fix =
    "it names a resource, and Pulumi keeps every name in clear. Set it without --secret, and give --secret --path only to the values that need it";
  const problems = names.map(({ path }) => ({ path, fix, secret: true, complaint: "cannot stay secret" }));
  throw new BadSettings(problems, settings);
}

/** Only what is under `secretValues` is followed through a chart's templates. */
function refuseSecretsAmongValues(settings: Fields, secrets: readonly SecretLeaf[]): void {
  const problems = secrets
    .filter(({ certain, path }) => certain && path[0] === "addons" && path[2] === "values")
    .map(({ path }) => ({
      path,
      fix: `move it to ${formatPath(path.with(2, "secretValues"))}`,
      secret: true,
      complaint: "cannot stay secret among a chart's values",
    }));
  if (problems.length > 0) throw new BadSettings(problems, settings);
}

export function isSecretValue(path: Path): boolean {
  return path[0] === "addons" && path[2] === "secretValues";
}

/** `written` are the settings of a stack file. Inside a map, Pulumi encrypts only text. */
export function unencryptedWarnings(written: Fields, stackFile: string): string[] {
  return leavesOf(written)
    .filter(({ path, value }) => isSecretValue(path) && typeof value === "string" && value !== "")
    .map(({ path }) => {
      const setting = formatPath(path);
      return `${setting} is not encrypted in ${stackFile}. Set it again with pulumi config set --secret --path, and change it if the file was shared.`;
    });
}

/** Whether one path is the other, or lies inside it. */
export function overlap(a: readonly PropertyKey[], b: readonly PropertyKey[]): boolean {
  return a.slice(0, b.length).every((key, at) => key === b[at]);
}

/** For names that may be secrets. Refusing them would refuse every stack that takes its settings from elsewhere. */
export function uncertainNameWarnings(secrets: readonly SecretLeaf[], stackFile: string): string[] {
  const names = secrets.filter(namesAResource).map(({ path }) => formatPath(path));
  if (names.length === 0) return [];
  const listed = `${names.slice(0, 10).join(", ")}${names.length > 10 ? ` and ${names.length - 10} more` : ""}`;
  return [
    `Some settings are secret, and ${stackFile} does not show which. So the values beside them are kept secret too, except those that name a resource, which are stored in clear: ${listed}. If one of those is a secret, do not deploy it.`,
  ];
}
