/** Helm's hooks in a plain manifest, which is what `helm template` prints. */
import { annotationOf, type KubeObject, nameOf } from "../kube/object";

/** Helm 2 called its tests test-success and test-failure, and charts still do. */
const OTHER_EVENT = /^((pre|post)-(delete|rollback)|test(-success|-failure)?)$/;

function eventsOf(object: unknown): string[] {
  const events = (annotationOf(object, "helm.sh/hook") ?? "").split(",");
  return events.map((event) => event.trim().toLowerCase()).filter(Boolean);
}

/** Whether Helm would create this object only for a delete, a rollback or a test. Installing it would run it now. */
export function isSkippedHook(object: unknown): boolean {
  const events = eventsOf(object);
  return events.length > 0 && events.every((event) => OTHER_EVENT.test(event));
}

export function skippedHookWarnings(addon: string, hooks: readonly KubeObject[]): string[] {
  if (hooks.length === 0) return [];
  const names = hooks.map((hook) => `${nameOf(hook)} (${eventsOf(hook).join(", ")})`).join(", ");
  return [
    `The manifest of ${addon} has Helm hooks that are not installed: ${names}. Only a chart can run them at their events. To leave them out without this warning, remove them from the manifest.`,
  ];
}
