import * as pulumi from "@pulumi/pulumi";
import { withRestoration } from "../cluster/objects/drift/drift";
import { leaving } from "../cluster/objects/drift/shared-fields";
import { withoutEmptyMaps } from "../kube/empty-maps";
import { type Fields, mergeAt, withoutNulls } from "../kube/fields";
import { FIELDS_ANNOTATION } from "../kube/fingerprint";
import { isKept, isShared } from "../kube/marks";
import { groupKind, groupOf, identityOf, type KubeObject } from "../kube/object";
import { markComponent } from "../transforms/annotations";
import type { Cluster } from "./cluster";
import { writeOptions } from "./write-options";

export interface ObjectOptions {
  readonly parent: pulumi.Resource;
  readonly dependsOn: pulumi.Input<pulumi.Input<pulumi.Resource>[]>;
  /** The object as it is applied, where that is known only later. It must have the same name and the same top-level fields. */
  readonly body?: pulumi.Output<KubeObject>;
  /** Top-level fields that are known only later. The others stay readable in a preview. */
  readonly lateFields?: pulumi.Inputs;
  /** For an add-on's object. */
  readonly fingerprint?: pulumi.Input<string>;
  /** Pulumi deletes this object before it replaces one of those, and makes it again afterwards. */
  readonly replaceWith?: pulumi.Resource[];
  /** The same object under another namespace, by which the state may know it. */
  readonly otherForm?: KubeObject;
}

/**
 * The provider's type token holds the API version. Without an alias, a manifest that moves an object to a newer
 * version would apply it under a new URN and then delete it under the old one.
 */
const API_VERSIONS = [
  "v1alpha1",
  "v1alpha2",
  "v1alpha3",
  "v1beta1",
  "v1beta2",
  "v1beta3",
  "v1",
  "v2alpha1",
  "v2beta1",
  "v2beta2",
  "v2",
];
const SETTLED_GROUPS = ["", "apps", "batch", "rbac.authorization.k8s.io"];

/** One object of any kind. `prefix` is its component's name. */
export class KubernetesObject extends pulumi.CustomResource {
  declare readonly metadata: pulumi.Output<{ readonly uid: string }>;

  constructor(prefix: string, cluster: Cluster, object: KubeObject, options: ObjectOptions) {
    const { parent, dependsOn, body, lateFields, fingerprint, replaceWith } = options;
    const { apiVersion, kind } = object;
    const group = groupOf(apiVersion);
    const typeAt = (version: string | undefined): string => `kubernetes:${group || "core"}/${version}:${kind}`;
    const found = cluster.drift.objects.get(identityOf(object));
    // Providers drop nulls only before 4.30. Later ones would make a limit of 0 of `cpu: null`, and see changes on every run.
    const inputsOf = (planned: KubeObject): Fields =>
      withoutNulls(
        markComponent(
          withRestoration(leaving(withoutEmptyMaps(planned), found?.write?.left ?? []), found?.restoration),
          cluster.component,
        ),
      );
    const fields = fingerprint
      ? mergeAt(inputsOf(object), ["metadata", "annotations"], { [FIELDS_ANNOTATION]: fingerprint })
      : inputsOf(object);
    const later =
      body && Object.fromEntries(Object.keys(fields).map((key) => [key, body.apply((known) => inputsOf(known)[key])]));
    const adoptions = object.spec ? cluster.adoptionsBefore(object) : [];
    const held = adoptions.length > 0 && { spec: pulumi.all(adoptions).apply(() => later?.spec ?? fields.spec) };
    super(
      typeAt(apiVersion.split("/").at(-1)),
      resourceName(prefix, object),
      { ...fields, ...later, ...held, ...lateFields, apiVersion, kind, ...secretFields(object, fields) },
      {
        parent,
        dependsOn,
        provider: cluster.provider,
        hooks: cluster.hooks,
        // Once kubectl has applied a Secret, the live one has a copy of its data in an annotation.
        additionalSecretOutputs: groupKind(object) === "Secret" ? ["metadata"] : undefined,
        retainOnDelete: isShared(object) || isKept(object) || undefined,
        replaceWith,
        // The successor has the same name. Made first, as `--replace` would, it would be deleted as its predecessor.
        deleteBeforeReplace: true,
        ...writeOptions(object, found, cluster.drift.cold),
        aliases: SETTLED_GROUPS.includes(group) ? [] : aliasesOf(prefix, object, options.otherForm, typeAt),
      },
    );
  }
}

function aliasesOf(
  prefix: string,
  { apiVersion }: KubeObject,
  otherForm: KubeObject | undefined,
  typeAt: (version: string | undefined) => string,
): pulumi.Alias[] {
  const types = API_VERSIONS.map((version) => ({ type: typeAt(version) }));
  if (!otherForm) return types;
  const name = resourceName(prefix, otherForm);
  const versions = new Set([apiVersion.split("/").at(-1), ...API_VERSIONS]);
  return [...types, ...[...versions].map((version) => ({ name, type: typeAt(version) }))];
}

function resourceName(prefix: string, object: KubeObject): string {
  const { namespace, name } = object.metadata;
  // "::" separates the parts of a URN.
  return [prefix, object.kind, namespace, name].filter(Boolean).join("/").replaceAll("::", "%3A%3A");
}

function secretFields(object: KubeObject, fields: Fields): pulumi.Inputs {
  const keys = groupKind(object) === "Secret" ? ["data", "stringData"].filter((key) => fields[key]) : [];
  return Object.fromEntries(keys.map((key) => [key, pulumi.secret(fields[key])]));
}
