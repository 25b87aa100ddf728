/** Which pods restart for a chart's new revision: those whose checksums or certificates have really changed. */
import { isDeepStrictEqual } from "node:util";
import { mergeAt, textAt } from "../../kube/fields";
import { groupKind, type KubeObject } from "../../kube/object";
import { isConfig, type ObjectValue, valuesOf } from "./object-values";

/** On a pod template: when its certificates were last renewed. Not every program reads a mounted file again. */
export const RENEWED_ANNOTATION = "cluster-addons/certificates-renewed";
const ANNOTATIONS = ["spec", "template", "metadata", "annotations"];
const RESTARTABLE = ["Deployment.apps", "StatefulSet.apps", "DaemonSet.apps"];

/** Those of these Secrets and ConfigMaps that an object mounts, reads or names in an argument. */
export function usedBy(object: KubeObject, configs: readonly KubeObject[]): KubeObject[] {
  if (isConfig(object) || groupKind(object).startsWith("CustomResourceDefinition.")) return [];
  const names = new Set(
    [...valuesOf(object).values()].filter(mayNameConfig).flatMap(({ text }) => text.split(/[^-.a-z0-9]/)),
  );
  return configs.filter(({ metadata }) => names.has(metadata.name));
}

/** A Service often has the name of a Secret, so an argument or a variable counts only if it says what it names. */
function mayNameConfig({ path, place, text }: ObjectValue): boolean {
  if (/secret|configMap/i.test(path.join("."))) return true;
  const isSetting = path.some((step) => ["args", "command", "env"].includes(String(step)));
  return isSetting && /secret|cert|config/i.test(place + text);
}

export function hasSameData(config: KubeObject, earlier: KubeObject | undefined): boolean {
  const dataOf = (object: KubeObject): Map<string, string> =>
    new Map(
      [...valuesOf(object).values()]
        .filter(({ path, text }) => /data$/i.test(String(path[0])) && path[0] !== "metadata" && text !== "")
        .map(({ place, text }) => [place, text]),
    );
  return earlier !== undefined && isDeepStrictEqual(dataOf(config), dataOf(earlier));
}

/** Marks a workload that uses a renewed certificate. An earlier mark stays, because its removal would restart the pods. */
export function withRenewalMark(
  object: KubeObject,
  earlier: KubeObject | undefined,
  renewed: readonly KubeObject[],
  now: Date,
): KubeObject {
  if (!earlier || !RESTARTABLE.includes(groupKind(object))) return object;
  const mark =
    usedBy(object, renewed).length > 0 ? now.toISOString() : textAt(earlier, ...ANNOTATIONS, RENEWED_ANNOTATION);
  return mark ? mergeAt(object, ANNOTATIONS, { [RENEWED_ANNOTATION]: mark }) : object;
}
