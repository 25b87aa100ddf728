// Run by `npm run typecheck`, which fails if any line under a @ts-expect-error compiles.
import type { ClusterAddonsArgs } from "cluster-addons";
import type { EdgeKind } from "../../edges/descriptor";
import { envoyGatewayEdge } from "../../edges/envoy-gateway";

const { controllerPods, ...withoutPods } = envoyGatewayEdge;

export const complete: EdgeKind = { ...withoutPods, controllerPods };
// @ts-expect-error: a kind whose controller makes no pods must say so
export const incomplete: EdgeKind = withoutPods;

type OptionalPart = { [Part in keyof EdgeKind]-?: object extends Pick<EdgeKind, Part> ? Part : never }[keyof EdgeKind];
export const noPartIsOptional: [OptionalPart] extends [never] ? true : false = true;

export const known: ClusterAddonsArgs["edge"][] = [{ controller: "envoy-gateway" }, { controller: "ingress-nginx" }];
// @ts-expect-error: the table has no such controller
export const unknown: ClusterAddonsArgs["edge"] = { controller: "no-such-controller" };
// @ts-expect-error: this kind is selected by its own key
export const notAController: ClusterAddonsArgs["edge"] = { controller: "gatewayClass" };
