/** Secrets in a manifest. Only `data` and `stringData` are stored as secrets, so a value must show up nowhere else. */

import { fieldsAt, isFields, valueAt } from "../kube/fields";
import { groupKind, type KubeObject } from "../kube/object";

export const SECRET_DATA: readonly string[] = ["data", "stringData"];
const SECRET_FIELDS = ["apiVersion", "kind", "metadata", "type", "immutable", ...SECRET_DATA];

/** Where kubectl, kapp, Rancher and some operators keep a copy of the whole object that they applied. */
const COPY_ANNOTATION =
  /\/last-applied(-configuration)?$|^kapp\.k14s\.io\/original(-diff)?$|^objectset\.rio\.cattle\.io\/applied$/;

export function isSecretObject(object: KubeObject): boolean {
  return groupKind(object) === "Secret";
}

export function withoutAppliedCopy(object: KubeObject): KubeObject {
  const annotations = Object.entries(fieldsAt(object, "metadata", "annotations"));
  const kept = annotations.filter(([key]) => !COPY_ANNOTATION.test(key));
  if (!isSecretObject(object) || kept.length === annotations.length) return object;
  return { ...object, metadata: { ...object.metadata, annotations: Object.fromEntries(kept) } };
}

/** Finds a fault that would expose a value, in the API server's refusal or in the preview. The result quotes no value. */
export function problemInSecret(secret: KubeObject): string | undefined {
  const holdsSomething = (key: string): boolean => JSON.stringify(secret[key] ?? {}) !== "{}";
  const stray = Object.keys(secret).find((key) => !SECRET_FIELDS.includes(key) && holdsSomething(key));
  if (stray) return `a Secret has no field ${stray}; put its values under data or stringData`;
  for (const field of SECRET_DATA) {
    const values = valueAt(secret, field) ?? {};
    if (!isFields(values)) return `${field} must be a map`;
    for (const [key, value] of Object.entries(values)) {
      // Text with no key of its own, as in `{ password:x }`, is read as a key, which the API server would quote.
      if (!/^[-.\w]{1,253}$/.test(key)) return `each key of ${field} must be letters, digits, "-", "_" and "."`;
      if (value === null) continue;
      if (typeof value !== "string") return `${field}.${key} must be text, so put it in quotes`;
      if (field === "data" && !isBase64(value)) return `data.${key} must be base64; plain text goes under stringData`;
    }
  }
  return undefined;
}

/** As Go reads it: padded, and with line breaks anywhere. */
function isBase64(text: string): boolean {
  const joined = text.replace(/[\r\n]/g, "");
  return joined.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(joined);
}
