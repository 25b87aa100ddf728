// A visitor who never stops, and asks DNS and opens a new connection for each request.
import { setTimeout as sleep } from "node:timers/promises";
import { visitSite } from "../../demo/visitor";

const PAUSE_MS = 150;

export class PollingClient {
  hosts: readonly string[] = [];
  requests = 0;
  readonly failures: string[] = [];
  private stopped = false;
  private readonly done: Promise<void>;

  constructor(private readonly root: string) {
    this.done = this.poll();
  }

  stop(): Promise<void> {
    this.stopped = true;
    return this.done;
  }

  private async poll(): Promise<void> {
    for (; !this.stopped; await sleep(PAUSE_MS)) {
      if (this.hosts.length === 0) continue;
      const host = this.hosts[this.requests++ % this.hosts.length];
      await visitSite([host], this.root).catch(({ message }) =>
        this.failures.push(`${new Date().toISOString()} ${host}: ${message}`),
      );
    }
  }
}
