/** An add-on with `existing: true` must be there, must be somebody else's, and must do what this stack needs. */

import { BUILT_INS } from "../../addons/table";
import { indentedList } from "../../errors/wording";
import { OWNER_ANNOTATION, ownerMark } from "../../kube/marks";
import { annotationOf, identityOf, nameOf, refTo } from "../../kube/object";
import { type AddonPlan, lastingObjects } from "../../plan/addon/addon-plan";
import type { Plan } from "../../plan/stack";
import type { ClusterReader } from "../api/client";
import { getAll } from "../api/get-all";

export async function inspectExisting(client: ClusterReader, plan: Plan): Promise<string[]> {
  return (await Promise.all(plan.addons.map((addon) => inspectAddon(client, plan, addon)))).flat();
}

async function inspectAddon(client: ClusterReader, { owner, needs }: Plan, addon: AddonPlan): Promise<string[]> {
  const { name, existingObjects } = addon;
  const found = await getAll(client, existingObjects.map(refTo));
  const live = found.filter((object) => object !== undefined);
  const setting = `addons.${name}.existing is true`;
  if (live.some((object) => annotationOf(object, OWNER_ANNOTATION) === ownerMark(owner, name))) {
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
