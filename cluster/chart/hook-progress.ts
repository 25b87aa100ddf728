/** How far an attempt at an event's hooks has come. It is kept on the record, so that the run after a killed one goes on from there. */
import { randomUUID } from "node:crypto";
import { annotationOf } from "../../kube/object";
import type { RecordRef } from "../../plan/chart/record";
import type { HookEvent } from "../../sources/chart/chart";
import type { Client } from "../api/client";
import type { Release } from "./hook-marks";
import { secretOf } from "./record";

/** `<record's ID> <event> <attempt's ID> <how many hooks have passed>` */
const PROGRESS = "cluster-addons/hook-progress";

export class Attempt {
  private constructor(
    private readonly client: Client,
    private readonly ref: RecordRef,
    private readonly prefix: string,
    readonly id: string,
  ) {}

  /** The unfinished attempt at this event, or else a new one. */
  static async open(client: Client, { ref, record }: Release, event: HookEvent): Promise<Attempt> {
    const prefix = `${record.id} ${event}`;
    const unfinished = (await wordsAfter(client, ref, prefix))[0];
    const attempt = new Attempt(client, ref, prefix, unfinished ?? randomUUID());
    if (!unfinished) await attempt.write(0);
    return attempt;
  }

  /** It is read each time, because the runner of a killed Pulumi may still be at work beside this one. */
  async hasPassed(index: number): Promise<boolean> {
    const [passed = 0] = await wordsAfter(this.client, this.ref, `${this.prefix} ${this.id}`);
    return index < Number(passed);
  }

  async pass(index: number): Promise<void> {
    if (!(await this.hasPassed(index))) await this.write(index + 1);
  }

  private write(passed: number): Promise<void> {
    return setProgress(this.client, this.ref, `${this.prefix} ${this.id} ${passed}`);
  }
}

/** The next attempt starts with the event's first hook. */
export function forgetAttempt(client: Client, ref: RecordRef): Promise<void> {
  return setProgress(client, ref, null);
}

function setProgress(client: Client, ref: RecordRef, progress: string | null): Promise<void> {
  return client.patch(secretOf(ref), { metadata: { annotations: { [PROGRESS]: progress } } });
}

async function wordsAfter(client: Client, ref: RecordRef, prefix: string): Promise<string[]> {
  const progress = annotationOf(await client.get(secretOf(ref)), PROGRESS) ?? "";
  return progress.startsWith(`${prefix} `) ? progress.slice(prefix.length + 1).split(" ") : [];
}
