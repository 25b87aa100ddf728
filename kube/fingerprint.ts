/**
 * A short record of the values that a manifest gave an object, kept in an annotation. Once a controller has overwritten a
 * field, nothing else in the cluster tells whether a later manifest has changed that field too.
 *
 * The format is `<digest of the whole>.<4 characters for each field>`.
 */
import { createHash } from "node:crypto";
import { digestOf } from "./digest";
import { type Fields, isFields, type Steps, textAt, withoutFields, withoutNulls } from "./fields";
import { CRD } from "./kinds";
import { FORCE_ANNOTATION } from "./marks";
import { annotate, annotationOf, groupKind, type KubeObject } from "./object";

export const FIELDS_ANNOTATION = "cluster-addons/fields";

const HASH_LENGTH = 4;
const DIGEST_LENGTH = 12;
/** Setting or removing `adopt` changes no value. */
const LEFT_OUT: readonly Steps[] = [["status"], ["metadata", "annotations", FORCE_ANNOTATION]];

/** Several parts of the preflight ask for each object's, and a CRD may be a megabyte long. */
const fingerprints = new WeakMap<KubeObject, string>();

export function fingerprintOf(object: KubeObject): string {
  const known = fingerprints.get(object);
  if (known) return known;
  const content = withoutFields(withoutNulls(object), LEFT_OUT);
  const fingerprint = `${digestOf(content).slice(0, DIGEST_LENGTH)}.${hashesOf(object, []).sort().join("")}`;
  fingerprints.set(object, fingerprint);
  return fingerprint;
}

export function withFingerprint(object: KubeObject, fingerprint: string): KubeObject {
  return annotate(object, { [FIELDS_ANNOTATION]: fingerprint });
}

export function isAppliedFrom(wanted: KubeObject, live: KubeObject | undefined): boolean {
  return annotationOf(live, FIELDS_ANNOTATION) === fingerprintOf(wanted);
}

/** Whether the manifest that `live` was last applied from had the same value at this place. Undefined where it has no record. */
export function wasAppliedWith(wanted: KubeObject, place: Steps, live: KubeObject): boolean | undefined {
  const recorded = annotationOf(live, FIELDS_ANNOTATION)?.slice(DIGEST_LENGTH + 1);
  if (recorded === undefined) return undefined;
  const known = new Set([
    ...hashesOf(wanted, [place]),
    ...(recorded.match(new RegExp(`.{${HASH_LENGTH}}`, "g")) ?? []),
  ]);
  return hashesOf(wanted, []).every((hash) => known.has(hash));
}

/** Our own annotations are left out, since no controller takes them. */
function hashesOf(object: KubeObject, without: readonly Steps[]): string[] {
  const { apiVersion: _version, kind: _kind, status: _status, metadata, ...content } = object;
  const own = Object.keys(metadata.annotations ?? {})
    .filter((key) => /^(cluster-addons|pulumi\.com)\//.test(key))
    .map((key) => ["metadata", "annotations", key]);
  const { namespace = "", labels, annotations } = metadata;
  const fields = { ...content, metadata: { namespace, labels: labels ?? {}, annotations: annotations ?? {} } };
  const isCrd = groupKind(object) === CRD;
  const hashes: string[] = [];
  const visit = (value: unknown, path: string): void => {
    // A CRD's schemas have thousands of fields, and the API server keeps one manager for them all.
    const parts = isCrd && path === "/spec/versions" ? undefined : partsOf(value);
    if (!parts)
      hashes.push(
        createHash("sha256")
          .update(path + digestOf(value))
          .digest("base64url")
          .slice(0, HASH_LENGTH),
      );
    for (const [key, inner] of Object.entries(parts ?? {})) visit(inner, `${path}/${key}`);
  };
  visit(withoutFields(withoutNulls(fields), [...own, ...without]), "");
  return hashes;
}

/** A map's fields, or the items of a list in which each has a name of its own. Any other value counts as a whole. */
function partsOf(value: unknown): Fields | undefined {
  if (isFields(value)) return value;
  if (!Array.isArray(value) || value.length === 0) return undefined;
  const named = new Map(value.map((item) => [textAt(item, "name"), item]));
  return named.size === value.length && !named.has(undefined) ? Object.fromEntries(named) : undefined;
}
