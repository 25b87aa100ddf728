/** What one add-on must know of the namespaces of the whole stack. */

import { HNC_GROUP } from "../addons/hnc";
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

/** Those that some part of the stack creates. */
export function broughtNamespaces(settings: Settings, addons: readonly LoadedAddon[]): string[] {
  const routes = settings.https?.routes.map(({ namespace }) => namespace) ?? [];
  return [...addons.filter((addon) => !addon.settings.existing).flatMap(madeBy), ...ofEdge(settings), ...routes];
}

/** Those that HNC must leave alone. An add-on that holds HNC's own objects wants its namespaces managed. */
export function addonNamespaces(settings: Settings, addons: readonly LoadedAddon[]): string[] {
  const usesHnc = ({ manifest }: LoadedAddon): boolean =>
    manifest.some(({ object }) => groupOf(object.apiVersion) === HNC_GROUP);
  const usedBy = (addon: LoadedAddon): string[] => [
    ...madeBy(addon),
    ...addon.manifest.flatMap(({ object }) => object.metadata.namespace || []),
  ];
  return [...addons.filter((addon) => !usesHnc(addon)).flatMap(usedBy), ...ofEdge(settings)];
}
