// Compiled, never run: a task that leaves a part out must not compile, and neither may a write from a look.
import * as z from "zod";
import { defineTask } from "../../cluster/tasks/descriptor";
import { ready } from "../../kube/verdict";

const schema = z.object({ do: z.literal("example") });
const run = async (): Promise<void> => {};
const look = async () => ready("");
const status = async () => [];
const hasLiveResult = (): boolean => false;

defineTask({ role: "check", schema, run, look, status, hasLiveResult });
// @ts-expect-error A check must say how `up` looks at it.
defineTask({ role: "check", schema, run, status, hasLiveResult });
// @ts-expect-error A check must be in `status`.
defineTask({ role: "check", schema, run, look, status: "none", hasLiveResult });
// @ts-expect-error Any other task must say that it is not.
defineTask({ role: "action", schema, run });

defineTask({
  role: "action",
  schema,
  run,
  // @ts-expect-error `status` gets a client that cannot write.
  status: ({ client }) => client.apply({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a" } }).then(status),
});
