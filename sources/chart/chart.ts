/** What the parts of a chart's install hand to each other. */
import type { Fields } from "../../kube/fields";
import type { KubeObject } from "../../kube/object";
import type { ManifestObject } from "../manifest";

/** A chart on this machine, whose checksum has been verified where it has one. */
export interface LocalChart {
  /** An archive or a folder, as an absolute path. */
  readonly path: string;
}

export interface ChartValues {
  /** `valuesFiles`, then `values`, merged as Helm merges them. */
  readonly plain: Fields;
  /** Merged last. */
  readonly secret: Fields;
}

/** What a chart sees of the cluster. */
export interface Capabilities {
  /** Such as v1.34.1. Without it, Helm's own default applies. */
  readonly kubeVersion?: string;
  /** Sorted, and in both forms: `group/v1` and `group/v1/Kind`. */
  readonly apiVersions: readonly string[];
}

export interface RenderRequest {
  readonly addon: string;
  readonly chart: LocalChart;
  readonly release: string;
  readonly namespace: string;
  readonly values: ChartValues;
  readonly capabilities: Capabilities;
  readonly isUpgrade: boolean;
}

/** All that one run of `helm template` printed. An origin is the template's path in the chart. */
export interface Rendering {
  /** From the `crds/` folders. */
  readonly crds: readonly ManifestObject[];
  /** From the templates, without the hooks. */
  readonly objects: readonly ManifestObject[];
  /** Those of the install, upgrade and delete events. One with a `generateName` has that as its `name` too. */
  readonly hooks: readonly ManifestObject[];
}

export interface ChartFacts {
  readonly name: string;
  readonly version: string;
  /** Of a `lookup`, or of values that the chart does not know. */
  readonly warnings: readonly string[];
}

export type HookEvent = `${"pre" | "post"}-${"install" | "upgrade" | "delete"}`;

/** One render of a chart, which is reused for as long as its inputs stay the same. */
export interface Revision extends Rendering {
  readonly number: number;
  /** An adoption runs no hook. */
  readonly event: "install" | "upgrade" | "adoption";
  /** What the templates were told. */
  readonly isUpgrade: boolean;
  readonly release: string;
  readonly chart: ChartFacts;
  /** A digest of the chart, the values, the release's name and its namespace. */
  readonly inputs: string;
  readonly capabilities: Capabilities;
  /** The fields that hold a secret value or a generated one, or something made from those. */
  readonly secretFields: readonly SecretField[];
  /** When the first of the certificates that the chart generated expires, and when to renew it, as ISO times. */
  readonly certificates?: { readonly notAfter: string; readonly renewAt: string };
}

export interface SecretField {
  /** The object as the chart rendered it. */
  readonly of: Pick<KubeObject, "kind"> & { readonly name: string };
  readonly path: readonly (string | number)[];
  readonly value: string | number | boolean;
}
