/** Runs a built-in add-on's probe, which proves its webhooks by sending dry-run requests through them. */

import type { Admission } from "../../addons/descriptor";
import { BUILT_INS } from "../../addons/table";
import { isKubeObject, type KubeObject } from "../../kube/object";
import { progressing, type Verdict } from "../../kube/verdict";
import { ApiError } from "../api/api-error";
import type { ClusterReader } from "../api/client";

/** The built-ins that have a probe. Stored tasks name them, so a name that has been released must stay. */
export const PROBED_BUILT_INS: readonly string[] = [...BUILT_INS.values()]
  .filter(({ probe }) => probe)
  .map(({ name }) => name);

export function probeBuiltIn(client: ClusterReader, addon: string, namespace: string): Promise<Verdict> {
  const probe = BUILT_INS.get(addon)?.probe;
  if (!probe) throw new TypeError(`${addon} has no probe.`);
  return probe({ get: (ref) => client.get(ref), tryCreate: (object) => tryCreate(client, object) }, namespace);
}

async function tryCreate(client: ClusterReader, object: KubeObject): Promise<Admission> {
  try {
    const admitted = await client.dryRunCreate(object);
    return { state: "admitted", object: isKubeObject(admitted) ? admitted : undefined };
  } catch (error) {
    if (!(error instanceof ApiError) || !error.webhook) throw error;
    if (error.webhook.outcome === "denied") return { state: "denied", webhook: error.webhook.name, error };
    const verdict =
      error.webhook.outcome === "untrusted"
        ? progressing(
            `the API server does not trust the webhook yet (${error.message})`,
            "look at the logs of what injects its CA.",
          )
        : progressing(
            `the webhook does not answer yet (${error.message})`,
            "check that the API server can reach the webhook's pod: firewalls and network policies often block it.",
          );
    return { state: "unanswered", verdict };
  }
}
