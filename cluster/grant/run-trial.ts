/** Repeats one trial of a grant until it passes. Each attempt is a new pod, which escapes the kubelet's back-off. */
import { randomUUID } from "node:crypto";
import { judgeAnswer, judgePull, type PullTrial, type RequestTrial, type Trial } from "../../azure/grant-trials";
import { refTo } from "../../kube/object";
import { failed, progressing, type Verdict, type Waiting } from "../../kube/verdict";
import { type Live, viewOf, viewsOf } from "../../kube/views";
import type { ClusterReader } from "../api/client";
import { diagnosePod } from "../objects/diagnosis";
import { hasEnded, troubleOf } from "../objects/pod-trouble";
import type { Session } from "../wait/session";
import { answerIn, CONTAINER, type Prover, trialPod } from "./trial-pod";

const BETWEEN_ATTEMPTS_MS = 10_000;
/** No request can be made after the deadline, so this much is kept for removing what the proof has made. */
const CLEANUP_MS = 15_000;
const STARTING = progressing("its pod is starting");

export async function runTrial(
  { client, wait }: Session,
  subject: string,
  prover: Prover,
  trial: Trial,
): Promise<void> {
  const newPod = (): ReturnType<typeof trialPod> =>
    trialPod(`cluster-addons-proof-${randomUUID().slice(0, 8)}`, prover, trial);
  let pod = newPod();
  let startAt = 0;
  let last: Waiting = STARTING;

  async function advance(): Promise<Verdict> {
    if (wait.msElapsed() < startAt) return last;
    const live = viewOf("Pod", await client.get(refTo(pod)));
    if (!live) {
      await client.create(pod);
      return last;
    }
    const verdict = await (trial.kind === "pull"
      ? pullVerdict(client, live, trial)
      : answerVerdict(client, live, trial));
    if (!verdict) return troubleOf(live) || last === STARTING ? stuck(client, live) : last;
    await client.delete(live);
    [pod, startAt] = [newPod(), wait.msElapsed() + BETWEEN_ATTEMPTS_MS];
    if (verdict.state === "progressing") last = verdict;
    return verdict;
  }

  await wait.until(subject, async () => {
    const verdict = await advance();
    if (verdict.state === "ready" || verdict.state === "failed" || wait.msLeft() > CLEANUP_MS) return verdict;
    return failed(verdict.detail, verdict.remedy ?? "deal with the cause above, and run pulumi up again.");
  });
}

async function stuck(client: ClusterReader, pod: Live<"Pod">): Promise<Verdict> {
  const { words, remedy } = await diagnosePod(client, pod);
  return progressing(words, remedy);
}

/** Undefined while the attempt goes on. */
async function answerVerdict(
  client: ClusterReader,
  pod: Live<"Pod">,
  trial: RequestTrial,
): Promise<Verdict | undefined> {
  if (!hasEnded(pod)) return undefined;
  const answer = pod.status?.phase === "Succeeded" ? answerIn(await client.logTail(pod, CONTAINER, false)) : undefined;
  return answer ? judgeAnswer(trial, answer) : stuck(client, pod);
}

/** Undefined while the attempt goes on. Once the kubelet backs off, only an event may still have the registry's answer. */
async function pullVerdict(client: ClusterReader, pod: Live<"Pod">, trial: PullTrial): Promise<Verdict | undefined> {
  if (hasEnded(pod)) return stuck(client, pod);
  const waiting = pod.status?.containerStatuses?.[0]?.state?.waiting;
  if (waiting?.reason === "ErrImagePull") return judgePull(trial, waiting.message ?? "");
  if (waiting?.reason !== "ImagePullBackOff") return undefined;
  const { namespace, uid } = pod.metadata;
  const fieldSelector = `involvedObject.uid=${uid},type=Warning`;
  const events = viewsOf("Event", await client.list({ apiVersion: "v1", kind: "Event", namespace, fieldSelector }));
  const messages = events.flatMap(({ message }) => (message?.includes(trial.image) ? [message] : []));
  return judgePull(trial, messages[0] ?? waiting.message ?? "");
}
