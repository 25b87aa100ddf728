/** The hooks of a chart that an update will run. */
import { type Fields, listAt, textAt } from "../kube/fields";
import { nameOf, refSchema } from "../kube/object";
import type { Change } from "./changes";
import { code, codeList } from "./markdown";
import { isRerunForDrift, isTeardownRun, runs, taskIn } from "./tasks";

/** One line for each of an add-on's events, in the order in which they run. */
export function hookLines(changes: readonly Change[]): string[] {
  const isPost = ({ after }: Change): number => Number(eventIn(after)?.startsWith("post-") ?? false);
  return changes
    .filter(runsHooks)
    .sort((a, b) => isPost(a) - isPost(b))
    .map(({ action, after }) => {
      const event = eventIn(after);
      if (event === undefined) return "Runs hooks, which this preview does not show";
      const again = action === "update" ? ", which have not passed yet" : "";
      return `Runs its ${code(event)} hooks${again}: ${codeList(hooksIn(after))}`;
    });
}

/** A Command that only gets a new timeout runs too, but finds that its hooks have passed. */
function runsHooks(change: Change): boolean {
  const { action } = change;
  return runs(change, "run-hooks") && (action === "create" || action === "replace" || isRerunForDrift(change));
}

function eventIn(inputs: Fields): string | undefined {
  return textAt(taskIn(inputs), "event");
}

/** A delete hook may do anything, such as delete every volume that the add-on manages. */
export function deleteHookLines(change: Change): string[] {
  if (!runsDeleteHooks(change)) return [];
  const hooks = hooksIn(change.before);
  const which = hooks.length > 0 ? codeList(hooks) : "any that it has, which this preview does not show";
  return [`**Delete hooks run:** ${code(change.part)} runs ${which}`];
}

/** A chart's record and its uninstall step come and go with the chart, and matter only where delete hooks run. */
export function isChartBookkeeping(change: Change): boolean {
  const step = change.before.delete;
  return step === "drop-record" || (step === "uninstall-release" && !runsDeleteHooks(change));
}

function runsDeleteHooks(change: Change): boolean {
  const { before } = change;
  if (!isTeardownRun(change) || before.delete !== "uninstall-release") return false;
  return taskIn(before) === undefined || hooksIn(before).length > 0;
}

function hooksIn(inputs: Fields): string[] {
  const refs = listAt(taskIn(inputs), "hooks").flatMap((hook) => refSchema.safeParse(hook).data ?? []);
  return [...new Set(refs.map(nameOf))];
}
