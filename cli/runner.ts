/** What Command resources start: the task in the environment, the kubeconfig on stdin, progress on stderr, the result on stdout. */
import { text } from "node:stream/consumers";
import { assignmentSchema, bindTask, taskFor } from "../cluster/tasks/table";
import { fromVariables } from "../cluster/tasks/variables";
import { openSession } from "../cluster/wait/session";
import { storeAt } from "../sources/store";
import { report, runToExit } from "./terminal";

runToExit(async () => {
  const assignment = assignmentSchema.parse(JSON.parse(fromVariables(process.env) ?? "{}"));
  const { context, timeoutSeconds } = assignment;
  const task = taskFor(assignment, process.argv.at(-1));
  const kubeconfig = (await text(process.stdin)) || undefined;
  const session = await openSession({ context, kubeconfig }, timeoutSeconds, report);
  return { output: JSON.stringify((await bindTask(task).run(session, storeAt(process.cwd(), report))) ?? null) };
});
