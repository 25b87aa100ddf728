/** The API server enforces a new policy only once it has compiled it. Teams may attach to the Gateway after that. */

import * as z from "zod";
import { EDGE_NAMESPACE, objectNameOf } from "../../edges/names";
import { teamPolicyRef } from "../../edges/team-policy";
import { GATEWAY_API } from "../../kube/kinds";
import type { KubeObject } from "../../kube/object";
import { progressing, ready, type Verdict } from "../../kube/verdict";
import { ApiError } from "../api/api-error";
import type { ClusterReader } from "../api/client";
import { defineTask } from "./descriptor";

export const awaitTeamPolicyTask = defineTask({
  role: "check",
  schema: z.object({ do: z.literal("await-team-policy"), edge: z.string() }),
  run: ({ client, wait }, { edge }) => wait.until("the teams' policy", () => probePolicy(client, edge)),
  look: ({ client }, { edge }) => probePolicy(client, edge),
  status: async ({ client }, { edge }) => [
    { check: `the teams of the edge ${edge}`, verdict: await probePolicy(client, edge) },
  ],
  hasLiveResult: () => false,
});

/** Tries, as a dry run, what no namespace may do: a listener for every host. */
async function probePolicy(client: ClusterReader, edge: string): Promise<Verdict> {
  const { name } = teamPolicyRef(edge);
  try {
    await client.dryRunCreate(listenerForEveryHost(edge));
  } catch (error) {
    if (error instanceof ApiError && error.message.includes(`'${name}'`)) return ready("a foreign host is refused");
    throw error;
  }
  return progressing(
    `the API server admits a listener for every host, so ValidatingAdmissionPolicy ${name} is not in force`,
    "if somebody has deleted or edited the policy or its binding, run pulumi up --refresh.",
  );
}

export function listenerForEveryHost(edge: string): KubeObject {
  const tls = { certificateRefs: [{ name: "none" }] };
  return {
    apiVersion: GATEWAY_API,
    kind: "ListenerSet",
    metadata: { name: "cluster-addons-probe", namespace: "default" },
    spec: {
      parentRef: { namespace: EDGE_NAMESPACE, name: objectNameOf(edge) },
      listeners: [{ name: "https", protocol: "HTTPS", port: 443, tls }],
    },
  };
}
