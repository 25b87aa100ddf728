/** A team may read neither the platform's Gateway nor its ClusterIssuer. Its checks know them from the platform's outputs. */

import * as z from "zod";
import { identityOf, isKubeObject, type KubeObject } from "../../kube/object";
import type { ClusterReader } from "../api/client";
import type { ReadOnlySession } from "../wait/session";

export const publishedSchema = z.array(z.custom<KubeObject>(isKubeObject)).optional();

/** A session that answers for these objects by itself. */
export function withPublished<S extends ReadOnlySession>(session: S, published: readonly KubeObject[] | undefined): S {
  if (!published) return session;
  const { client } = session;
  const known = new Map(published.map((object) => [identityOf(object), object]));
  const get: ClusterReader["get"] = async (ref) => known.get(identityOf(ref)) ?? client.get(ref);
  return { ...session, client: Object.assign(Object.create(client), { get }) };
}
