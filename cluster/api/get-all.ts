/** Reads many named objects in few requests. */
import { groupBy } from "../../kube/grouping";
import { CRD } from "../../kube/kinds";
import { groupKind, type KubeObject, type ObjectRef } from "../../kube/object";
import { FORBIDDEN, ifAllowed } from "./api-error";
import type { ClusterReader } from "./client";

/** Up to this many of a kind are asked for by name. A list brings others' objects too. */
const MOST_BY_NAME = 8;
const MOST_NAMESPACES = 3;
/** Others' Secrets are none of our business, and others' CRDs may be hundreds of megabytes. */
const NEVER_LISTED = ["Secret", CRD];

/** In the order of `refs`, with undefined for an absent one. */
export async function getAll(client: ClusterReader, refs: readonly ObjectRef[]): Promise<(KubeObject | undefined)[]> {
  const byKind = groupBy(refs, ({ apiVersion, kind }) => `${apiVersion} ${kind}`);
  const found = new Map((await Promise.all([...byKind.values()].map((alike) => getAlike(client, alike)))).flat());
  return refs.map((ref) => found.get(ref));
}

type Found = [ObjectRef, KubeObject | undefined];

async function getAlike(client: ClusterReader, refs: readonly ObjectRef[]): Promise<Found[]> {
  const [first] = refs;
  if (first && refs.length > MOST_BY_NAME && !NEVER_LISTED.includes(groupKind(first))) {
    // A user may have the right to get these objects, and none to list them.
    const listed = await ifAllowed(listAlike(client, first, refs));
    if (listed !== FORBIDDEN) return listed;
  }
  return Promise.all(refs.map(async (ref): Promise<Found> => [ref, await client.get(ref)]));
}

async function listAlike(
  client: ClusterReader,
  { apiVersion, kind }: ObjectRef,
  refs: readonly ObjectRef[],
): Promise<Found[]> {
  const namespaced = await client.isNamespaced({ apiVersion, kind });
  const keyOf = ({ namespace, name }: Pick<ObjectRef, "namespace" | "name">): string =>
    namespaced ? `${namespace}/${name}` : name;
  const wanted = new Map<string, KubeObject | undefined>(refs.map((ref) => [keyOf(ref), undefined]));
  const namespaces = [...new Set(refs.map(({ namespace }) => namespace))];
  const scopes = namespaced && namespaces.length <= MOST_NAMESPACES ? namespaces : [undefined];
  await Promise.all(
    scopes.map(async (namespace) => {
      for await (const page of client.pages({ apiVersion, kind, namespace })) {
        for (const object of page) if (wanted.has(keyOf(object.metadata))) wanted.set(keyOf(object.metadata), object);
      }
    }),
  );
  return refs.map((ref) => [ref, wanted.get(keyOf(ref))]);
}
