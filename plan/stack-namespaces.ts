/** What one add-on must know of the namespaces of the whole stack. */

import type { NamespaceUse } from "../addons/descriptor";
import { BUILT_INS } from "../addons/table";
import type { Settings } from "../config/settings";
import { isShared } from "../kube/marks";
import { groupOf } from "../kube/object";
import type { LoadedAddon } from "./addon/addon-plan";
import { EDGE_NAMESPACE } from "./edge/entrance";

function madeBy({ name, settings, manifest }: LoadedAddon): string[] {
  const main = settings.namespace ?? BUILT_INS.get(name)?.namespace;
  const own = manifest.filter(({ object }) => isShared(object)).map(({ object }) => object.metadata.name);
  return main ? [main, ...own] : own;
}

function ofEdge({ edge, https }: Settings): string[] {
  return (edge ?? https) && !edge?.gateway ? [EDGE_NAMESPACE] : [];
}

/** The namespaces that some part of the stack creates. */
export function broughtNamespaces(settings: Settings, addons: readonly LoadedAddon[]): string[] {
  const routes = settings.https?.routes.map(({ namespace }) => namespace) ?? [];
  return [...addons.filter((addon) => !addon.settings.existing).flatMap(madeBy), ...ofEdge(settings), ...routes];
}

/** The namespaces that each add-on, and the edge, creates or has objects in. */
export function addonNamespaces(settings: Settings, addons: readonly LoadedAddon[]): NamespaceUse[] {
  const useBy = (addon: LoadedAddon): NamespaceUse => ({
    namespaces: [...madeBy(addon), ...addon.manifest.flatMap(({ object }) => object.metadata.namespace || [])],
    apiGroups: addon.manifest.map(({ object }) => groupOf(object.apiVersion)),
  });
  return [...addons.map(useBy), { namespaces: ofEdge(settings), apiGroups: [] }];
}
