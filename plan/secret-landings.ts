/** Where secret settings end up in objects, tasks and messages. */

import { isDeepStrictEqual } from "node:util";
import { BUILT_INS } from "../addons/table";
import type { Patch } from "../config/patches";
import { formatPath } from "../config/problems";
import {
  isSecretValue,
  type Leaf,
  leavesOf,
  namesAResource,
  type Path,
  type SecretLeaf,
} from "../config/secret-settings";
import type { Settings } from "../config/settings";
import { LABEL_VALUE } from "../config/values";
import { Failure } from "../errors/failure";
import { listAt, textAt, valueAt } from "../kube/fields";
import { withoutQuery } from "../sources/download";
import { SECRET_DATA } from "../sources/secret-objects";
import { blank, DISTINCT_LENGTH, holdsAny, type Pattern, patternsFor } from "./secret-text";

/** These settings reach only a kubeconfig input or a Secret's data, which are always secret. */
const ALWAYS_SECRET = /^(kubeconfig$|(https|sites\.[^.]+)\.(acme\.secrets\.|certificate\.(crt|key)$))/;

/** One secret value of a patch. */
interface PatchedField extends Leaf {
  /** The add-on's name, or an edge's part. */
  readonly part: string;
  readonly target: Patch["target"];
  /** The secret setting: the value itself, or the whole patch as text. */
  readonly setting: SecretLeaf;
}

/** What is known of an object when it is registered. A name that is not known yet matches any. */
export interface Landing {
  readonly part: string;
  readonly kind: string;
  readonly name?: string;
  readonly namespace?: string;
}

/** Finds a patch's secret values by their place in the patched object, and any other secret setting by its text. */
export class SecretLandings {
  private readonly patched: readonly PatchedField[];
  private readonly chartValues: readonly Leaf[];
  private readonly texts: readonly Pattern[];
  private readonly quotable: readonly Pattern[];

  constructor(secrets: readonly SecretLeaf[], settings: Settings) {
    const hidden = secrets.filter((leaf) => !namesAResource(leaf) && !ALWAYS_SECRET.test(leaf.path.join(".")));
    this.patched = hidden.flatMap((leaf) => patchedFields(leaf, settings));
    for (const field of this.patched) refuseExposed(field);
    // The plan may copy a patched value to another object, as it does the solver's image to the canary.
    const mayBeCopied = ({ certain, value }: SecretLeaf): boolean => certain && String(value).length >= DISTINCT_LENGTH;
    const followed = hidden
      // A chart's revision knows which of its fields hold these.
      .filter(({ path }) => !isSecretValue(path))
      .filter((leaf) => patchAt(leaf.path) === undefined || mayBeCopied(leaf));
    const texts = followed.flatMap((leaf) => formsOf(leaf, settings));
    this.texts = patternsFor(texts);
    this.chartValues = leavesOf(settings).filter(({ path, value }) => isSecretValue(path) && typeof value === "string");
    const values = [...this.patched, ...this.chartValues]
      .map(({ value }) => String(value))
      .filter(({ length }) => length > 2);
    this.quotable = patternsFor([...texts, ...values]);
  }

  get isEmpty(): boolean {
    return this.patched.length + this.chartValues.length + this.texts.length === 0;
  }

  holdsSecret(text: string): boolean {
    return holdsAny(text, this.texts);
  }

  isInValue(root: unknown): boolean {
    return leavesOf(root).some(({ value }) => this.holdsSecret(String(value)));
  }

  /** The fields of an object that a secret patch sets. A list counts whole, because a patch's items move when merged. */
  fieldsOf({ part, kind, name, namespace }: Landing): Path[] {
    const fits = (wanted?: string, found?: string): boolean => !wanted || !found || wanted === found;
    return this.patched
      .filter((field) => field.part === part && field.target.kind === kind)
      .filter(({ target }) => fits(target.name, name) && fits(target.namespace, namespace))
      .map(({ path }) => {
        const item = path.findIndex((key) => typeof key === "number");
        return item < 0 ? path : path.slice(0, item);
      });
  }

  /** Whether a runner's assignment holds a secret, as a value, in the patches for its CRDs, or in what a handover copies. */
  isInAssignment(assignment: unknown): boolean {
    // A handover has the controller's patched arguments and ConfigMaps, whose values are not all followed by their text.
    const handsOver = textAt(assignment, "task", "do") === "hand-over";
    if (handsOver && this.patched.some(({ part }) => BUILT_INS.get(part)?.handover)) return true;
    const targets = listAt(assignment, "task", "patches").map((patch) => valueAt(patch, "target"));
    return (
      this.patched.some(({ target }) => targets.some((other) => isDeepStrictEqual(target, other))) ||
      this.isInValue(assignment)
    );
  }

  /** Pulumi blanks a secret in a message only where it is quoted whole and unchanged. */
  redact(message: string): string {
    return blank(message, this.quotable);
  }
}

/** The path of the patch whose body this setting is, or is in. */
function patchAt(path: Path): Path | undefined {
  const length = path[0] === "edge" ? 3 : 4;
  return path[length - 2] === "patches" && path[length] === "patch" ? path.slice(0, length) : undefined;
}

function patchedFields(setting: SecretLeaf, { addons, edge, edges }: Settings): PatchedField[] {
  const at = patchAt(setting.path);
  if (!at) return [];
  const name = String(at.at(-3));
  const part = at[0] === "edges" ? `edges.${name}` : name;
  const section = at[0] === "addons" ? addons[name] : at[0] === "edges" ? edges[name] : edge;
  const patch = typeof section === "object" ? section.patches?.[Number(at.at(-1))] : undefined;
  if (!patch) return [];
  const within = setting.path.slice(at.length + 1);
  return leavesOf(valueAt(patch.patch, ...within), within)
    .filter(({ path, value }) => value !== null && path.at(-1) !== "$patch")
    .filter(({ path, value }) => !namesAResource({ path: [...at, "patch", ...path], value }))
    .map((leaf) => ({ ...leaf, part, target: patch.target, setting }));
}

const TAKES_TEXT = /(^|\.)((annotations|labels|matchLabels|nodeSelector)\..+|env\.\d+\.value|(args|command)\.\d+)$/;

function refuseExposed({ path, value, target, setting }: PatchedField): void {
  const refusal = (problem: string, fix: string): Failure =>
    new Failure("bad-input", `${formatPath(setting.path)} is secret, and ${problem}. Nothing was changed.`, fix);
  // The provider drops the secret mark from all of a Secret's other fields.
  if (target.kind === "Secret" && !SECRET_DATA.includes(String(path[0])) && setting.certain) {
    throw refusal(
      `sets ${formatPath(path)} of a Secret, where Pulumi hides only data and stringData`,
      "put the value under stringData, or set this field in another patch, without --secret.",
    );
  }
  const quoted = quotedInRefusal(target.kind, path, value);
  if (quoted) throw refusal(`its ${formatPath(path)} ${quoted.problem}`, quoted.fix);
}

/** The API server's refusals quote the value, and Pulumi does not know a value inside a setting's text as a secret. */
export function quotedInRefusal(
  kind: string,
  path: Path,
  value: unknown,
): { problem: string; fix: string } | undefined {
  const field = path.join(".");
  const takesText = TAKES_TEXT.test(field) || (kind === "ConfigMap" && path[0] === "data");
  if (takesText && typeof value !== "string") return { problem: "is not text", fix: "put it in quotes." };
  if (!/(^|\.)(metadata\.labels|matchLabels|nodeSelector)\./.test(field) || LABEL_VALUE.test(String(value)))
    return undefined;
  return {
    problem: "is not a label's value",
    fix: "give at most 63 letters, digits, hyphens, dots and underscores, or use an annotation.",
  };
}

/** The setting as it was given, and as the plan rewrites it. */
function formsOf({ path, value }: Leaf, settings: Settings): string[] {
  const given = String(value);
  // A taint's text is split, and the pool's tolerations come before the user's own.
  if (path.includes("placement")) return [given, ...given.trim().replace(/:\w+$/, "").split("=")];
  const parsed = String(valueAt(settings, ...path) ?? given);
  return [given, parsed, withoutQuery(parsed), Buffer.from(parsed).toString("base64")].filter(
    (form) => form === given || form === parsed || form.length >= DISTINCT_LENGTH,
  );
}
