import type { CertificateTask } from "../cluster/site/issue-certificate";
import { issueCertificate } from "../cluster/site/issue-certificate";
import { withPublished } from "../cluster/site/published";
import { certificateTaskOf } from "../cluster/site/served-site";
import { sharedAmong, waitOfSite } from "../cluster/site/side-by-side";
import { openSession, type Session } from "../cluster/wait/session";
import { Failure, messageOf } from "../errors/failure";
import { byCluster, requireOwnCluster } from "./stack-clusters";
import type { PassedCheck, StackState } from "./stack-state";

const COMMAND = "cluster-addons retry-certificate";

/** The same gate and the same budget as in `up`. A healthy certificate is left alone, and one that fails holds up no other. */
export async function retryCertificate(state: StackState, report: (line: string) => void): Promise<void> {
  for (const { connection, passed } of byCluster(state)) {
    const check = passed.find((one) => certificatesOf(one).length > 0);
    if (!check) continue;
    const { client, wait } = await openSession(connection, check.timeoutSeconds, report);
    await wait.retry("the cluster's ID", () => requireOwnCluster(client, passed));
  }
  const checks = state.passed.filter((check) => certificatesOf(check).length > 0);
  const sessions = await Promise.all(
    checks.map(async (check) => ({ check, session: await sessionFor(check, report) })),
  );
  const retries = sessions.flatMap(({ check, session }) =>
    certificatesOf(check).map((task, _, { length }) => {
      const { part } = task.site;
      return retry(part ? { ...session, wait: waitOfSite(session.wait, part, length) } : session, task);
    }),
  );
  if (retries.length === 0) {
    throw new Failure("bad-input", "This stack has not asked for a certificate yet.", "set https, and run pulumi up.");
  }
  const errors = (await Promise.allSettled(retries)).flatMap((result): unknown[] =>
    result.status === "rejected" ? [result.reason] : [],
  );
  const defect = errors.find((error) => !(error instanceof Failure));
  if (defect !== undefined || errors.length === 1) throw defect ?? errors[0];
  if (errors.length > 0) throw new Failure("not-ready", errors.map(messageOf).join("\n\n"));
}

function certificatesOf({ task }: PassedCheck): CertificateTask[] {
  if (task.do === "pass-gate") return [task];
  return task.do === "serve-sites" ? task.sites.flatMap((site) => certificateTaskOf(site) ?? []) : [];
}

/** A check's sites share it, so that a credential plugin runs once for them all. */
async function sessionFor(check: PassedCheck, report: (line: string) => void): Promise<Session> {
  const { context, kubeconfig, timeoutSeconds, task } = check;
  const session = await openSession({ context, kubeconfig }, timeoutSeconds, report);
  return task.do === "serve-sites" ? sharedAmong(withPublished(session, task.published), task.sites.length) : session;
}

async function retry(session: Session, task: CertificateTask): Promise<void> {
  const { part } = task.site;
  if (part && !(await session.wait.retry(part, () => session.client.get(task.certificate)))) {
    return session.wait.report("It has no Certificate yet. pulumi up orders it, once the gate passes.");
  }
  await issueCertificate(session, task, COMMAND).catch((error: unknown) => {
    if (part && error instanceof Failure) error.message = `${part}: ${error.message}`;
    throw error;
  });
}
