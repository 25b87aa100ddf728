/** YAML as Kubernetes reads it. kubectl's parser follows neither YAML 1.1 nor 1.2, so no preset fits. */
import {
  CORE_SCHEMA,
  defineScalarTag,
  dump,
  loadAll,
  mergeTag,
  NOT_RESOLVED,
  type Schema,
  timestampTag,
  YAMLException,
} from "js-yaml";
import { Failure } from "../errors/failure";

const TRUE = /^(y|Y|yes|Yes|YES|on|On|ON|true|True|TRUE)$/;
const FALSE = /^(n|N|no|No|NO|off|Off|OFF|false|False|FALSE)$/;
const DIGITS = [..."+-0123456789"];

function readInteger(source: string): number | typeof NOT_RESOLVED {
  const [, sign, digits] = /^([-+]?)(0x[\da-f]+|0o?[0-7]+|0b[01]+|0|[1-9]\d*)$/i.exec(source.replaceAll("_", "")) ?? [];
  if (digits === undefined) return NOT_RESOLVED;
  const value = Number(/^0\d/.test(digits) ? `0o${digits}` : digits);
  return sign === "-" && value !== 0 ? -value : value;
}

function readFloat(source: string): number | typeof NOT_RESOLVED {
  if (/^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/.test(source)) return Number.NaN;
  const plain = source.startsWith(".") ? source : source.replaceAll("_", "");
  const number = /^[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?$/.test(plain) ? Number(plain) : Number.NaN;
  return Number.isFinite(number) ? number : NOT_RESOLVED;
}

const BOOL = "tag:yaml.org,2002:bool";
const INT = "tag:yaml.org,2002:int";
const FLOAT = "tag:yaml.org,2002:float";

/** Pulumi reads its own files as YAML 1.2, but with merge keys, and with Go's numbers, as kubectl does. */
export const PULUMI_SCHEMA = CORE_SCHEMA.withTags(
  mergeTag,
  defineScalarTag(INT, {
    implicit: true,
    implicitFirstChars: DIGITS,
    resolve: readInteger,
    identify: Number.isInteger,
  }),
  defineScalarTag(FLOAT, {
    implicit: true,
    implicitFirstChars: [...DIGITS, "."],
    resolve: readFloat,
    identify: (value) => typeof value === "number",
  }),
);

const KUBERNETES_SCHEMA = PULUMI_SCHEMA.withTags(
  defineScalarTag(BOOL, {
    implicit: true,
    implicitFirstChars: [..."yYnNoOtTfF"],
    resolve: (source) => TRUE.test(source) || (FALSE.test(source) ? false : NOT_RESOLVED),
    identify: (value) => typeof value === "boolean",
  }),
);

/** Leaves each number and each flag as the text that it was written as. */
export const SPELLING_SCHEMA = CORE_SCHEMA.withTags(
  mergeTag,
  ...[BOOL, INT, FLOAT].map((tag) => defineScalarTag(tag, { resolve: (source) => source, identify: () => false })),
);

/** The number that Pulumi reads this text as, if it does. */
export function numberIn(source: string): number | undefined {
  return [readInteger(source), readFloat(source)].find((value) => typeof value === "number");
}

export interface YamlDocument {
  readonly value: unknown;
  /** `file:line`, for messages. */
  readonly origin: string;
}

/** Aliases can blow a small file up without bound. The largest real manifest that we know has 100,000 values in 4 MB. */
const LIMITS = { values: 2_000_000, characters: 64_000_000 };
/** Real CRDs reach about 30 levels. */
const DEEPEST = 100;
const UNDER_INDENTED = "deficient indentation";
/** Lines to indent in one document, each of which means reading it again. */
const MOST_INDENTED = 100;

/** The documents of a file, without the empty ones. */
export function readYaml(text: string, file: string, schema: Schema = KUBERNETES_SCHEMA): YamlDocument[] {
  const documents: YamlDocument[] = [];
  const budget = { ...LIMITS };
  let line = 1;
  // Split as kubectl does, which also tells each document's line. Joined files bring their byte order marks along.
  for (const chunk of text.replace(/^\uFEFF/gm, "").split(/^(?=---(?:\s|$))/m)) {
    const lines = chunk.split("\n");
    const origin = `${file}:${
      line +
      Math.max(
        0,
        lines.findIndex((text) => !/^(---)?\s*(#|$)/.test(text)),
      )
    }`;
    for (const value of parse(chunk, file, line, schema)) {
      checkValue(value, origin, budget, 0);
      if (value !== null && value !== undefined) documents.push({ value, origin });
    }
    line += lines.length - 1;
  }
  return documents;
}

function parse(chunk: string, file: string, firstLine: number, schema: Schema): unknown[] {
  const read = tryToLoad(chunk, schema);
  if (Array.isArray(read)) return read;
  const reindented = withFlowIndented(chunk, read, schema);
  if (reindented) return reindented;
  // The parser's own message quotes the file, which may hold secrets.
  throw new Failure(
    "bad-input",
    `${file}:${firstLine + (read.mark?.line ?? 0)} is not valid YAML: ${withoutQuoted(read.reason)}.`,
    remedyFor(chunk, read),
  );
}

/** An unquoted password that starts with * or ! is read as an alias or a tag, which the reason names. */
function withoutQuoted(reason: string): string {
  return reason.replace(/(?<=alias|tag handle) ".*| (with )?!<.*|(?<=such characters): .*/s, "");
}

function tryToLoad(chunk: string, schema: Schema): unknown[] | YAMLException {
  try {
    // `json` lets the last of two equal keys win, as kubectl does.
    return loadAll(chunk, { schema, json: true, maxDepth: DEEPEST });
  } catch (error) {
    if (error instanceof YAMLException) return error;
    throw error;
  }
}

/** Inside brackets and quotes kubectl ignores indentation, which there adds nothing to a value. So each such line is given some. */
function withFlowIndented(chunk: string, error: YAMLException, schema: Schema): unknown[] | undefined {
  const lines = chunk.split("\n");
  let read: unknown[] | YAMLException = error;
  const rereads = Math.min(MOST_INDENTED, LIMITS.characters / chunk.length);
  for (let left = rereads, last = -1; left > 0 && !Array.isArray(read); left--) {
    const line: number = read.mark?.line ?? last;
    if (read.reason !== UNDER_INDENTED || line <= last || !lines[line]) return undefined;
    lines[line] = `${" ".repeat(4 * DEEPEST)}${lines[line]}`;
    read = tryToLoad(lines.join("\n"), schema);
    last = line;
  }
  return Array.isArray(read) ? read : undefined;
}

/** The usual causes that the parser's words do not name. */
function remedyFor(chunk: string, { reason }: YAMLException): string | undefined {
  if (/^```/m.test(chunk)) return "remove the Markdown fence lines (```).";
  if (/(^|[\s[,])\*\./m.test(chunk)) return 'put a wildcard in quotes, as in "*.example.org".';
  if (/^(unidentified alias|unknown scalar tag)/.test(reason)) return "put a value that starts with * or ! in quotes.";
  if (chunk.includes("\u00a0")) return "replace the non-breaking spaces with plain ones.";
  return reason === UNDER_INDENTED ? "close the bracket or quote above, or indent this line further." : undefined;
}

function checkValue(value: unknown, origin: string, budget: typeof LIMITS, depth: number): void {
  budget.values -= 1;
  if (typeof value === "string") budget.characters -= value.length;
  if (budget.values < 0 || budget.characters < 0) {
    throw new Failure("bad-input", `${origin} makes the file expand past the limit of 2 million values or 64 MB.`);
  }
  if (depth > DEEPEST) {
    throw new Failure(
      "bad-input",
      `${origin} is nested more than ${DEEPEST} levels deep, or an alias contains itself.`,
    );
  }
  if (Number.isNaN(value)) {
    throw new Failure("bad-input", `${origin} holds .inf or .nan, which Kubernetes cannot store.`, "put it in quotes.");
  }
  if (typeof value !== "object" || value === null) return;
  for (const [key, item] of Object.entries(value)) {
    budget.characters -= key.length;
    checkValue(item, origin, budget, depth + 1);
  }
}

export function writeYaml(value: unknown): string {
  return dump(value, { schema: KUBERNETES_SCHEMA.withTags(timestampTag), noRefs: true, lineWidth: -1 });
}
