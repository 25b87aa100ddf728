// The least that an install can take: kubectl, with every object prepared, nothing checked, and 100 ms polling.
import { setTimeout as sleep } from "node:timers/promises";
import { PHASES } from "../../addons/descriptor";
import type { KubeObject } from "../../kube/object";
import { finishedObjects } from "../../plan/addon/addon-plan";
import type { Plan } from "../../plan/stack";
import type { Sandbox } from "../sandbox";

const POLL_MS = 100;
export const MARKER = "floor";

export async function keepTrying<T>(attempt: () => Promise<T>, patienceMs = 180_000): Promise<T> {
  const deadline = performance.now() + patienceMs;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (performance.now() > deadline) throw error;
      await sleep(POLL_MS);
    }
  }
}

/** Returns the install, ready to start. Each step begins as soon as the API server would take it. */
export function kubectlInstall(
  sandbox: Sandbox,
  { addons, edges: [edge], sites: [https] }: Plan,
  withCertificate: boolean,
) {
  if (!edge || !https?.order?.issuer.object) throw new Error("The floor needs a plan with an edge and an ACME issuer.");
  const step = (objects: readonly KubeObject[]) => {
    const list = JSON.stringify({ apiVersion: "v1", kind: "List", items: objects });
    return () => keepTrying(() => sandbox.kubectl(["apply", "--server-side", "-f", "-"], list));
  };
  const of = (name: string, ...phases: (typeof PHASES)[number][]) =>
    addons.filter((addon) => addon.name === name).flatMap((addon) => finishedObjects(addon, phases));
  const steps = {
    envoyCrds: step(of("envoy-gateway", "crds")),
    envoySetup: step(of("envoy-gateway", "namespaces", "config", "setup")),
    envoyPods: step(of("envoy-gateway", "workloads")),
    certManagerCrds: step(of("cert-manager", "crds")),
    certManagerConfig: step(of("cert-manager", "namespaces", "config", "webhooks")),
    certManagerPods: step(of("cert-manager", "workloads")),
    app: step([...https.routeNamespaces, ...of("site", ...PHASES)]),
    edge: step([...edge.steps.flat(), ...edge.hostObjects(MARKER), ...https.routesOn(edge)]),
    issuer: step([https.order.issuer.object]),
    certificate: step([https.order.certificate]),
  };
  return async (): Promise<void> => {
    // Both controllers exit without the Gateway API, and a restart would cost more than this wait.
    const gatewayApi = steps.envoyCrds();
    const opened = Promise.all([gatewayApi, steps.envoySetup(), steps.app()]).then(steps.envoyPods).then(steps.edge);
    const issuing = Promise.all([gatewayApi, steps.certManagerCrds(), steps.certManagerConfig()])
      .then(steps.certManagerPods)
      .then(steps.issuer);
    await Promise.all([opened, issuing]);
    if (withCertificate) await steps.certificate();
  };
}
