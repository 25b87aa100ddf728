/**
 * The warning about what an upgrade changes inside an add-on's CRDs. CRDs are not in the state, so this warning is how
 * a preview's JSON tells `review` of it. `review` reads its codes and its coded lines, and never its sentences.
 */
import * as z from "zod";
import { type SchemaChange, schemaChanges } from "../../kube/crd-schemas";
import { isAppliedFrom } from "../../kube/fingerprint";
import type { KubeObject } from "../../kube/object";
import { needsApplying } from "../objects/drift/stack-drift";
import type { CrdPair } from "./crds";

const CODE = "[crd-changes]";
const HEAD = /^(?:\w+: )?\[crd-changes\] (\S+) /;
const LINE = /^ {2}\[(removed|required)\] (\S+) (\S+) (\[.*\])(?: \+(\d+))?$/;
const LINES_LEFT_OUT = /^ {2}\[more\] (\d+)$/m;

const MOST_LINES = 30;
const MOST_PATHS = 10;
const LONGEST_PATH = 200;

export interface ReportedChange extends SchemaChange {
  /** How many more fields there are than `paths` lists. */
  readonly morePaths: number;
}

export interface CrdChanges {
  readonly addon: string;
  readonly changes: readonly ReportedChange[];
  /** How many more changes there are than `changes` lists. Removals are listed first. */
  readonly moreChanges: number;
}

/** At most one warning. `applied` are those of the wanted CRDs that may be applied. */
export function crdChangeWarnings(addon: string, pairs: readonly CrdPair[], applied: readonly KubeObject[]): string[] {
  const found = pairs.flatMap(({ wanted, live }) =>
    live && applied.includes(wanted) && isOutdated(wanted, live) ? schemaChanges(live, wanted) : [],
  );
  if (found.length === 0) return [];
  const removals = found.filter(({ change }) => change === "removed");
  const requirements = found.filter(({ change }) => change === "required");
  const lines = [
    `${CODE} ${addon} has other CRD schemas than the cluster. Applying them changes these fields:`,
    ...[...removals, ...requirements].slice(0, MOST_LINES).map(lineOf),
    found.length > MOST_LINES && `  [more] ${found.length - MOST_LINES}`,
    removals.length > 0 &&
      "Stored objects lose the values of a removed field. Save them first, with kubectl get -o yaml.",
    requirements.length > 0 && "An object that lacks a required field is refused, so add it to your own manifests.",
  ];
  return [lines.filter((line) => line !== false).join("\n")];
}

/** A controller may extend the schemas of a CRD that we have applied, and those stay as they are. */
function isOutdated(wanted: KubeObject, live: KubeObject): boolean {
  return !isAppliedFrom(wanted, live) || needsApplying(live);
}

function lineOf({ change, crd, version, paths }: SchemaChange): string {
  // A long path keeps its end, which names the field.
  const listed = paths
    .slice(0, MOST_PATHS)
    .map((path) => (path.length > LONGEST_PATH ? `…${path.slice(-LONGEST_PATH)}` : path));
  const more = paths.length > MOST_PATHS ? ` +${paths.length - MOST_PATHS}` : "";
  return `  [${change}] ${crd} ${version} ${JSON.stringify(listed)}${more}`;
}

/** Reads that warning, with the `warning: ` that Pulumi puts before it. Undefined for any other or a damaged message. */
export function readCrdChanges(message: string): CrdChanges | undefined {
  const addon = HEAD.exec(message)?.[1];
  if (addon === undefined) return undefined;
  const coded = message.split("\n").filter((line) => line.startsWith("  ") && !LINES_LEFT_OUT.test(line));
  const changes = coded.flatMap((line) => readLine(line) ?? []);
  if (changes.length === 0 || changes.length < coded.length) return undefined;
  return { addon, changes, moreChanges: Number(LINES_LEFT_OUT.exec(message)?.[1] ?? 0) };
}

function readLine(line: string): ReportedChange | undefined {
  const [, change, crd = "", version = "", list = "", more = "0"] = LINE.exec(line) ?? [];
  const paths = readTexts(list);
  if (!paths || (change !== "removed" && change !== "required")) return undefined;
  return { change, crd, version, paths, morePaths: Number(more) };
}

function readTexts(json: string): string[] | undefined {
  try {
    return z.array(z.string()).safeParse(JSON.parse(json)).data;
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}
