// Part of the kubelet stand-in: one container's life, from the image pull through its restarts.
import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { V1Container, V1ContainerState, V1ContainerStatus, V1Probe } from "@kubernetes/client-node";
import type { EventReport } from "../../cluster/events";
import { runProbe } from "./probes";
import { MissingReference } from "./references";

const POLL_MILLISECONDS = 200;
/** A real kubelet lists its containers once a second. Until then, it reports one that has crashed as running. */
const RELIST_MILLISECONDS = 1000;
/** A preStop hook is not run. Its container goes on serving for this long, which is less than Envoy's hook would take. */
const PRE_STOP_MILLISECONDS = 5000;
const AFTER_PRE_STOP_MILLISECONDS = 500;
/** A run this long resets the back-off. */
const BACK_OFF_RESET_MILLISECONDS = 600_000;

/** What a container needs from its pod. */
export interface ContainerHost {
  /** `name_namespace(uid)`, as the kubelet writes a pod in messages. */
  label: string;
  address: string;
  ending: AbortSignal;
  graceSeconds(): number;
  isHeld(image: string): boolean;
  pullFailure(image: string): string | undefined;
  /** Undefined for an image that has no program here. */
  launch(container: V1Container, attempt: number): ChildProcess | undefined;
  event(report: EventReport): void;
  changed(): void;
}

export class Container {
  readonly status: V1ContainerStatus;

  constructor(
    private readonly host: ContainerHost,
    readonly spec: V1Container,
    readonly restartPolicy: string,
    firstReason: "ContainerCreating" | "PodInitializing",
  ) {
    const { name, image = "" } = spec;
    const state = { waiting: { reason: firstReason } };
    this.status = { name, image, imageID: "", ready: false, started: false, restartCount: 0, state };
  }

  /** Resolves when the container has ended for good, or its pod is ending. */
  async run(): Promise<void> {
    const { name, image = "" } = this.spec;
    while (this.host.isHeld(image) && !this.host.ending.aborted) await sleep(POLL_MILLISECONDS);
    const pullFailure = this.host.pullFailure(image);
    if (pullFailure) return this.failToPull(image, pullFailure);
    let crashes = 0;
    for (let attempt = 0; !this.host.ending.aborted; attempt++) {
      const began = Date.now();
      const exitCode = await this.runOnce(attempt);
      const again = this.restartPolicy === "Always" || (this.restartPolicy === "OnFailure" && exitCode !== 0);
      if (!again || this.host.ending.aborted) return;
      this.status.lastState = this.status.state;
      // The first restart is immediate. Then the wait starts at 10 s and doubles up to 5 minutes.
      crashes = Date.now() - began > BACK_OFF_RESET_MILLISECONDS ? 1 : crashes + 1;
      if (crashes === 1) continue;
      const seconds = Math.min(10 * 2 ** (crashes - 2), 300);
      const subject = `${name} in pod ${this.host.label}`;
      this.warn("BackOff", `Back-off restarting failed container ${subject}`);
      const message = `back-off ${seconds}s restarting failed container=${name} pod=${this.host.label}`;
      this.enter({ waiting: { reason: "CrashLoopBackOff", message } });
      await pause(seconds * 1000, this.host.ending);
    }
  }

  private async failToPull(image: string, cause: string): Promise<void> {
    this.warn("Failed", `Failed to pull image "${image}": ${cause}`);
    this.enter({ waiting: { reason: "ErrImagePull", message: cause } });
    await pause(1000, this.host.ending);
    const message = `Back-off pulling image "${image}"`;
    this.host.event({ type: "Normal", reason: "BackOff", message });
    this.warn("Failed", "Error: ImagePullBackOff");
    this.enter({ waiting: { reason: "ImagePullBackOff", message: `${message}: ErrImagePull: ${cause}` } });
    await aborted(this.host.ending);
  }

  private async runOnce(attempt: number): Promise<number> {
    const child = await this.launchWhenConfigured(attempt);
    if (!child && this.host.ending.aborted) return 0;
    const startedAt = new Date();
    this.status.restartCount = attempt;
    this.status.containerID = `sandbox://${this.spec.name}-${attempt}`;
    this.enter({ running: { startedAt } }, !child || !this.spec.readinessProbe);
    this.host.event({ type: "Normal", reason: "Started", message: `Started container ${this.spec.name}` });

    let exitCode = 0;
    if (child) exitCode = await this.supervise(child);
    else if (this.restartPolicy === "Always") await aborted(this.host.ending);
    const finishedAt = new Date();
    if (this.restartPolicy === "Always") await pause(RELIST_MILLISECONDS, this.host.ending);
    const reason = exitCode === 0 ? "Completed" : "Error";
    const { containerID } = this.status;
    this.enter({ terminated: { exitCode, reason, startedAt, finishedAt, containerID } });
    return exitCode;
  }

  private async launchWhenConfigured(attempt: number): Promise<ChildProcess | undefined> {
    while (!this.host.ending.aborted) {
      try {
        return this.host.launch(this.spec, attempt);
      } catch (error) {
        const reason = error instanceof MissingReference ? "CreateContainerConfigError" : "CreateContainerError";
        const message = error instanceof Error ? error.message : String(error);
        if (this.status.state?.waiting?.message !== message) {
          this.warn("Failed", `Error: ${message}`);
          this.enter({ waiting: { reason, message } });
        }
        await pause(1000, this.host.ending);
      }
    }
    return undefined;
  }

  private async supervise(child: ChildProcess): Promise<number> {
    const exited = new AbortController();
    const terminate = async () => {
      const graceMs = this.host.graceSeconds() * 1000;
      const hasHook = graceMs > 0 && this.spec.lifecycle?.preStop !== undefined;
      if (hasHook) await pause(PRE_STOP_MILLISECONDS, exited.signal);
      child.kill("SIGTERM");
      await pause(hasHook ? AFTER_PRE_STOP_MILLISECONDS : graceMs, exited.signal);
      child.kill("SIGKILL");
    };
    if (this.host.ending.aborted) void terminate();
    this.host.ending.addEventListener("abort", terminate, { signal: exited.signal });
    if (this.spec.readinessProbe) void this.followReadiness(this.spec.readinessProbe, exited.signal);
    await once(child, "exit");
    exited.abort();
    return child.exitCode ?? 128 + constants.signals[child.signalCode ?? "SIGKILL"];
  }

  /** Unlike a real kubelet, this probes eagerly until the container is ready, which keeps tests short. */
  private async followReadiness(probe: V1Probe, exited: AbortSignal): Promise<void> {
    const { initialDelaySeconds = 0, periodSeconds = 10, failureThreshold = 3 } = probe;
    let reportFrom = Date.now() + (initialDelaySeconds + periodSeconds) * 1000;
    let failures = 0;
    while (!exited.aborted) {
      const failure = await runProbe(probe, this.spec, this.host.address);
      if (exited.aborted) return;
      failures = failure ? failures + 1 : 0;
      if (failure && Date.now() > reportFrom) {
        this.warn("Unhealthy", `Readiness probe failed: ${failure}`);
        reportFrom = Date.now() + periodSeconds * 1000;
      }
      const ready = !failure || (this.status.ready && failures < failureThreshold);
      if (ready !== this.status.ready) this.enter(this.status.state, ready);
      await pause(ready ? periodSeconds * 1000 : POLL_MILLISECONDS, exited);
    }
  }

  private enter(state: V1ContainerState | undefined, ready = false): void {
    Object.assign(this.status, { state, ready, started: state?.running !== undefined });
    this.host.changed();
  }

  private warn(reason: string, message: string): void {
    this.host.event({ type: "Warning", reason, message });
  }
}

/** Sleeps, but no longer than until the signal. */
export async function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  await sleep(milliseconds, undefined, { signal }).catch((error: unknown) => {
    if (!signal.aborted) throw error;
  });
}

async function aborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, "abort");
}
