/** The review's section for each add-on, and for the edge, HTTPS and Azure. */

import { settingsOnly } from "../config/stack-config";
import { textAt } from "../kube/fields";
import { type Action, ADDON, type Change, OTHER, PARTS } from "./changes";
import type { Section } from "./comment";
import { type AppliedCrdChanges, schemaLines } from "./crd-changes";
import { GRANT, grantIn } from "./destructive-changes";
import type { FieldChange } from "./field-changes";
import { hookLines } from "./hooks";
import { code, codeList, counted, fieldLine } from "./markdown";
import { formerOwner, isRestored, unexplainedFields } from "./own-annotations";
import type { Preview } from "./preview";
import { crdsIn, hasHiddenTask, isRerunForDrift, runs, taskIn } from "./tasks";

/** Up to this many new or removed objects are listed by name. Beyond that, they are counted by kind. */
const MOST_NAMED = 8;
const MOST_FIELDS = 20;
const NOT_ADDONS: readonly string[] = [...Object.values(PARTS), OTHER];

/** Whether the review counts it among the resources that change. */
export function isResource({ role, onlyBookkeeping }: Change): boolean {
  return (role === "object" && !onlyBookkeeping) || role === "resource";
}

export function sectionsOf(
  changes: readonly Change[],
  preview: Preview,
  crdChanges: readonly AppliedCrdChanges[],
): Section[] {
  const byPart = new Map<string, Change[]>();
  for (const change of changes) {
    const ofPart = byPart.get(change.part) ?? [];
    ofPart.push(change);
    byPart.set(change.part, ofPart);
  }
  const addons = [...byPart.keys()].filter((part) => !NOT_ADDONS.includes(part)).sort();
  return [...addons, ...NOT_ADDONS].flatMap((part) => {
    const ofPart = (byPart.get(part) ?? []).sort((a, b) => a.label.localeCompare(b.label, "en"));
    const inCrds = crdChanges.filter((found) => found.part === part).flatMap(schemaLines);
    const entries = [
      ...renameLines(ofPart),
      ...ofPart.flatMap(taskLines),
      ...inCrds,
      ...hookLines(ofPart),
      ...resourceLines(ofPart),
    ].map((line) => `- ${line}`);
    const heading = NOT_ADDONS.includes(part) ? part : addonHeading(part, ofPart, preview);
    return entries.length > 0 ? [{ heading, entries }] : [];
  });
}

function addonHeading(name: string, changes: readonly Change[], preview: Preview): string {
  const action = changes.find(({ type }) => type === ADDON)?.action;
  const [was, is] = versionsOf(name, changes, preview);
  if (action === "delete") return `${code(name)}: removed`;
  if (action === "create") return `${code(name)}: new${is ? `, ${code(is)}` : ""}`;
  return was && is && was !== is ? `${code(name)}: ${code(was)} → ${code(is)}` : code(name);
}

/** A preview has no new outputs. So the version comes from the CRDs' source, the settings, or the usual label. */
function versionsOf(name: string, changes: readonly Change[], { config, steps }: Preview): (string | undefined)[] {
  const exported = steps.map((step) => textAt(step.oldState?.outputs, "addons", name, "version")).find(Boolean);
  const pairs = [
    ...changes
      .filter((change) => runs(change, "apply-crds"))
      .map(({ before, after }) => [before, after].map((inputs) => textAt(taskIn(inputs), "source", "version"))),
    [exported, textAt(settingsOnly(config), "addons", name, "version")],
    ...changes.map(({ before, after }) =>
      [before, after].map((object) => textAt(object, "metadata", "labels", "app.kubernetes.io/version")),
    ),
  ];
  return pairs.find(([was, is]) => was && is) ?? pairs.find(([, is]) => is) ?? [];
}

function renameLines(changes: readonly Change[]): string[] {
  const marks = changes.flatMap((change) => formerOwner(change) ?? []);
  return [...new Set(marks)].map((mark) => {
    const { length } = marks.filter((other) => other === mark);
    return `Was ${code(mark)}: ${counted(length, "object")} will stay in place, with a new owner mark`;
  });
}

function taskLines(change: Change): string[] {
  if (runs(change, "apply-crds")) return crdLines(change);
  if (change.action === "delete") return [];
  if (runs(change, "clear-jobs")) return ["Deletes any Job of the same name that another tool made"];
  if (runs(change, "retire-helm-release") && change.action !== "update") {
    return ["Retires Helm's record of the release, so that Helm can no longer upgrade or uninstall it"];
  }
  return runs(change, "copy-certificate") ? ["Reuses an existing certificate"] : [];
}

function crdLines(change: Change): string[] {
  const { action, before, after } = change;
  if (isRerunForDrift(change)) return ["Applies its CRDs again, because the cluster has drifted"];
  if (hasHiddenTask(change)) {
    return [action === "delete" ? "Keeps its CRDs" : "Applies its CRDs, which a secret setting hides from this review"];
  }
  const [was, is] = [crdsIn(before), crdsIn(after)];
  if (action === "delete") return [`Keeps ${counted(was.size, "CRD")}`];
  const added = [...is.keys()].filter((name) => !was.has(name));
  const dropped = [...was.keys()].filter((name) => !is.has(name));
  const staying = [...is].filter(([name]) => was.has(name));
  const reversioned = staying.filter(([name, versions]) => was.get(name)?.join() !== versions.join());
  // The state has one digest of all the bodies, so it cannot tell which of them differ.
  const applied = staying.length > 0 && textAt(taskIn(before), "digest") !== textAt(taskIn(after), "digest");
  return [
    added.length > 0 && `Adds ${counted(added.length, "CRD")}: ${codeList(added)}`,
    ...reversioned.map(
      ([name, versions]) => `Changes CRD ${code(name)}: ${codeList(was.get(name) ?? [])} → ${codeList(versions)}`,
    ),
    applied && `Applies the new manifest's definition of ${counted(staying.length, "existing CRD")}`,
    dropped.length > 0 &&
      `Keeps ${counted(dropped.length, "CRD")} that the manifest no longer has: ${codeList(dropped)}`,
  ].filter((line) => line !== false);
}

function resourceLines(changes: readonly Change[]): string[] {
  const resources = changes.filter(isResource);
  const withAction = (wanted: Action, retained = false): Change[] =>
    resources.filter((change) => change.action === wanted && (wanted !== "delete" || change.retained === retained));
  const changed = changes.filter(
    (change) => (isResource(change) || change.role === "provider") && /update|replace/.test(change.action),
  );
  return [
    ...listed("Adds", withAction("create")),
    ...listed("Takes over", withAction("import")),
    ...changed.filter(isWorthALine).map(changeLines),
    ...listed("Replaces", withAction("replace").filter(onlyMoves)),
    ...listed("Removes", withAction("delete")),
    // Each is named, because somebody must look after it from now on.
    ...withAction("delete", true).map((change) => `Keeps, but no longer manages, ${nameOf(change)}`),
  ];
}

/** A new provider replaces every object, for no reason of the object's own. */
function onlyMoves({ fields, causes }: Change): boolean {
  return fields.length === 0 && causes.includes("provider");
}

function isWorthALine(change: Change): boolean {
  if (change.action === "replace" && isResource(change)) return !onlyMoves(change);
  if (change.fields.length === 0) return change.action === "update";
  return isRestored(change) || unexplainedFields(change).length > 0;
}

function nameOf({ type, action, label, before, after }: Change): string {
  return type === GRANT ? `the grant of ${grantIn(action === "delete" ? before : after)}` : code(label);
}

function listed(verb: string, changes: readonly Change[]): string[] {
  // Only Kubernetes objects are ever summarised: a reader must see each Azure resource, above all each grant.
  const objects = changes.filter(({ role }) => role === "object");
  const named = objects.length > MOST_NAMED ? changes.filter(({ role }) => role !== "object") : changes;
  const lines = named.map((change) => `${verb} ${nameOf(change)}`);
  if (named === changes) return lines;
  const counts = new Map<string, number>();
  for (const { kind } of objects) counts.set(kind, (counts.get(kind) ?? 0) + 1);
  const kinds = [...counts].map(([kind, count]) => `${count} ${kind}`);
  return [`${verb} ${objects.length} objects: ${codeList(kinds)}`, ...lines];
}

function changeLines(change: Change): string {
  const fields = causesFirst(unexplainedFields(change), change.causes);
  const more = fields.length > MOST_FIELDS ? [`and ${counted(fields.length - MOST_FIELDS, "more field")}`] : [];
  const head = isRestored(change)
    ? `Restores ${nameOf(change)}, which was edited in the cluster`
    : `${change.action === "update" ? "Changes" : "Replaces"} ${nameOf(change)}${becauseOf(change)}`;
  return [head, ...fields.slice(0, MOST_FIELDS).map(fieldLine), ...more].join("\n  - ");
}

function becauseOf({ role, causes }: Change): string {
  const paths = causes.filter((cause) => cause !== "provider").sort();
  return role === "object" && paths.length > 0 ? `, because of ${codeList(paths, 5)}` : "";
}

/** So that a cause is not among the fields that are left out. */
function causesFirst(fields: readonly FieldChange[], causes: readonly string[]): FieldChange[] {
  // Pulumi numbers a list's items, which a review names, and quotes other keys. So only a path's start is compared.
  const startOf = (path: string): string => path.split(/[.[]/, 2).join(".");
  const isCause = ({ path }: FieldChange): boolean => causes.some((cause) => startOf(cause) === startOf(path));
  return [...fields.filter(isCause), ...fields.filter((field) => !isCause(field))];
}
