/** Changes inside CRDs, which a preview has only as a warning of the preflight's. */
import { type CrdChanges, type ReportedChange, readCrdChanges } from "../cluster/preflight/crd-changes";
import { textAt } from "../kube/fields";
import type { Change } from "./changes";
import { code, codeList, counted } from "./markdown";
import type { Preview } from "./preview";
import { runs, taskIn } from "./tasks";

export interface AppliedCrdChanges extends CrdChanges {
  /** The section of the review that they belong to. */
  readonly part: string;
  /** The warning that they were read from. */
  readonly message: string;
}

/** Those whose CRDs this update applies. Any other such warning stays among the review's warnings. */
export function crdChangesIn({ diagnostics }: Preview, changes: readonly Change[]): AppliedCrdChanges[] {
  const applying = changes.filter((change) => runs(change, "apply-crds") && change.action !== "delete");
  const warnings = diagnostics.filter(({ severity }) => severity === "warning").map(({ message }) => message);
  return [...new Set(warnings)].flatMap((message) => {
    const found = readCrdChanges(message);
    const step = found && stepOf(found.addon, applying);
    return found && step ? [{ ...found, part: step.part, message }] : [];
  });
}

function stepOf(addon: string, applying: readonly Change[]): Change | undefined {
  const addonOf = ({ after }: Change): string | undefined => textAt(taskIn(after), "source", "addon");
  // A secret setting hides the task. A section's name is the add-on's, after its component's in a library's program.
  const hidden = applying.filter((change) => addonOf(change) === undefined);
  return (
    applying.find((change) => addonOf(change) === addon) ??
    hidden.find(({ part }) => part === addon) ??
    hidden.find(({ part }) => part.endsWith(`-${addon}`))
  );
}

function pathList({ paths, morePaths }: ReportedChange, most: number): string {
  const rest = morePaths + Math.max(0, paths.length - most);
  return codeList(paths.slice(0, most)) + (rest > 0 ? ` and ${rest} more` : "");
}

/** For the review's destructive changes. */
export function lostFields({ changes }: CrdChanges): string[] {
  return changes
    .filter(({ change }) => change === "removed")
    .map(
      (one) =>
        `**CRD field removed:** ${pathList(one, 3)} from ${code(one.crd)} ${code(one.version)}, so stored objects lose that data`,
    );
}

/** For an add-on's section. */
export function schemaLines({ changes, moreChanges }: CrdChanges): string[] {
  const verbs = { removed: "loses", required: "now requires" };
  return [
    ...changes.map(
      (one) => `CRD ${code(one.crd)} ${code(one.version)} ${verbs[one.change]} ${pathList(one, one.paths.length)}`,
    ),
    ...(moreChanges > 0 ? [`Makes ${counted(moreChanges, "more change")} inside CRDs`] : []),
  ];
}
