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

/** Places a program's own Kubernetes resources, whose inputs may hold Outputs. */
export function placementTransformation(placement: Placement): pulumi.ResourceTransformation {
  return ({ type, props, opts }) => {
    const [, apiVersion, kind] = /^kubernetes:(?:core\/)?([^:]+):(\w+)$/.exec(type) ?? [];
    if (!apiVersion || !kind || !podSpecPath({ apiVersion, kind })) return undefined;
    const spec = pulumi.output<Fields>(props.spec).apply((spec) => place({ apiVersion, kind, spec }, placement).spec);
    return { props: { ...props, spec }, opts };
  };
}
