import * as z from "zod";
import { edgeTargetSchema } from "../../edges/descriptor";
import { textsAt } from "../../kube/fields";
import { failed, type Verdict } from "../../kube/verdict";
import { awaitAddress, probeAnyReply } from "../edge/address";
import { probeAddress } from "../edge/probes";
import { wakingController } from "../edge/wake-controller";
import type { ReadOnlySession } from "../wait/session";
import { defineTask } from "./descriptor";

const schema = z.object({
  do: z.literal("await-address"),
  edge: edgeTargetSchema,
  hosts: z.array(z.string()),
  probe: z.boolean(),
  /** Where the edge's settings are, if not under `edge`. */
  part: z.string().optional(),
});

/** Returns the edge's addresses. */
export const awaitAddressTask = defineTask({
  role: "check",
  schema,
  run: (session, { edge, hosts, probe, part }) =>
    awaitAddress(wakingController(session, edge), edge, hosts, probe, part),
  look,
  status: async (session, task, result) => [
    {
      check: task.part ? `the address of ${task.part}` : "the edge's address",
      verdict: compareWithOutputs(await look(session, task), textsAt(result)),
    },
  ],
  hasLiveResult: () => true,
});

async function look(session: ReadOnlySession, task: z.output<typeof schema>): Promise<Verdict<unknown>> {
  const address = await probeAddress(session.client, task.edge);
  if (address.state !== "ready" || task.hosts.length > 0) return address;
  const reply = await probeAnyReply(session, task.edge, task.probe, task.part);
  return reply.state === "ready" ? address : reply;
}

function compareWithOutputs(address: Verdict<unknown>, exported: readonly string[]): Verdict<unknown> {
  if (address.state !== "ready" || textsAt(address.value).join() === exported.join()) return address;
  return failed(
    `${address.detail}, but the outputs say ${exported.join(", ")}`,
    "point the DNS records at the new address, and run pulumi up.",
  );
}
