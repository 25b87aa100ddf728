/** Runs the hooks of one event, one at a time, and deletes their objects as their policies ask. */
import { Failure } from "../../errors/failure";
import { type KubeObject, nameOf } from "../../kube/object";
import { failed, ready, type Verdict } from "../../kube/verdict";
import { hasDeletePolicy, hooksFor } from "../../plan/chart/hooks";
import type { HookEvent } from "../../sources/chart/chart";
import { ApiError } from "../api/api-error";
import type { Session } from "../wait/session";
import type { Wait } from "../wait/wait";
import { isNeverDeleted, type Release, runsToCompletion } from "./hook-marks";
import { judgeHook } from "./hook-probe";
import { Attempt, forgetAttempt } from "./hook-progress";
import { type Redact, redactorOf } from "./hook-redaction";
import { probeRemoval } from "./hook-removal";
import { HookRun } from "./hook-run";

/** No request can be sent after the deadline, so a hook must give up this much earlier for its RBAC to be removed. */
const CLEANUP_MS = 20_000;
const SLOW_REMEDY =
  "deal with the cause above, and run the same command again. If it is only slow, raise timeoutSeconds.";

type Probe = (isLastLook: boolean) => Promise<Verdict>;

export async function runHooks(session: Session, release: Release, event: HookEvent): Promise<void> {
  const { client, wait } = session;
  const hooks = hooksFor(release.record.finishedHooks, event);
  if (hooks.length === 0) return;
  const redact = redactorOf(release.record);
  const attempt = await wait.retry(`the ${event} hooks`, () => Attempt.open(client, release, event));
  const runs = hooks.map((hook, index) => new HookRun(client, release, attempt, hook, index));
  const until = (subject: string, probe: Probe): Promise<undefined> =>
    wait.until(subject, () => look(wait, probe, redact));
  let passed = 0;
  try {
    for (const run of runs) {
      await until(`the ${event} hook ${nameOf(run.hook)}`, (isLastLook) => run.probe(isLastLook));
      passed++;
    }
    for (const run of runs.toReversed()) {
      const subject = `the removal of the hook ${nameOf(run.hook)}`;
      const live = goesOnSuccess(run) ? await wait.retry(subject, () => findDeletable(run)) : undefined;
      if (live) await until(subject, () => probeRemoval(client, live));
      else await wait.retry(subject, () => run.restoreTimeToLive());
    }
  } catch (error) {
    if (error instanceof Failure) await cleanUpAfterFailure(session, release, runs.slice(0, passed), runs[passed]);
    throw error;
  }
}

async function look(wait: Wait, probe: Probe, redact: Redact): Promise<Verdict> {
  const isLastLook = wait.msLeft() <= Math.min(CLEANUP_MS, (wait.msLeft() + wait.msElapsed()) / 4);
  const timedOut = (detail: string, remedy = SLOW_REMEDY): Verdict =>
    failed(`it did not finish in time: ${detail}`, remedy);
  try {
    const verdict = await probe(isLastLook);
    if (verdict.state === "ready") return verdict;
    const detail = redact(verdict.detail);
    return isLastLook && verdict.state !== "failed" ? timedOut(detail, verdict.remedy) : { ...verdict, detail };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    // A refusal may quote the field that it is about.
    error.message = redact(error.message);
    if (isLastLook && error.transient) return timedOut(error.message, error.remedy);
    throw error;
  }
}

/** It does not wait for anything to be gone: the time may be nearly up, and the next attempt waits for what it replaces. */
async function cleanUpAfterFailure(
  { client, wait }: Session,
  { ref }: Release,
  passed: readonly HookRun[],
  broken: HookRun | undefined,
): Promise<void> {
  const failing = broken ? [broken] : [];
  const going = [
    ...failing.filter(({ hook }) => hasDeletePolicy(hook, "hook-failed")),
    ...passed.filter(goesOnSuccess).reverse(),
  ];
  try {
    await wait.until("the removal of the hooks' objects", async () => {
      const live = await broken?.find();
      const isUnderWay = live !== undefined && runsToCompletion(live) && judgeHook(live).state === "progressing";
      // A hook that is only slow, and loses nothing that it needs, is left to run. The next run waits for it.
      if (isUnderWay && going.length === 0) return ready(`there are none, and ${nameOf(live)} is left to run`);
      if (broken) await forgetAttempt(client, ref);
      for (const run of going) {
        const object = await findDeletable(run);
        if (object) await client.delete(object);
      }
      for (const run of [...passed, ...failing]) if (!going.includes(run)) await run.restoreTimeToLive();
      return ready("");
    });
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    // The hook's own error ends the run, and an error from here would hide it.
    const names = going.map(({ hook }) => nameOf(hook)).join(", ");
    wait.report(`${error.message}${names && `\nThese may stay until the next run: ${names}.`}`);
  }
}

function goesOnSuccess({ hook }: HookRun): boolean {
  return hasDeletePolicy(hook, "hook-succeeded");
}

async function findDeletable(run: HookRun): Promise<KubeObject | undefined> {
  const live = await run.find();
  return live && !isNeverDeleted(live) ? live : undefined;
}
