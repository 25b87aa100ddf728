/**
 * cert-manager answers a host's challenge through one edge, but DNS may lead the CA to any that the site is on.
 * So each of them sends the challenges' path to a Service that selects the host's solver pod, whenever there is one.
 */

import { digestOf } from "../kube/digest";
import type { KubeObject } from "../kube/object";

export const CHALLENGES_PATH = "/.well-known/acme-challenge";
export const SOLVER_PORT = 8089;

export function solverServiceName(host: string): string {
  return `cluster-addons-solver-${digestOf(host).slice(0, 12)}`;
}

export function solverService(host: string, namespace: string): KubeObject {
  const selector = {
    "acme.cert-manager.io/http01-solver": "true",
    "acme.cert-manager.io/http-domain": String(adler32(host)),
  };
  return {
    apiVersion: "v1",
    kind: "Service",
    metadata: { name: solverServiceName(host), namespace },
    spec: { selector, ports: [{ name: "http", port: SOLVER_PORT }] },
  };
}

/** The checksum by which cert-manager's label names a host. */
function adler32(text: string): number {
  const MODULUS = 65_521;
  let [low, high] = [1, 0];
  for (const byte of Buffer.from(text)) {
    low = (low + byte) % MODULUS;
    high = (high + low) % MODULUS;
  }
  return high * 0x10000 + low;
}
