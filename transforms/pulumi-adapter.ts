/** The adapter from pure transforms to Pulumi's `transformations` option. */
import * as pulumi from "@pulumi/pulumi";
import type { Fields } from "../kube/fields";
import { podSpecPath } from "../kube/kinds";
import { isKubeObject, type Transform } from "../kube/object";
import { type Placement, place } from "./placement";

/** Runs `transform` on every Kubernetes child. Their inputs must be plain values, as a manifest's are. */
export function objectTransformation(transform: Transform): pulumi.ResourceTransformation {
  return ({ type, props, opts }) =>
    type.startsWith("kubernetes:") && isKubeObject(props) ? { props: transform(props), opts } : undefined;
}

/** The provider makes the children of these components itself, and no `transformations` reach them. */
const MADE_BY_PROVIDER = /^kubernetes:(helm\.sh\/v4:Chart|yaml\/v2:Config(File|Group)|kustomize\/v2:Directory)$/;

/** Places a program's own Kubernetes resources, whose inputs may hold Outputs. */
export function placementTransformation(placement: Placement): pulumi.ResourceTransformation {
  const placed = (type: string, props: pulumi.Inputs): pulumi.Inputs | undefined => {
    const [, apiVersion, kind] = /^kubernetes:(?:core\/)?([^:]+):(\w+)$/.exec(type) ?? [];
    if (!apiVersion || !kind || !podSpecPath({ apiVersion, kind })) return undefined;
    const spec = pulumi.output<Fields>(props.spec).apply((spec) => place({ apiVersion, kind, spec }, placement).spec);
    return { ...props, spec };
  };
  const transform: pulumi.ResourceTransform = ({ type, props, opts }) => {
    const changed = placed(type, props);
    return changed && { props: changed, opts };
  };
  return ({ type, name, props, opts }) => {
    if (type === "kubernetes:helm.sh/v3:Release") {
      const problem = `placementTransformation cannot place the Helm release ${name}, whose objects Pulumi never sees.`;
      const fix = "install the chart as an add-on or as a helm.v4.Chart, or give it its tolerations in its values.";
      throw Object.assign(new pulumi.RunError(`${problem}\nFix: ${fix}`), { stack: undefined });
    }
    if (MADE_BY_PROVIDER.test(type))
      return { props, opts: { ...opts, transforms: [...(opts.transforms ?? []), transform] } };
    const changed = placed(type, props);
    return changed && { props: changed, opts };
  };
}
