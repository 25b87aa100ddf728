/** Many sites that are checked side by side read the same lists and the same Gateway. One request then serves them all. */
import type { KubeObject } from "../../kube/object";
import { sharedFor } from "../wait/request-limits";
import type { ClusterReader } from "./client";

/** A check writes these, and must not go on from what they were before. */
const NEVER_SHARED = ["Certificate", "Secret"];

/** An answer is shared for `keepMs` after it has come. */
export function sharingReads<Client extends ClusterReader>(client: Client, keepMs: number, now: () => number): Client {
  const objects = sharedFor<KubeObject | undefined>(keepMs, now);
  const lists = sharedFor<KubeObject[]>(keepMs, now);
  const overrides: Pick<ClusterReader, "get" | "list"> = {
    get: (ref) =>
      NEVER_SHARED.includes(ref.kind) ? client.get(ref) : objects(JSON.stringify(ref), () => client.get(ref)),
    list: (query) => lists(JSON.stringify(query), () => client.list(query)),
  };
  return Object.assign(Object.create(client), overrides);
}
