import { type Fields, isFields, listAt, mergeAt, textAt, textsAt } from "../kube/fields";
import { podSpecPath } from "../kube/kinds";
import type { KubeObject } from "../kube/object";

function containersOf(workload: KubeObject | undefined): readonly unknown[] {
  const pod = workload && podSpecPath(workload);
  return pod ? listAt(workload, ...pod, "containers") : [];
}

/** A patch puts its sidecar first, and a user's own manifest may name the only container otherwise. */
function mainContainer(workload: KubeObject | undefined, name: string): unknown {
  const containers = containersOf(workload);
  return containers.find((container) => textAt(container, "name") === name) ?? containers[0];
}

export function argsOf(workload: KubeObject | undefined, container: string): readonly string[] {
  return textsAt(mainContainer(workload, container), "args");
}

/** `--v` of `--v=2`. */
export function flagIn(arg: string): string {
  return arg.replace(/=.*/s, "");
}

/** Removes the flags `without`, whatever their values, then appends `added`. */
export function withArgs(
  workload: KubeObject,
  container: string,
  without: readonly string[],
  added: readonly string[],
): KubeObject {
  const main = mainContainer(workload, container);
  const pod = podSpecPath(workload);
  if (!pod || !isFields(main)) return workload;
  const kept = textsAt(main, "args").filter((arg) => !without.includes(flagIn(arg)));
  const changed: Fields = { ...main, args: [...kept, ...added.filter((arg) => !kept.includes(arg))] };
  return mergeAt(workload, pod, { containers: containersOf(workload).map((one) => (one === main ? changed : one)) });
}
