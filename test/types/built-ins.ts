// Run by `npm run typecheck`, which fails if any line under a @ts-expect-error compiles.
import type { BuiltIn } from "../../addons/descriptor";
import { envoyGateway } from "../../addons/envoy-gateway";
import type { AddonSettings } from "../../config/addons";

const { probe, ...withoutProbe } = envoyGateway;

export const complete: BuiltIn = { ...withoutProbe, probe };
// @ts-expect-error: a built-in with no probe must say so
export const incomplete: BuiltIn = withoutProbe;

type OptionalPart = { [Part in keyof BuiltIn]-?: object extends Pick<BuiltIn, Part> ? Part : never }[keyof BuiltIn];
export const noPartIsOptional: [OptionalPart] extends [never] ? true : false = true;

export const ownSettings: AddonSettings = { gatewayApi: true, excludedNamespaces: ["a"] };
// @ts-expect-error: a built-in's own setting keeps its type
export const mistyped: AddonSettings = { gatewayApi: "yes" };
