/** What it takes to read a resource of any type by its ID. */
import { sameInAzure } from "../config/azure/values";
import { listAt, textAt, textsAt } from "../kube/fields";

export interface ResourcePath {
  /** Such as `Microsoft.ServiceBus/namespaces/queues`. */
  readonly type: string;
  /** The arguments of the SDK's `getResource`. */
  readonly args: Readonly<
    Record<"resourceProviderNamespace" | "parentResourcePath" | "resourceType" | "resourceName", string>
  >;
}

/** Undefined for a resource group's ID. */
export function resourcePathOf(id: string): ResourcePath | undefined {
  const [namespace, ...parts] = id.split("/").slice(6);
  const [resourceType, resourceName] = parts.slice(-2);
  if (!namespace || !resourceType || !resourceName) return undefined;
  const parentResourcePath = parts.slice(0, -2).join("/");
  return {
    type: [namespace, ...parts.filter((_, at) => at % 2 === 0)].join("/"),
    args: { resourceProviderNamespace: namespace, parentResourcePath, resourceType, resourceName },
  };
}

/**
 * The newest stable API version of a type, from ARM's description of its resource provider. Many child types, such
 * as blob containers, are not listed there. They share their parent's versions.
 */
export function apiVersionOf(provider: unknown, type: string): string | undefined {
  const parts = type.split("/").slice(1);
  const candidates = parts.map((_, dropped) => parts.slice(0, parts.length - dropped).join("/"));
  const [listed] = candidates.flatMap((name) =>
    listAt(provider, "resourceTypes").filter((entry) => sameInAzure(textAt(entry, "resourceType"), name)),
  );
  const versions = textsAt(listed, "apiVersions").toSorted().reverse();
  return versions.find((version) => /^[-\d]+$/.test(version)) ?? versions[0];
}
