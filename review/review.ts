import { type Action, type Change, changesIn, readUrn } from "./changes";
import { commentOf, type Section } from "./comment";
import { crdChangesIn, lostFields } from "./crd-changes";
import { destructiveChangesIn } from "./destructive-changes";
import { isChartBookkeeping } from "./hooks";
import { block, code, counted } from "./markdown";
import type { Preview } from "./preview";
import { withoutSecrets } from "./secrets";
import { isResource, sectionsOf } from "./sections";
import { isCheckRun, isRerunForDrift, isTeardownRun } from "./tasks";

export interface Review {
  readonly markdown: string;
  /** Also true of a failed preview, which stops before it has listed what would be removed. */
  readonly destructive: boolean;
}

export function reviewOf(preview: Preview): Review {
  const changes = changesIn(preview.steps);
  const crdChanges = crdChangesIn(preview, changes);
  const destructiveLines = [...destructiveChangesIn(changes), ...crdChanges.flatMap(lostFields)].map(
    (line) => `- ${line}`,
  );
  const errors = messagesIn(preview, "error");
  const warnings = messagesIn(
    preview,
    "warning",
    crdChanges.map(({ message }) => message),
  );
  const parts = sectionsOf(changes, preview, crdChanges);
  const totals = [resourceTotals(changes), bookkeepingTotal(changes), commandTotals(changes)].filter(Boolean);

  const stack = preview.steps[0] && ` of ${code(readUrn(preview.steps[0].urn).stack)}`;
  const verdict = verdictOf(errors.length > 0, destructiveLines.length, totals.length + parts.length > 0);
  const opening = [`## Preview${stack ?? ""}: ${verdict}`, ...totals].join("\n\n");
  const urgent = [...section("Errors", errors), ...section("Destructive", destructiveLines)];
  return {
    markdown: commentOf(opening, urgent, [...parts, ...section("Warnings", warnings)]),
    destructive: urgent.length > 0,
  };
}

function section(heading: string, entries: readonly string[]): Section[] {
  return entries.length > 0 ? [{ heading, entries }] : [];
}

function verdictOf(failed: boolean, destructiveCount: number, changes: boolean): string {
  if (failed) return "failed, so this review is incomplete";
  if (destructiveCount > 0) return counted(destructiveCount, "destructive change");
  return changes ? "nothing destructive" : "no changes";
}

function messagesIn({ diagnostics }: Preview, wanted: string, shownElsewhere: readonly string[] = []): string[] {
  const messages = diagnostics.filter(({ severity }) => severity === wanted).map(({ message }) => message);
  return [...new Set(messages)]
    .filter((message) => !shownElsewhere.includes(message))
    .map((message) => block(withoutSecrets(message)));
}

const VERBS: Record<Action, string> = {
  create: "add",
  import: "take over",
  update: "change",
  replace: "replace",
  delete: "remove",
};

function resourceTotals(changes: readonly Change[]): string {
  const resources = changes.filter((change) => isResource(change) && !(change.retained && change.action === "delete"));
  const totals = Object.entries(VERBS).flatMap(([wanted, verb]) => {
    const { length } = resources.filter(({ action }) => action === wanted);
    return length > 0 ? [`${length} to ${verb}`] : [];
  });
  return totals.length > 0 ? `${totals.join(", ")}.` : "";
}

function bookkeepingTotal(changes: readonly Change[]): string {
  const { length } = changes.filter(({ onlyBookkeeping }) => onlyBookkeeping);
  return length > 0 ? `Only our own bookkeeping annotations change on ${counted(length, "object")}.` : "";
}

/**
 * Checks are only counted, not listed: one is replaced whenever the objects that it checks change, which is routine.
 */
function commandTotals(changes: readonly Change[]): string {
  const teardowns = changes.filter((change) => isTeardownRun(change) && !isChartBookkeeping(change));
  const counts = { check: changes.filter(isCheckRun).length, "teardown step": teardowns.length };
  const totals = Object.entries(counts).flatMap(([noun, count]) => (count > 0 ? [counted(count, noun)] : []));
  const drifted = changes.filter(isCheckRun).filter(isRerunForDrift).length;
  const why = drifted > 0 ? ` The cluster has drifted, which is why ${counted(drifted, "check")} will run again.` : "";
  return totals.length > 0 ? `${totals.join(" and ")} will run.${why}` : "";
}
