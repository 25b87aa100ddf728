import { join } from "node:path";
import { manifestMirror, prepareTools, type Sandbox, type Stack } from "../sandbox";
import { ENVOY_GATEWAY } from "../sandbox/manifests/releases";
import { APP } from "./settings";

/** Call it outside the namespaces. */
export async function prepareComparison(): Promise<void> {
  await prepareTools({ envoy: true, renderers: true });
  const { source, reason } = await manifestMirror();
  if (source === "fallback") throw new Error(`This needs upstream's manifests: ${reason}.`);
}

/** The plain program, for cert-manager and Envoy Gateway. Given hosts, it also serves the demo's app over HTTPS. */
export function plainStack(sandbox: Sandbox, hosts?: readonly string[]): Promise<Stack> {
  const { context, manifests } = sandbox;
  const settings = {
    context,
    certManager: manifests.certManager,
    envoyGateway: join(manifests.folder, ENVOY_GATEWAY.path),
    site: hosts && { hosts, server: sandbox.acme.url, caBundle: sandbox.acme.caBundle, app: APP },
  };
  return sandbox.stack("plain", settings, { source: join(__dirname, "plain") });
}
