/** What is needed to replace a controller's proxies before its new release can break them. See `Handover`. */
import semver from "semver";
import * as z from "zod";
import { BUILT_INS } from "../../addons/table";
import { fieldsAt, listAt, textAt, textsAt, valueAt } from "../../kube/fields";
import { groupKind } from "../../kube/object";
import type { AddonPlan } from "./addon-plan";

export const handoverSchema = z.object({
  namespace: z.string(),
  /** These three are the built-in's `Handover`. */
  controller: z.string(),
  from: z.string(),
  proxies: z.string(),
  /** The controller's container, as it is planned. */
  container: z.object({ name: z.string(), image: z.string(), args: z.array(z.string()) }),
  /** The ConfigMaps that it mounts, as they are planned. */
  configMaps: z.array(z.object({ name: z.string(), data: z.record(z.string(), z.unknown()) })),
});

export type HandoverPlan = z.output<typeof handoverSchema>;

export function tagOf(image: string | undefined): string | undefined {
  return /:([^:/@]+)(?:@|$)/.exec(image?.split("@")[0] ?? "")?.[1];
}

/** Undefined unless the planned controller is later than the release that needs a handover, or is that one: a killed handover must then be undone. */
export function handoverOf({ name, objectsIn, finish }: AddonPlan): HandoverPlan | undefined {
  const handover = BUILT_INS.get(name)?.handover;
  const given = objectsIn("workloads").find(
    (object) => groupKind(object) === "Deployment.apps" && object.metadata.name === handover?.controller,
  );
  if (!handover || !given) return undefined;
  const deployment = finish(given);
  const pod = valueAt(deployment, "spec", "template", "spec");
  const container = listAt(pod, "containers").find((one) => textAt(one, "name") === handover.controller);
  const image = textAt(container, "image");
  const version = semver.valid(tagOf(image));
  const { namespace } = deployment.metadata;
  if (!namespace || !image || !version || !semver.gte(version, handover.from)) return undefined;
  const mounted = listAt(pod, "volumes").map((volume) => textAt(volume, "configMap", "name"));
  const configMaps = objectsIn("config")
    .filter((object) => groupKind(object) === "ConfigMap" && mounted.includes(object.metadata.name))
    .map((object) => ({ name: object.metadata.name, data: fieldsAt(finish(object), "data") }));
  const args = [...textsAt(container, "args")];
  return { ...handover, namespace, container: { name: handover.controller, image, args }, configMaps };
}
