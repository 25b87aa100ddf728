/** What the cluster itself says of an edge. */

import type { EdgeTarget } from "../../edges/descriptor";
import { nameOf, type ObjectRef } from "../../kube/object";
import { about, allOf, isOnly, ready, readyWith, type Verdict } from "../../kube/verdict";
import { isKind, viewOf } from "../../kube/views";
import type { ClusterReader } from "../api/client";
import { getAll } from "../api/get-all";
import { probeObject } from "../objects/probes";
import { addressesOf, judgeGatewayClass, judgeHttpListener, judgeRoute, MISSING } from "./judges";
import { explainNoAddress, hasItsAddress } from "./load-balancer";

export async function probeAddress(client: ClusterReader, target: EdgeTarget): Promise<Verdict<string[]>> {
  const { addressOf, gatewayClass, httpListener } = target;
  const object = await client.get(addressOf);
  const addresses = addressesOf(object);
  if (hasItsAddress(object, target)) return readyWith(addresses, addresses.join(", "));
  if (gatewayClass) {
    const accepted = about(
      nameOf(gatewayClass),
      judgeGatewayClass(viewOf("GatewayClass", await client.get(gatewayClass))),
    );
    if (accepted.state !== "ready") return accepted;
  }
  if (!object) return about(nameOf(addressOf), MISSING);
  const listener = httpListener ? judgeHttpListener(viewOf("Gateway", object), httpListener, 0) : undefined;
  if (listener?.state === "failed") return about(nameOf(addressOf), listener);
  const noAddress = await explainNoAddress(client, target);
  // If no load balancer is pending and the listener has no fault, the Gateway's controller has not published the address.
  const unpublished =
    listener !== undefined &&
    (listener.state === "ready" || isOnly("gateway-status-missing", listener)) &&
    isOnly("status-missing", noAddress);
  return unpublished ? { ...noAddress, reasons: ["gateway-status-missing"] } : noAddress;
}

/** `hostObjects` are the canary's: HTTPRoutes, or an Ingress and its backend. A ready verdict has the edge's addresses. */
export async function probeEdge(
  client: ClusterReader,
  target: EdgeTarget,
  hostObjects: readonly ObjectRef[],
): Promise<Verdict<string[]>> {
  const address = await probeAddress(client, target);
  if (address.state !== "ready") return address;
  const { addressOf, httpListener, proxy } = target;
  const verdicts = await probeAttached(client, addressOf, hostObjects, httpListener);
  if (httpListener) {
    const routes = hostObjects.filter(({ kind }) => kind === "HTTPRoute").length;
    const gateway = viewOf("Gateway", await client.get(addressOf));
    verdicts.unshift(about(nameOf(addressOf), judgeHttpListener(gateway, httpListener, routes)));
  }
  if (proxy) {
    const [deployment] = await client.list({ apiVersion: "apps/v1", kind: "Deployment", ...proxy });
    verdicts.push(
      about(deployment ? nameOf(deployment) : "the proxy's Deployment", await probeObject(client, deployment)),
    );
  }
  const verdict = allOf(verdicts, "");
  return verdict.state === "ready" ? address : verdict;
}

/** Routes must be accepted, and a Deployment available. An Ingress or a Service has no status that would tell more. */
export async function probeAttached(
  client: ClusterReader,
  gateway: ObjectRef,
  refs: readonly ObjectRef[],
  listener?: string,
  listenerSets: readonly ObjectRef[] = [],
): Promise<Verdict[]> {
  const objects = await getAll(client, refs);
  return Promise.all(
    refs.map(async (ref, index) => {
      const object = objects[index];
      if (!object) return about(nameOf(ref), MISSING);
      if (isKind(object, "HTTPRoute", "GRPCRoute")) {
        const set = listenerSets.find(({ name }) => object.spec?.parentRefs?.some((parent) => parent.name === name));
        return about(nameOf(ref), judgeRoute(object, set ?? gateway, listener));
      }
      return about(nameOf(ref), isKind(object, "Deployment") ? await probeObject(client, object) : ready("exists"));
    }),
  );
}
