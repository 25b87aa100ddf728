/** What an add-on holds back until its pods are ready, in the order in which a check lends it to pods that are stuck. */
import { listAt, textsAt } from "../../kube/fields";
import { groupOf, type KubeObject } from "../../kube/object";
import type { AddonPlan } from "./addon-plan";

/** The check's task carries these objects, and so does the state. What an operator needs to start is small. */
const MOST_RESOURCE_BYTES = 32_000;

export function heldBackBy(addon: AddonPlan): KubeObject[][] | undefined {
  // A built-in's own probe has shown that its pods start without them.
  if (addon.probe) return undefined;
  const webhooks = addon.objectsIn("webhooks").map(addon.finish);
  const admitted = webhooks
    .flatMap((configuration) => listAt(configuration, "webhooks"))
    .flatMap((webhook) => listAt(webhook, "rules"))
    .flatMap((rule) => textsAt(rule, "apiGroups"));
  // Past a disarmed webhook, a resource would be stored with no validation and no defaults.
  const free = addon
    .objectsIn("resources")
    .filter(({ apiVersion }) => !admitted.includes("*") && !admitted.includes(groupOf(apiVersion)));
  const rounds = [webhooks, smallest(free.map(addon.finish))].filter((round) => round.length > 0);
  return rounds.length > 0 ? rounds : undefined;
}

function smallest(objects: readonly KubeObject[]): KubeObject[] {
  const sized = objects.map((object) => ({ object, bytes: JSON.stringify(object).length }));
  let total = 0;
  return sized
    .sort((a, b) => a.bytes - b.bytes)
    .filter(({ bytes }) => {
      total += bytes;
      return total <= MOST_RESOURCE_BYTES;
    })
    .map(({ object }) => object);
}
