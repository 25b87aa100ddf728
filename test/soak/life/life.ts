// A platform's whole life under faults, with a client that never stops.
import { onFreshSandbox, rounded } from "../../bench/measure";
import { visitSite } from "../../demo/visitor";
import type { Sandbox, Stack } from "../../sandbox";
import { HOSTS, injectFaults, type LifeFaults, mostFailedValidations } from "../faults";
import type { Outcome } from "../install";
import { Audit } from "./audit";
import { PollingClient } from "./client";
import { hostsOf, isDestroy, STEPS, type Step, settingsOf } from "./steps";

const LONGEST_RUN_MS = 600_000;
const PHASE = /^(Updating|Destroying) \(/m;
const GATE = /-(https-gate|sites-served) creating/;
/** The line in which Pulumi says that it has begun or ended a resource's change. */
const CHANGE = /^ [+~-]+ +\S+:\S+ \S+ (creat|updat|delet)(ing|ed) (\w+ )?\([\d.]+s\) *$/gm;
/** How Pulumi's provider and our own code name an API server that is down or starting. */
const OUTAGE =
  /connection refused|ECONNRE|connection reset|EOF|unreachable|not ready|shutting down|GOAWAY|socket hang up|schema information|unable to handle the request/i;

const changesIn = (preview: string) =>
  [...preview.matchAll(/^ +[+~-]+ ?(\d+) to \w+$/gm)].reduce((sum, [, count]) => sum + Number(count), 0);

class Life {
  /** The runs that a fault ended, and that were repeated. */
  readonly repeated: string[] = [];
  killed = false;
  /** The index of the last step whose update has begun. */
  private updating = -1;
  private atGate = false;
  private readonly audit: Audit;
  private readonly outage = { from: Infinity, over: Promise.resolve(), to: Infinity };

  constructor(
    private readonly sandbox: Sandbox,
    private readonly stack: Stack,
    private readonly faults: LifeFaults,
  ) {
    this.audit = new Audit(sandbox, stack);
  }

  injectFaults(ended: AbortSignal): Promise<string[]> {
    return injectFaults(this.sandbox, this.faults, {
      hasCreated: () => this.updating >= this.faults.apiRestartIn,
      needsEdge: () => this.atGate,
      ended,
      onOutage: (over) => {
        this.outage.from = performance.now();
        this.outage.over = over.then(() => {
          this.outage.to = performance.now();
        });
      },
    });
  }

  async take(step: Step): Promise<void> {
    if (!isDestroy(step)) this.stack.configure(settingsOf(step, this.sandbox, this.stack.dir));
    const [start, repeats] = [performance.now(), this.repeated.length];
    while (!(await this.run(step)));
    await visitSite(hostsOf(step), this.sandbox.acme.root);
    this.audit.hooks(step, this.repeated.length > repeats || this.metOutage(start));
    const looking = performance.now();
    await this.audit.cluster(step).catch(async (error) => {
      if (!this.metOutage(looking)) throw error;
      await this.outage.over;
      await this.audit.cluster(step);
    });
  }

  /** Returns false where a fault has ended the run, and throws where nothing explains its failure. */
  private async run(step: Step): Promise<boolean> {
    const [index, start, killer] = [STEPS.indexOf(step), performance.now(), new AbortController()];
    const { step: killedStep, percent } = this.faults.killedUp;
    let printed = "";
    const onOutput = (text: string) => {
      printed += text;
      const [preview, , update] = printed.split(PHASE);
      if (update === undefined) return;
      this.updating = index;
      this.atGate ||= GATE.test(update);
      if (this.killed || index < killedStep) return;
      // Each change has two lines. A preview foresees a few that the update does not make, and then the next step is killed.
      const lines = index === killedStep ? (2 * changesIn(preview) * percent) / 100 : 0;
      if ((update.match(CHANGE)?.length ?? 0) > lines) killer.abort();
    };
    const limit = setTimeout(() => killer.abort("limit"), LONGEST_RUN_MS);
    const { code, output } = await this.stack[isDestroy(step) ? "destroy" : "up"]([], {
      signal: killer.signal,
      onOutput,
    });
    clearTimeout(limit);
    if (code === 0) return true;
    if (killer.signal.reason === "limit") throw new Error("Pulumi had not ended after 10 minutes");
    if (killer.signal.aborted) {
      this.killed = true;
      this.repeated.push(`${step.name}: killed`);
      const cancelled = await this.stack.run(["cancel", "--yes"]);
      if (cancelled.code !== 0) throw new Error(cancelled.output);
      return false;
    }
    const errors = output.slice(output.lastIndexOf("Diagnostics:"));
    const error = /^\s*error: (.*\n.*)/m.exec(errors)?.[1].replace(/\s+/g, " ") ?? `Pulumi exited with ${code}`;
    if (!this.metOutage(start) || !OUTAGE.test(errors)) throw new Error(error);
    this.repeated.push(`${step.name}: ${PHASE.test(output) ? "outage" : "outage in the preview"}: ${error}`);
    await this.outage.over;
    return false;
  }

  private metOutage(since: number): boolean {
    return this.outage.from < Infinity && this.outage.to > since;
  }
}

export function life(faults: LifeFaults): Promise<Outcome> {
  return onFreshSandbox({ https: true, helm: 4 }, async (sandbox) => {
    const point = (address: string) => HOSTS.map((host) => sandbox.dns.set(host, { a: [address] }));
    point(sandbox.loadBalancer.nextAddress);
    const stack = await sandbox.stack("life", {});
    const [platform, client] = [new Life(sandbox, stack, faults), new PollingClient(sandbox.acme.root)];
    const [start, run] = [performance.now(), new AbortController()];
    const injected = platform.injectFaults(run.signal);

    async function live(): Promise<string | undefined> {
      for (const step of STEPS) {
        if (isDestroy(step)) await client.stop();
        try {
          await platform.take(step);
        } catch (error) {
          return `${step.name}: ${error.message}`;
        }
        if (client.failures.length > 0)
          return `${step.name}: ${client.failures.length} requests failed, the first at ${client.failures[0]}`;
        client.hosts = hostsOf(step);
        if (step.edges.length > 1) point((await stack.outputs()).edges.next.addresses[0]);
      }
      return undefined;
    }

    const failure = await live();
    const seconds = rounded((performance.now() - start) / 1000);
    run.abort();
    await client.stop();
    const struck = [...(await injected), ...(platform.killed ? ["killedUp"] : [])];
    const failedValidations = mostFailedValidations(sandbox);
    return { failure, seconds, struck, failedValidations, requests: client.requests, repeated: platform.repeated };
  });
}
