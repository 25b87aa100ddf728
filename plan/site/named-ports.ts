/** A route may name its Service's port, and the Gateway API takes only the number. */

import { PHASES } from "../../addons/descriptor";
import { type Route, serviceRoutes } from "../../config/https";
import type { Backend } from "../../edges/descriptor";
import { listAt, numberAt, textAt } from "../../kube/fields";
import { identityOf, type KubeObject, type ObjectRef } from "../../kube/object";
import type { AddonPlan } from "../addon/addon-plan";

/** Undefined for a port that is a number already, and for a name that no known Service has. */
export type PortLookup = (backend: Backend) => number | undefined;

export function serviceOf({ namespace, service }: Backend): ObjectRef {
  return { apiVersion: "v1", kind: "Service", namespace, name: service };
}

/** The Services to read from the cluster before planning. */
export function servicesWithNamedPorts(
  sites: readonly { readonly settings: { readonly routes: readonly Route[] } }[],
): ObjectRef[] {
  return sites
    .flatMap(({ settings }) => serviceRoutes(settings.routes))
    .filter(({ port }) => typeof port === "string")
    .map(serviceOf);
}

/** A Service that an add-on brings counts as it will be applied, and not as it is now. */
export function portLookup(addons: readonly AddonPlan[], live: readonly KubeObject[]): PortLookup {
  const planned = addons.flatMap(({ objectsIn, finish }) =>
    PHASES.flatMap(objectsIn)
      .filter(({ kind }) => kind === "Service")
      .map((object): [string, () => KubeObject] => [identityOf(object), () => finish(object)]),
  );
  const services = new Map([...live.map((object) => [identityOf(object), () => object] as const), ...planned]);
  return (backend) => {
    if (typeof backend.port === "number") return undefined;
    const ports = listAt(services.get(identityOf(serviceOf(backend)))?.(), "spec", "ports");
    return numberAt(
      ports.find((port) => textAt(port, "name") === backend.port),
      "port",
    );
  };
}
