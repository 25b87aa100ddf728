import type * as z from "zod";
import { Failure } from "../errors/failure";
import { nearest } from "../errors/wording";
import { isFields, valueAt } from "../kube/fields";

/** One bad setting. Its value is looked up when the problem is shown. */
export interface Problem {
  readonly path: readonly PropertyKey[];
  readonly fix: string;
  /** An unknown key may be a misspelt secret, so its text is not shown. */
  readonly unknownKey?: boolean;
  /** It was given with `--secret`, or holds a value that was. */
  readonly secret?: boolean;
  /** Text to show instead of the value. */
  readonly complaint?: string;
}

export function problemsOf(issues: readonly z.core.$ZodIssue[], base: readonly PropertyKey[] = []): Problem[] {
  return issues.flatMap((issue): Problem[] => {
    const path = [...base, ...issue.path];
    if (issue.code === "unrecognized_keys") {
      return issue.keys.map((key) => {
        const guess = nearest(key, issue.message.split(", "));
        const fix = guess
          ? `did you mean ${guess}?`
          : `check its indentation, or remove it; the known keys are ${issue.message}`;
        return { path: [...path, key], fix, unknownKey: true };
      });
    }
    if (issue.code === "invalid_key")
      return issue.issues.map(({ message }) => ({ path, fix: `rename it: ${message}` }));
    if (issue.code === "invalid_union") {
      // The branch that accepted the value's type has the useful complaints.
      const meant = issue.errors.find((branch) => branch.every(isAboutContent));
      if (meant) return problemsOf(meant, path);
    }
    return [{ path, fix: issue.message }];
  });
}

function isAboutContent({ code, path }: z.core.$ZodIssue): boolean {
  return path.length > 0 || (code !== "invalid_type" && code !== "invalid_value");
}

const SECRET_PATH =
  /^kubeconfig|^(https|sites\.[^.]+)\.(acme\.(secrets|externalAccountBinding)|certificate|.*Bundle$)|^addons\.[^.]+\.secretValues/;
const LONGEST_VALUE = 80;
const MOST_SHOWN = 100;

export function formatPath(path: readonly PropertyKey[]): string {
  return path.map((key, at) => (typeof key === "number" ? `[${key}]` : `${at ? "." : ""}${String(key)}`)).join("");
}

function formatValue({ path, unknownKey, secret, complaint }: Problem, settings: unknown): string {
  const value = valueAt(settings, ...path);
  if (complaint) return complaint;
  if (unknownKey) return "is not a setting";
  if (value === undefined) return "is missing";
  if (secret || SECRET_PATH.test(formatPath(path))) return "is not valid (its value is not shown)";
  if (isFields(value)) return `is { ${shortened(Object.keys(value).join(", "), 4 * LONGEST_VALUE)} }`;
  const text = JSON.stringify(value, (_key, item: unknown) => (isFields(item) ? "…" : item))
    // A URL may carry a password or a signature.
    .replace(/\/\/[^"]*@/g, "//…@")
    .replace(/(:\/\/[^?"]*)\?[^"]*/, "$1?…");
  return `is ${shortened(text, LONGEST_VALUE)}`;
}

function shortened(text: string, longest: number): string {
  return text.length > longest ? `${text.slice(0, longest)}…` : text;
}

/** Keeps its problems, so that a caller who knows which settings are secret can describe them again without their values. */
export class BadSettings extends Failure {
  constructor(
    readonly problems: readonly Problem[],
    settings: unknown,
  ) {
    super("bad-input", describe(problems, settings));
  }
}

export function badSettings(problems: readonly Problem[], settings: unknown): Failure {
  return new BadSettings(problems, settings);
}

function describe(problems: readonly Problem[], settings: unknown): string {
  const lines = problems
    .slice(0, MOST_SHOWN)
    .map(
      (problem) =>
        `  ${formatPath(problem.path) || "the settings"} ${formatValue(problem, settings)}\n    Fix: ${problem.fix}`,
    );
  const count = problems.length === 1 ? "1 setting is" : `${problems.length} settings are`;
  const more = problems.length > MOST_SHOWN ? [`  and ${problems.length - MOST_SHOWN} more`] : [];
  return [`${count} wrong. Nothing was changed.`, ...lines, ...more].join("\n");
}
