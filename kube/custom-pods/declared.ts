/** The pods of a kind that is not built in, read by the names that Kubernetes' own kinds use. */
import { fieldsAt, listAt, numberAt, textAt, valueAt } from "../fields";
import type { KubeObject } from "../object";
import { type FieldPath, pathsMatching } from "../paths";
import { type CustomPods, podSpecIn } from "./descriptor";
import { requiresContainers } from "./schema";

/** The map at `at`, then each one that holds it, up to `spec`. */
function outwardsFrom(at: FieldPath): FieldPath[] {
  return at.map((_, index) => at.slice(0, at.length - index));
}

export function declaredPods(resource: KubeObject, at: FieldPath, schema: unknown): CustomPods {
  const holder = fieldsAt(resource, ...at);
  // A pod template's replicas stand beside it. Any others further out may be another component's.
  const template = at.findLastIndex((step) => /template$/i.test(String(step)));
  const beside = template > 0 ? numberAt(resource, ...at.slice(0, template), "replicas") : undefined;
  const isDaemon = at.some((step) => /daemonset/i.test(String(step)));
  return {
    at,
    spec: listAt(holder, "containers").length > 0 ? holder : podSpecIn(holder),
    count: isDaemon ? "each-node" : (numberAt(holder, "replicas") ?? beside ?? 1),
    labels: undefined,
    ...(requiresContainers(schema, at) && { required: { containers: [] } }),
  };
}

/** An `image` with no tag, digest or host, or one beside a `repository` or `registry`, may be only part of a name. */
export function declaredImages(resource: KubeObject, at: FieldPath): FieldPath[] {
  const isWhole = (path: FieldPath): boolean =>
    /[:@]|^[^/]*\.[^/]*\//.test(textAt(resource, ...path, "image") ?? "") &&
    !["repository", "registry"].some((key) => valueAt(resource, ...path, key));
  const ofContainers = ["containers[].image", "initContainers[].image"].flatMap((pattern) =>
    pathsMatching(valueAt(resource, ...at), pattern),
  );
  return [
    ...outwardsFrom(at)
      .filter(isWhole)
      .map((path) => [...path, "image"]),
    ...ofContainers.map((path) => [...at, ...path]),
  ];
}
