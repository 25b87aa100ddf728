/** What one add-on must know of the namespaces of the whole stack. */

import type { NamespaceUse } from "../addons/descriptor";
import { BUILT_INS } from "../addons/table";
import { EDGE_NAMESPACE } from "../edges/names";
import { isShared } from "../kube/marks";
import { groupOf } from "../kube/object";
import type { LoadedAddon } from "./addon/addon-plan";
import type { Entries } from "./entries";

function madeBy({ name, settings, manifest }: LoadedAddon): string[] {
  const main = settings.namespace ?? BUILT_INS.get(name)?.namespace;
  const own = manifest.filter(({ object }) => isShared(object)).map(({ object }) => object.metadata.name);
  return main ? [main, ...own] : own;
}

function ofEdges({ edges }: Entries): string[] {
  return edges.some(({ kind }) => kind.usesEdgeNamespace) ? [EDGE_NAMESPACE] : [];
}

/** The namespaces that some part of the stack creates. */
export function broughtNamespaces(entries: Entries, addons: readonly LoadedAddon[]): string[] {
  const routes = entries.sites.flatMap(({ settings }) => settings.routes.map(({ namespace }) => namespace));
  return [...addons.filter((addon) => !addon.settings.existing).flatMap(madeBy), ...ofEdges(entries), ...routes];
}

/** The namespaces that each add-on, and the edge, creates or has objects in. */
export function addonNamespaces(entries: Entries, addons: readonly LoadedAddon[]): NamespaceUse[] {
  const useBy = (addon: LoadedAddon): NamespaceUse => ({
    namespaces: [...madeBy(addon), ...addon.manifest.flatMap(({ object }) => object.metadata.namespace || [])],
    apiGroups: addon.manifest.map(({ object }) => groupOf(object.apiVersion)),
  });
  return [...addons.map(useBy), { namespaces: ofEdges(entries), apiGroups: [] }];
}
