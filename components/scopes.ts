import type { Settings } from "../config/settings";
import type { ScopeLookup } from "../plan/scopes";
import { readCluster } from "./access";
import type { LookupResult } from "./known";

/** Asks the cluster which kinds have no namespaces. `later` gives a kubeconfig that comes from Azure or from an Output. */
export function scopesInCluster(
  settings: Settings,
  later: () => Promise<LookupResult<string> | undefined>,
): ScopeLookup {
  return async (objects) => {
    const kubeconfig = await later();
    // Such a preview cannot ask. An alias keeps each object the same resource, with or without its namespace.
    if (kubeconfig && !kubeconfig.known) return [];
    const connection = {
      context: settings.cluster.context,
      kubeconfig: kubeconfig?.known?.value ?? settings.kubeconfig,
    };
    const namespaced = await readCluster(connection, ({ client, wait }) =>
      wait.retry("the cluster's kinds", () => Promise.all(objects.map((object) => client.isNamespaced(object)))),
    );
    return objects.filter((_, index) => namespaced[index] === false);
  };
}
