import { certManager } from "./cert-manager";
import type { BuiltIn } from "./descriptor";
import { envoyGateway } from "./envoy-gateway";
import { hnc } from "./hnc";
import { ingressNginx } from "./ingress-nginx";

const TABLE = [certManager, envoyGateway, hnc, ingressNginx] as const;

export const BUILT_INS: ReadonlyMap<string, BuiltIn> = new Map<string, BuiltIn>(
  TABLE.map((addon) => [addon.name, addon]),
);

/** Turns `A | B` into `A & B`. */
type AllOf<Union> = (Union extends unknown ? (member: Union) => void : never) extends (all: infer All) => void
  ? All
  : never;

/** The schemas of all the built-ins' own settings, by key. */
export const OWN_SETTINGS: AllOf<(typeof TABLE)[number]["ownSettings"]> = Object.assign(
  {},
  ...TABLE.map(({ ownSettings }) => ownSettings),
);

/** `version` is that of the add-on's source, if it has one. */
export function builtInWarnings(addon: string, version: string | undefined): string[] {
  const builtIn = BUILT_INS.get(addon);
  return [builtIn?.warning, builtIn?.releaseWarnings.get(version ?? "")].filter((warning) => warning !== undefined);
}

export function watchesGatewayApi(addon: string): boolean {
  return BUILT_INS.get(addon)?.watchesGatewayApi ?? false;
}
