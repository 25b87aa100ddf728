/** From the bytes of a manifest to its objects. */

import { Failure } from "../errors/failure";
import { fieldsAt, isFields, listAt, mergeAt, textAt, valueAt } from "../kube/fields";
import { CRD, isCustom, podSpecPath } from "../kube/kinds";
import { groupKind, isKubeObject, type KubeObject, nameOf } from "../kube/object";
import { decodeText } from "../kube/text";
import { readYaml } from "../kube/yaml";
import { isSkippedHook } from "./helm-hooks";
import { isSecretObject, problemInSecret, withoutAppliedCopy } from "./secret-objects";

export interface ManifestObject {
  readonly object: KubeObject;
  /** `file:line`, for messages. */
  readonly origin: string;
  /** What had to be changed so that it can be applied. */
  readonly warnings?: readonly string[];
  /** Set where no manifest has its CRD, and the cluster says that its kind has no namespaces. */
  readonly clusterScoped?: boolean;
}

export function looksLikeHtml(bytes: Uint8Array): boolean {
  return /^\s*<(!doctype|html|head|body|\?xml)/i.test(new TextDecoder().decode(bytes.subarray(0, 1024)));
}

export function looksLikeGzip(bytes: Uint8Array): boolean {
  return bytes[0] === 0x1f && bytes[1] === 0x8b;
}

const USE_KUSTOMIZE = "name its folder with the key kustomize, in place of manifest.";

/** The error for a file whose name shows that its folder is a chart or a kustomization. */
export function notAManifest(file: string): Failure | undefined {
  if (/(^|[\\/])Chart\.ya?ml$/.test(file)) {
    const fix = "name its folder with the key chart, in place of manifest.";
    return new Failure("bad-input", `${file} belongs to a Helm chart, not to a manifest.`, fix);
  }
  if (!/(^|[\\/])(kustomization\.ya?ml|Kustomization)$/.test(file)) return undefined;
  return new Failure("bad-input", `${file} is a kustomization.`, USE_KUSTOMIZE);
}

export function readManifest(bytes: Uint8Array, file: string): ManifestObject[] {
  if (looksLikeGzip(bytes)) {
    const fix = "if it is a Helm chart, name it with the key chart, in place of manifest. Otherwise unpack it.";
    throw new Failure("bad-input", `${file} is a compressed archive, not a manifest.`, fix);
  }
  if (looksLikeHtml(bytes))
    throw new Failure("bad-input", `${file} is a web page, not a manifest.`, "save the raw file.");
  return readYaml(decodeText(bytes, file), file).flatMap(({ value, origin }) => objectsIn(value, origin));
}

function objectsIn(value: unknown, origin: string): ManifestObject[] {
  if (value === null || (isFields(value) && Object.keys(value).length === 0)) return [];
  if (Array.isArray(value)) return value.flatMap((item) => objectsIn(item, origin));
  const kind = textAt(value, "kind");
  if (isFields(value) && kind?.endsWith("List") && "items" in value) return objectsIn(listAt(value, "items"), origin);
  if (kind === "Kustomization" && textAt(value, "apiVersion")?.startsWith("kustomize.config.k8s.io/")) {
    throw new Failure("bad-input", `${origin} is a kustomization.`, USE_KUSTOMIZE);
  }
  if (isFields(value) && isSkippedHook(value)) {
    // A skipped hook needs a name only for the warning. Helm lets a hook have a generated name.
    const name = textAt(value, "metadata", "name") ?? textAt(value, "metadata", "generateName");
    const object = mergeAt(value, ["metadata"], { name });
    if (isKubeObject(object)) return [{ object, origin }];
  }
  if (!isKubeObject(value)) {
    const misplaced = notAManifest(origin.replace(/:\d+$/, ""));
    if (misplaced) throw misplaced;
    const missing = ["apiVersion", "kind", "metadata.name"].filter((path) => !textAt(value, ...path.split(".")));
    throw new Failure("bad-input", `${origin} is not a Kubernetes object: it has no ${missing.join(", ")} as text.`);
  }
  const problem = problemIn(value);
  if (problem) throw new Failure("bad-input", `${origin} ${nameOf(value)}: ${problem}.`);
  return [{ object: withoutAppliedCopy(value), origin }];
}

/** Finds a malformed field that our transforms would otherwise silently skip, overwrite or round. */
export function problemIn(object: KubeObject): string | undefined {
  if (!isCustom(object) && !/^[A-Z](?=.*[a-z])[A-Za-z0-9]*$/.test(object.kind)) {
    return `${object.apiVersion} has no such kind; check its spelling and its capitals`;
  }
  const pod = podSpecPath(object);
  const isText = (value: unknown): boolean => typeof value === "string";
  const shapes: [readonly string[], (value: unknown) => boolean, string][] = [
    [["metadata", "namespace"], isText, "text"],
    [["metadata", "annotations"], isFields, "a map"],
  ];
  if (pod) {
    shapes.push([[...pod, "tolerations"], Array.isArray, "a list"], [[...pod, "nodeSelector"], isFields, "a map"]);
    for (const key of Object.keys(fieldsAt(object, ...pod, "nodeSelector"))) {
      shapes.push([[...pod, "nodeSelector", key], isText, "text, so put it in quotes"]);
    }
  }
  for (const [path, fits, expected] of shapes) {
    const value = valueAt(object, ...path);
    if (value !== undefined && !fits(value)) return `${path.join(".")} must be ${expected}`;
  }
  const quotable = isSecretObject(object) ? problemInSecret(object) : undefined;
  if (quotable) return quotable;
  // The bounds in a CRD's schema are floating-point numbers to Kubernetes too.
  return groupKind(object) !== CRD && hasHugeInteger(object) ? "a number is too large to keep exactly" : undefined;
}

function hasHugeInteger(value: unknown): boolean {
  if (typeof value === "number") return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return typeof value === "object" && value !== null && Object.values(value).some(hasHugeInteger);
}
