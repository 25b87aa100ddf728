/** Which of a revision's hook events there are, and which are still to run. */
import type { KubeObject } from "../../kube/object";
import type { Revision } from "../../sources/chart/chart";
import { hooksFor } from "./hooks";
import type { Stage } from "./record";

export type Moment = "pre" | "post";

export interface EventHooks {
  readonly moment: Moment;
  readonly event: `${Moment}-${"install" | "upgrade"}`;
  /** In the order in which they run. */
  readonly hooks: readonly KubeObject[];
}

const DUE_AT: Readonly<Record<Moment, readonly Stage[]>> = { pre: ["new"], post: ["new", "pre-hooks-done"] };

/** Those that have hooks. */
export function eventsOf({ event }: Pick<Revision, "event">, all: readonly KubeObject[]): EventHooks[] {
  if (event === "adoption") return [];
  return (["pre", "post"] as const).flatMap((moment) => {
    const hooks = hooksFor(all, `${moment}-${event}`);
    return hooks.length > 0 ? [{ moment, event: `${moment}-${event}`, hooks }] : [];
  });
}

export function isDue(moment: Moment, stage: Stage): boolean {
  return DUE_AT[moment].includes(stage);
}

export function dueEvents(revision: Pick<Revision, "event">, all: readonly KubeObject[], stage: Stage): EventHooks[] {
  return eventsOf(revision, all).filter(({ moment }) => isDue(moment, stage));
}

export function deleteHooksOf(all: readonly KubeObject[]): KubeObject[] {
  return [...hooksFor(all, "pre-delete"), ...hooksFor(all, "post-delete")];
}
