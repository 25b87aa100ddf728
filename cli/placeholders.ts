/** `render` cannot decrypt a setting, so it plans with a stand-in value, and prints a placeholder where that lands. */

import { isUrl } from "../config/addons";
import { BadSettings, formatPath } from "../config/problems";
import {
  isEncrypted,
  leavesOf,
  overlap,
  type Path,
  parseWithSecrets,
  type SecretLeaf,
  unencryptedWarnings,
} from "../config/secret-settings";
import type { Settings } from "../config/settings";
import { Failure } from "../errors/failure";
import { type Fields, fieldsAt, isFields, textAt } from "../kube/fields";
import type { KubeObject } from "../kube/object";
import { withValueAt } from "../kube/paths";
import { ChartLandings } from "../plan/chart/landings";
import { withPlaceholdersNamed } from "../plan/identity/placeholders";
import { PLACEHOLDER } from "../plan/secret-text";
import type { SecretField } from "../sources/chart/chart";
import { isSecretObject, SECRET_DATA } from "../sources/secret-objects";

/** Valid as a name, a label's value, a pool, a version and base64. */
const WORD = "xsecretwordx";

/** For the settings that the word alone does not fit. */
const STAND_INS: readonly (readonly [path: RegExp, value: unknown])[] = [
  [/^imageRegistry$/, `${WORD}.invalid`],
  [/^https\.acme\.server$/, `https://${WORD}.invalid`],
  [/^(https|sites\.[^.]+)\.acme\.email$/, `${WORD}@${WORD}.invalid`],
  [/^(https|sites\.[^.]+)\.routes\.\d+\.path$/, `/${WORD}`],
  [/placement\.tolerations\.\d+$/, { key: WORD, operator: "Exists" }],
  [/\.patches\.\d+\.patch$/, { metadata: { annotations: { "cluster-addons/secret-patch": WORD } } }],
];

const NAMES_SOURCE = ["manifest", "chart", "repo", "valuesFiles", "kustomize"];

/** Checks a stack file's settings, in which secrets are still encrypted. */
export function parseEncrypted(written: Fields, warn: (line: string) => void): Settings {
  const secrets = leavesOf(written)
    .filter(({ value }) => isEncrypted(value))
    .map((leaf): SecretLeaf => ({ ...leaf, certain: true }));
  unencryptedWarnings(written, "the stack file").forEach(warn);
  for (const { path } of secrets) {
    refuseUnreadable(path, written);
    if (/\.patches\.\d+\.patch$/.test(path.join("."))) {
      warn(
        `${formatPath(path)} is secret, so it is not applied. Its targets have the annotation cluster-addons/secret-patch.`,
      );
    }
  }
  try {
    return parseWithSecrets(fieldsAt(withStandIns(written, [], [])), secrets);
  } catch (error) {
    if (!(error instanceof BadSettings)) throw error;
    // No stand-in is a certificate, a checksum or a whole section.
    const unfit = secrets.filter(({ path }) => error.problems.some((problem) => overlap(path, problem.path)));
    const settings = parseWithSecrets(fieldsAt(withStandIns(written, [], unfit)), secrets);
    for (const { path } of unfit) warn(`${formatPath(path)} is secret, so it is left out.`);
    return settings;
  }
}

/** Without these there are no objects to show. */
function refuseUnreadable(path: Path, written: Fields): void {
  const [section, addon = "", key] = path;
  const manifest = textAt(written, "addons", addon, "manifest");
  const picksDownload =
    manifest === undefined ? key === "sha256" || key === "version" : key === "sha256" && isUrl(manifest);
  if (section !== "addons" || !(key === undefined || NAMES_SOURCE.includes(String(key)) || picksDownload)) return;
  throw new Failure(
    "bad-input",
    `${formatPath(path)} is secret, and render cannot find the manifest without it.`,
    "use pulumi preview --diff, which can decrypt it.",
  );
}

function withStandIns(value: unknown, path: Path, leftOut: readonly SecretLeaf[]): unknown {
  if (isEncrypted(value)) {
    if (leftOut.some((leaf) => overlap(leaf.path, path))) return undefined;
    return STAND_INS.find(([pattern]) => pattern.test(path.join(".")))?.[1] ?? WORD;
  }
  if (Array.isArray(value)) {
    return value.map((item, at) => withStandIns(item, [...path, at], leftOut)).filter((item) => item !== undefined);
  }
  if (!isFields(value)) return value;
  const entries = Object.entries(value).map(([key, item]) => [key, withStandIns(item, [...path, key], leftOut)]);
  return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
}

/** Also for the IDs of these identities, which only Azure knows. */
export function withPlaceholders(objects: readonly KubeObject[], identities: readonly string[] = []): unknown[] {
  const text = withPlaceholdersNamed(JSON.stringify(objects), identities);
  return JSON.parse(text.replace(new RegExp(`${WORD}(\\.invalid)?`, "g"), PLACEHOLDER));
}

/** With a placeholder in each field that holds one of a chart's secret or generated values. */
export function withoutChartSecrets(object: KubeObject, fields: readonly SecretField[]): KubeObject {
  const isSecret = new ChartLandings(fields).testFor(object);
  return leavesOf(object)
    .filter(({ path, value }) => isSecret(value, path))
    .reduce((rest, { path }) => withValueAt(rest, path, PLACEHOLDER), object);
}

/** The keys stay, and so does an empty value. */
export function withoutSecretData(object: KubeObject): KubeObject {
  if (!isSecretObject(object)) return object;
  const hidden = SECRET_DATA.filter((field) => object[field]).map((field) => [
    field,
    Object.fromEntries(Object.entries(fieldsAt(object, field)).map(([key, value]) => [key, value && PLACEHOLDER])),
  ]);
  return { ...object, ...Object.fromEntries(hidden) };
}
