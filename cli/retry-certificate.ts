import { issueCertificate } from "../cluster/site/issue-certificate";
import { openSession } from "../cluster/wait/session";
import { Failure } from "../errors/failure";
import type { StackState } from "./stack-state";

/** The same gate and the same budget as in `up`. A healthy certificate is left alone. */
export async function retryCertificate({ passed }: StackState, report: (line: string) => void): Promise<void> {
  const gates = passed.flatMap(({ task, ...check }) => (task.do === "pass-gate" ? [{ task, ...check }] : []));
  if (gates.length === 0) {
    throw new Failure("bad-input", "This stack has not asked for a certificate yet.", "set https, and run pulumi up.");
  }
  for (const { context, kubeconfig, timeoutSeconds, task } of gates) {
    await issueCertificate(
      await openSession({ context, kubeconfig }, timeoutSeconds, report),
      task,
      "cluster-addons retry-certificate",
    );
  }
}
