/** An add-on with `existing: true` must be there, must be somebody else's, and must do what this stack needs. */

import { BUILT_INS } from "../../addons/table";
import { indentedList } from "../../errors/wording";
import { KEPT_ANNOTATION } from "../../kube/marks";
import { annotationOf, identityOf, type KubeObject, nameOf, refTo } from "../../kube/object";
import { type AddonPlan, lastingObjects } from "../../plan/addon/addon-plan";
import type { Plan } from "../../plan/stack";
import type { ClusterReader } from "../api/client";
import { getAll } from "../api/get-all";

type IsLeaving = (object: KubeObject) => boolean;

export async function inspectExisting(client: ClusterReader, plan: Plan, isLeaving: IsLeaving): Promise<string[]> {
  return (await Promise.all(plan.addons.map((addon) => inspectAddon(client, plan, addon, isLeaving)))).flat();
}

async function inspectAddon(
  client: ClusterReader,
  { needs }: Plan,
  addon: AddonPlan,
  isLeaving: IsLeaving,
): Promise<string[]> {
  const { name, existingObjects } = addon;
  const found = await getAll(client, existingObjects.map(refTo));
  const live = found.filter((object) => object !== undefined);
  const setting = `addons.${name}.existing is true`;
  // A kept object has our mark long after its uninstall.
  if (live.some((object) => isLeaving(object) && annotationOf(object, KEPT_ANNOTATION) === undefined)) {
    return [
      `${setting}, but this stack installed ${name}, and this run would delete it.\n` +
        "Fix: remove that line. To hand it over, remove the add-on and run pulumi up, have it installed, then set existing.",
    ];
  }
  const there = new Set(live.map(identityOf));
  const missing = lastingObjects(addon).filter((object) => !there.has(identityOf(object)));
  if (missing.length > 0) {
    return [
      `${setting}, but the cluster lacks:\n${indentedList(missing.map(nameOf))}\n` +
        `Fix: install it first, or remove that line. If it is there under other names, give the manifest that it was installed from as addons.${name}.manifest.`,
    ];
  }
  const shortcoming = addon.mode === "existing" && BUILT_INS.get(name)?.checkExisting?.(live, needs);
  return shortcoming ? [`${setting}, but ${shortcoming.problem}.\nFix: ${shortcoming.fix}.`] : [];
}
