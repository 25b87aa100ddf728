/** What Command resources start: the task in the environment, the kubeconfig on stdin, progress on stderr, the result on stdout. */
import { text } from "node:stream/consumers";
import { assignmentSchema, bindTask, taskFor } from "../cluster/tasks/table";
import { fromVariables } from "../cluster/tasks/variables";
import { Board, BoardWriter } from "../cluster/wait/board";
import { openSession } from "../cluster/wait/session";
import { systemClock } from "../cluster/wait/wait";
import { storeAt } from "../sources/store";
import { report, runToExit } from "./terminal";

runToExit(async () => {
  const written = fromVariables(process.env) ?? "{}";
  const assignment = assignmentSchema.parse(JSON.parse(written));
  const { context, timeoutSeconds } = assignment;
  const task = taskFor(assignment, process.argv.at(-1));
  const kubeconfig = (await text(process.stdin)) || undefined;
  const board = new BoardWriter(new Board(written, kubeconfig ?? ""), report);
  try {
    const session = await openSession({ context, kubeconfig }, timeoutSeconds, report);
    session.wait.watch((id, wait) => board.post(id, wait));
    return { output: JSON.stringify((await bindTask(task).run(session, storeAt(process.cwd(), report))) ?? null) };
  } catch (error) {
    await board.announceFailure(systemClock);
    throw error;
  }
});
