import { textsAt } from "../../kube/fields";
import { type KubeObject, refTo } from "../../kube/object";
import type { Client } from "../api/client";

/** Removes the finalizers of that domain, and returns whether there were any. */
export async function withoutFinalizers(client: Client, object: KubeObject, domain: string): Promise<boolean> {
  const all = textsAt(object, "metadata", "finalizers");
  const finalizers = all.filter((finalizer) => !finalizer.includes(domain));
  if (finalizers.length === all.length) return false;
  await client.patch(refTo(object), { metadata: { finalizers, resourceVersion: object.metadata.resourceVersion } });
  return true;
}
