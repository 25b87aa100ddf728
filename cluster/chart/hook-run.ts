/** One hook in one attempt: makes room for its object, creates it, and follows it. */
import { numberAt, textAt, withoutFields } from "../../kube/fields";
import { CRD } from "../../kube/kinds";
import { holderOf } from "../../kube/marks";
import { groupKind, type KubeObject, nameOf, refTo } from "../../kube/object";
import { allOf, failed, progressing, ready, type Verdict } from "../../kube/verdict";
import { isKind } from "../../kube/views";
import { hasDeletePolicy, hasGeneratedName } from "../../plan/chart/hooks";
import type { Client } from "../api/client";
import {
  HOOK_LABEL,
  hasOrdinaryTwin,
  hookOwnerOf,
  isNeverDeleted,
  isOurHook,
  markHook,
  type Release,
  runOf,
  runsToCompletion,
  standingOf,
} from "./hook-marks";
import { hookProbe, judgeHook } from "./hook-probe";
import type { Attempt } from "./hook-progress";
import { probePodsGone, probeRemoval } from "./hook-removal";

const TTL = "ttlSecondsAfterFinished";

export class HookRun {
  private readonly run: string;
  private readonly probeLive: ReturnType<typeof hookProbe>;
  private readonly replaced = new Map<unknown, KubeObject>();
  private hasCreated = false;
  private wasSeen = false;

  constructor(
    private readonly client: Client,
    private readonly release: Release,
    private readonly attempt: Attempt,
    readonly hook: KubeObject,
    private readonly index: number,
  ) {
    this.run = `${attempt.id}/${index}`;
    this.probeLive = hookProbe(client);
  }

  /** Takes the next step. Any request may fail, so each call starts from what is in the cluster. */
  async probe(isLastLook: boolean): Promise<Verdict> {
    const verdict = await this.advance(isLastLook);
    if (verdict.state === "ready") await this.attempt.pass(this.index);
    return verdict;
  }

  /** The object that this attempt has made for the hook. */
  async find(): Promise<KubeObject | undefined> {
    const isOfThisRun = (live: KubeObject): boolean => runOf(live) === this.run && isOurHook(live, this.release);
    const named = await this.findNamed();
    return named && isOfThisRun(named) ? named : (await this.findGenerated()).find(isOfThisRun);
  }

  /** A Job is created without its time to live, or it could be gone before we have seen how it ended. */
  async restoreTimeToLive(): Promise<void> {
    const seconds = isKind(this.hook, "Job") ? numberAt(this.hook, "spec", TTL) : undefined;
    const live = seconds === undefined ? undefined : await this.find();
    if (live) await this.client.patch(refTo(live), { spec: { [TTL]: seconds } });
  }

  private async advance(isLastLook: boolean): Promise<Verdict> {
    let live = await this.find();
    if (live && this.isSpent(live)) this.replaced.set(live.metadata.uid, live);
    if (!live || this.replaced.has(live.metadata.uid)) {
      if (await this.attempt.hasPassed(this.index)) return ready("it has passed already");
      if (this.wasSeen) {
        return failed(
          "it was deleted before it had finished",
          "run the same command again, which runs the hook again.",
        );
      }
      const verdict = await this.start();
      if (verdict) return verdict;
      if (!runsToCompletion(this.hook) && groupKind(this.hook) !== CRD) return ready("created");
      live = await this.find();
    }
    this.wasSeen = true;
    return live ? this.probeLive(live, isLastLook) : progressing("created");
  }

  /** An earlier run left it running, and it has failed or been deleted since. The cause may be gone by now. */
  private isSpent(live: KubeObject): boolean {
    if (this.wasSeen || this.hasCreated || !runsToCompletion(live) || isNeverDeleted(live)) return false;
    const { state } = judgeHook(live);
    return state === "failed" || (state !== "ready" && live.metadata.deletionTimestamp !== undefined);
  }

  /** Undefined once the object is written. */
  private async start(): Promise<Verdict | undefined> {
    const { client, hook, release } = this;
    const named = await this.findNamed();
    const standing = named && standingOf(named, hook, release);
    const hasTwin = standing === "ordinary" || hasOrdinaryTwin(hook, release);
    // Pulumi would not notice that an ordinary object was deleted, so a Job or a Pod gives way and takes another name.
    if (hasGeneratedName(hook) || (hasTwin && runsToCompletion(hook))) return this.startGenerated();

    const marked = this.marked();
    if (named) {
      if (standing === "ordinary") return ready("the add-on has an ordinary object of this name, which stays as it is");
      if (groupKind(hook) === CRD) return standing === "foreign" ? judgeHook(named) : this.apply(marked);
      if (groupKind(hook) === "Namespace") return ready("it exists already");
      if (standing === "foreign") return takenBy(named);
      if (isNeverDeleted(named) || isNeverDeleted(hook)) return keptVerdict(named);
      if (!runsToCompletion(hook) && !hasDeletePolicy(hook, "before-hook-creation")) return this.apply(marked);
    }
    const room = await this.makeRoom(named ? [named] : []);
    if (room.state !== "ready") return room;
    const pods = isKind(hook, "Job") ? await probePodsGone(client, refTo(hook)) : room;
    if (pods.state !== "ready") return pods;
    // Pulumi's later apply of the twin replaces the fields of an apply, and would conflict with those of a create.
    return hasTwin ? this.apply(marked) : this.create(marked);
  }

  private async startGenerated(): Promise<Verdict | undefined> {
    const isReplaced = (live: KubeObject): boolean =>
      !isNeverDeleted(live) &&
      !runOf(live)?.startsWith(this.attempt.id) &&
      (hasDeletePolicy(this.hook, "before-hook-creation") || judgeHook(live).state === "progressing");
    const room = await this.makeRoom((await this.findGenerated()).filter(isReplaced));
    if (room.state !== "ready") return room;
    const marked = this.marked();
    // The API server takes an empty name for none.
    return this.create({ ...marked, metadata: { ...marked.metadata, name: "", generateName: this.prefix() } });
  }

  private async makeRoom(earlier: readonly KubeObject[]): Promise<Verdict> {
    for (const object of earlier) this.replaced.set(object.metadata.uid, object);
    const verdicts = await Promise.all([...this.replaced.values()].map((object) => probeRemoval(this.client, object)));
    return allOf(verdicts, "");
  }

  private async create(object: KubeObject): Promise<undefined> {
    // Before the request, which may succeed although its reply is lost.
    this.hasCreated = true;
    await this.client.create(object);
    return undefined;
  }

  private async apply(object: KubeObject): Promise<undefined> {
    await this.client.apply(object);
    return undefined;
  }

  private marked(): KubeObject {
    const marked = markHook(this.hook, this.release, this.run);
    return isKind(marked, "Job") ? { ...marked, spec: withoutFields(marked, [["spec", TTL]]).spec } : marked;
  }

  private prefix(): string {
    return hasGeneratedName(this.hook) ? this.hook.metadata.name : `${this.hook.metadata.name}-`;
  }

  private async findNamed(): Promise<KubeObject | undefined> {
    return hasGeneratedName(this.hook) ? undefined : this.client.get(refTo(this.hook));
  }

  private async findGenerated(): Promise<KubeObject[]> {
    if (!hasGeneratedName(this.hook) && !runsToCompletion(this.hook)) return [];
    const all = await this.client.list({ ...refTo(this.hook), labelSelector: HOOK_LABEL });
    return all.filter(
      (live) => textAt(live, "metadata", "generateName") === this.prefix() && isOurHook(live, this.release),
    );
  }
}

function takenBy(live: KubeObject): Verdict {
  const hookOwner = hookOwnerOf(live);
  return failed(
    `${nameOf(live)} exists, and is not this add-on's (${hookOwner ? `a hook of ${hookOwner}` : holderOf(live)})`,
    "give the hook another name, through releaseName or the chart's values. Delete that object only if nothing needs it.",
  );
}

function keptVerdict(live: KubeObject): Verdict {
  if (!runsToCompletion(live)) return ready("it exists already, and is kept as it is");
  const { kind, metadata } = live;
  return failed(
    `an earlier ${nameOf(live)} is in the way, and its helm.sh/resource-policy says to keep it`,
    `save its log if you need it. Then run kubectl delete ${kind.toLowerCase()} ${metadata.name} -n ${metadata.namespace}, and the same command again.`,
  );
}
