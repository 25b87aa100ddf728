/** The parts of `pulumi preview --json` that a review reads. */
import * as z from "zod";
import { Failure } from "../errors/failure";
import { type Fields, isFields, valueAt } from "../kube/fields";

const fields = z.custom<Fields>(isFields);

const stateSchema = z.object({
  urn: z.string().optional(),
  custom: z.boolean().default(false),
  parent: z.string().optional(),
  inputs: fields.default({}),
  outputs: fields.default({}),
  retainOnDelete: z.boolean().default(false),
});

/** An operation that is not known here might destroy something, so it is refused. */
const opSchema = z.enum([
  ...(["create", "update", "replace", "delete", "import", "import-replacement", "delete-replaced"] as const),
  ...(["same", "refresh", "diff", "create-replacement", "remove-pending-replace", "extend-parameterize"] as const),
  ...(["read", "read-replacement", "discard", "discard-replaced"] as const),
]);

const stepSchema = z.object({
  op: opSchema,
  urn: z.string().startsWith("urn:pulumi:"),
  oldState: stateSchema.optional(),
  newState: stateSchema.optional(),
  diffReasons: z.array(z.string()).default([]),
  replaceReasons: z.array(z.string()).default([]),
  detailedDiff: fields.nullish(),
});

const previewSchema = z.object({
  config: fields.default({}),
  steps: z.array(stepSchema).default([]),
  diagnostics: z.array(z.object({ message: z.string().default(""), severity: z.string().optional() })).default([]),
});

export type Step = z.output<typeof stepSchema>;
export type Preview = z.output<typeof previewSchema>;

const REMEDY = "give the whole standard output of pulumi preview --json, and nothing else.";

/** An object may have 100 levels, and a step puts a few around it. */
const DEEPEST = 200;

function isTooDeep(value: unknown, room = DEEPEST): boolean {
  if (typeof value !== "object" || value === null) return false;
  return room === 0 || Object.values(value).some((item) => isTooDeep(item, room - 1));
}

export function parsePreview(text: string, origin: string): Preview {
  const refusal = (problem: string): Failure => new Failure("bad-input", `${origin} ${problem}.`, REMEDY);
  if (text.trim() === "") throw refusal("is empty, as it is when Pulumi stops before the preview starts");
  let document: unknown;
  try {
    document = JSON.parse(text);
  } catch {
    // The parser's own message quotes the text, which may hold a secret.
    if (/^\s*\{"sequence":/.test(text)) throw refusal("is a stream of engine events, such as pulumi up --json prints");
    throw refusal(/^\s*\{/.test(text) ? "is JSON that is cut short or has other text in it" : "is not JSON");
  }
  if (valueAt(document, "steps") === undefined && valueAt(document, "diagnostics") === undefined) {
    throw refusal("is JSON, but not a preview: it has no steps");
  }
  if (isTooDeep(document)) throw refusal(`is nested more than ${DEEPEST} levels deep, the limit for a preview`);
  const parsed = previewSchema.safeParse(document);
  if (!parsed.success)
    throw refusal(`is not a preview: ${parsed.error.issues[0]?.path.join(".")} is not as Pulumi writes it`);
  return parsed.data;
}
