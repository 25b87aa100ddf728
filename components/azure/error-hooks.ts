/** Adds a fix to the errors that the provider reports in the middle of an update. */
import * as pulumi from "@pulumi/pulumi";
import { type ArmError, parseArmError } from "../../azure/arm-errors";

type Explain = (error: ArmError, failed: pulumi.ErrorHookArgs) => string | undefined;

/** By run of a program: one process may run several. */
const hookCounts = new WeakMap<object, Map<string, number>>();

/** The `hooks` option of the resource called `name`. `explain` returns undefined if Azure's own message says enough. */
export function explainingErrors(name: string, explain: Explain): pulumi.ResourceHookBinding | undefined {
  const monitor = pulumi.runtime.getMonitor();
  // Pulumi's mocks report that they support error hooks, but crash when one is registered. They run no hooks anyway.
  if (monitor?.registerErrorHook === undefined) return undefined;
  const hook = new pulumi.ErrorHook(uniqueIn(monitor, `cluster-addons:explain:${name}`), async (failed) => {
    const explanation = explain(parseArmError(failed.errors[0] ?? ""), failed);
    if (explanation) await pulumi.log.error(explanation);
    return false;
  });
  return { onError: [hook] };
}

/** Resources of different types may share a name, but the engine refuses a second hook with one. */
function uniqueIn(run: object, name: string): string {
  const counts = hookCounts.get(run) ?? new Map<string, number>();
  const count = (counts.get(name) ?? 0) + 1;
  hookCounts.set(run, counts.set(name, count));
  return count === 1 ? name : `${name}#${count}`;
}
