/** Which of a manifest's fields are left to the controllers that have taken them. Pure. */

import type { SharedFields } from "../../../config/addons";
import { indentedList } from "../../../errors/wording";
import { RELEASE_ANNOTATION } from "../../../kube/crds";
import { fieldsAt, listAt, mergeAt, type Steps, textAt, withoutFields } from "../../../kube/fields";
import { wasAppliedWith } from "../../../kube/fingerprint";
import { type Holding, holdingField, holdingsOf } from "../../../kube/managed-fields";
import { annotationOf, type KubeObject, nameOf } from "../../../kube/object";
import type { Findings } from "../../preflight/findings";
import { differencesOf } from "./differences";
import type { Pair } from "./pairs";

interface HeldField {
  readonly path: string;
  readonly steps: Steps;
  readonly holder: string;
  /** What the manifest has done to it since the object was last applied. */
  readonly inManifest: "same" | "changed" | "unknown";
}

export interface Sharing {
  /** What the next write leaves out. */
  readonly left: readonly Steps[];
  /** Whether that write takes a field from a controller, and so must be forced. */
  readonly takes: boolean;
  readonly held: readonly HeldField[];
}

export interface SharingRules {
  readonly policy: SharedFields;
  /** The write is forced anyway, so a field that we still hold together with another manager is ours to change. */
  readonly forced: boolean;
  /** During an adoption, the manager that we take over from. */
  readonly installer?: string;
}

export function sharingOf(wanted: KubeObject, live: KubeObject | undefined, rules: SharingRules): Sharing {
  const isShared = live !== undefined && controllersOf(live).length > 0;
  const held = isShared ? heldFields(wanted, withoutManager(live, rules.installer), rules) : [];
  const left = held.filter(({ inManifest }) => rules.policy !== "take" || inManifest === "same");
  return { left: left.map(({ steps }) => steps), takes: left.length < held.length, held };
}

function controllersOf(live: KubeObject): Holding[] {
  return holdingsOf(live).filter(({ manager }) => manager.role === "controller" && manager.subresource !== "status");
}

function heldFields(wanted: KubeObject, live: KubeObject, { forced }: SharingRules): HeldField[] {
  return differencesOf(wanted, live).flatMap((difference): HeldField[] => {
    if (difference.change === "removed" || difference.change === "added") return [];
    const { change, path, steps, by } = difference;
    if (by.role !== "controller") return [];
    const same = wasAppliedWith(wanted, steps, live);
    const field = { path, steps, holder: by.name };
    // A new field among a controller's is no conflict, and neither is a value of ours that a webhook rewrites.
    if (change === "displaced") return same ? [{ ...field, inManifest: "same" }] : [];
    if (change === "contested") return forced || same ? [] : [{ ...field, inManifest: "changed" }];
    return [{ ...field, inManifest: same === undefined ? "unknown" : same ? "same" : "changed" }];
  });
}

function withoutManager(live: KubeObject, name: string | undefined): KubeObject {
  const entries = listAt(live, "metadata", "managedFields");
  return mergeAt(live, ["metadata"], { managedFields: entries.filter((entry) => textAt(entry, "manager") !== name) });
}

export function leaving(object: KubeObject, left: readonly Steps[]): KubeObject {
  const fields = withoutFields(object, left);
  const { apiVersion, kind, metadata } = object;
  return { ...fields, apiVersion, kind, metadata: { ...fieldsAt(fields, "metadata"), name: metadata.name } };
}

/** Argo CD or Flux has a controller's name too. It differs from one in having written most of the add-on. */
export function installerOf(pairs: readonly Pair[]): string | undefined {
  const shares = new Map<string, { objects: number; size: number }>();
  for (const { manager, fields } of pairs.flatMap(({ live }) => (live ? holdingsOf(live) : []))) {
    if (manager.subresource !== undefined || manager.role === "us") continue;
    const { objects = 0, size = 0 } = shares.get(manager.name) ?? {};
    shares.set(manager.name, { objects: objects + 1, size: size + JSON.stringify(fields).length });
  }
  return [...shares].sort(([, a], [, b]) => b.objects - a.objects || b.size - a.size)[0]?.[0];
}

/** The parts of an object in which controllers write, as Pulumi's paths. */
export function sharedParts(wanted: KubeObject, live: KubeObject): string[] {
  const holdings = controllersOf(live);
  const namesIn = (some: readonly Holding[]): string[] =>
    some.flatMap(({ fields }) => Object.keys(fields).flatMap((key) => /^f:(\w+)$/.exec(key)?.[1] ?? []));
  const inMetadata = ["labels", "annotations"].filter((map) => {
    const holders = holdingField(holdingField(holdings, "metadata"), map);
    return Object.keys(fieldsAt(wanted, "metadata", map)).some((key) => holdingField(holders, key).length > 0);
  });
  const tops = namesIn(holdings).filter((name) => !["metadata", "spec", "status"].includes(name));
  return [
    ...new Set([
      ...tops.flatMap((name) => (name === "data" ? ["data", "stringData"] : name)),
      ...(wanted.spec ? namesIn(holdingField(holdings, "spec")).map((name) => `spec.${name}`) : []),
      ...inMetadata.map((map) => `metadata.${map}`),
    ]),
  ];
}

export interface SharedObject {
  readonly wanted: KubeObject;
  readonly sharing: Sharing;
}

/** For the CRDs that an add-on applies. Their writes are always forced, and one without our mark is being adopted. */
export function crdSharingOf(pairs: readonly Pair[], policy: SharedFields): SharedObject[] {
  const adopted = pairs.filter(({ live }) => annotationOf(live, RELEASE_ANNOTATION) === undefined);
  const installer = installerOf(adopted);
  return pairs.map((pair) => {
    const rules = { policy, forced: true, installer: adopted.includes(pair) ? installer : undefined };
    return { wanted: pair.wanted, sharing: sharingOf(pair.wanted, pair.live, rules) };
  });
}

/** `policy` is absent for an edge or a site, which have no such setting and leave every field. */
export function sharingFindings(
  part: string,
  policy: SharedFields | undefined,
  all: readonly SharedObject[],
): Findings {
  const listOf = (inManifest: HeldField["inManifest"]): string[] =>
    all.flatMap(({ wanted, sharing }) =>
      sharing.held
        .filter((field) => field.inManifest === inManifest)
        .map(({ path, holder }) => `${nameOf(wanted)}: ${path}, held by ${holder}`),
    );
  const [changed, unknown] = [listOf("changed"), listOf("unknown")];
  const refused = policy === "refuse" && changed.length > 0;
  const told = refused ? [] : [...changed, ...unknown];
  const outcome =
    policy === "take"
      ? "takes these fields from their controllers"
      : "leaves these fields as their controllers have set them";
  const refusal =
    `${part} changes fields that a controller has taken over:\n${indentedList(changed)}\n` +
    `Fix: set addons.${part}.sharedFields to leave, which keeps the controller's values and applies the rest. ` +
    "Or set it to take, which writes the manifest's values until the controller changes them again.";
  return {
    refusals: refused ? [refusal] : [],
    warnings: told.length > 0 ? [`${part} ${outcome}:\n${indentedList(told)}`] : [],
  };
}
