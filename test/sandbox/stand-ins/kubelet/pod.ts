// Part of the kubelet stand-in: one pod's life, from its volumes to its removal.
import type { ChildProcess } from "node:child_process";
import { setMaxListeners } from "node:events";
import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { V1Container, V1Pod, V1PodCondition } from "@kubernetes/client-node";
import { addressIn, NODE_ADDRESS, POD_RANGE } from "../../addresses";
import { hasStatus } from "../../cluster/api";
import { type EventReport, recordEvent } from "../../cluster/events";
import { keyOf } from "../../cluster/informer";
import { Reconciler } from "../../cluster/reconciler";
import { createPodNetwork, type PodNetwork } from "../../network";
import { Container, type ContainerHost, pause } from "./container";
import type { KubeletContext } from "./context";
import { environmentOf, expand } from "./environment";
import { commandLine, hasProgram } from "./images";
import { initialized, podStatus } from "./pod-status";
import { launchContainer } from "./runtime";
import { Volumes } from "./volumes";

/** preStop hooks do not run here, and some programs wait for theirs until they are killed. */
const MAX_GRACE_SECONDS = 3;
const POLL_MILLISECONDS = 100;
const FIRST_MOUNT_REPORT_MILLISECONDS = 500;

export class Pod {
  private readonly address: string;
  private readonly folder: string;
  private readonly path: string;
  private readonly volumes: Volumes;
  private readonly containers: { init: Container[]; main: Container[] };
  private readonly statusWriter: Reconciler;
  private readonly volumeWriter: Reconciler;
  private readonly ending = new AbortController();
  private readonly startTime = new Date();
  private readonly life: Promise<void>;
  private network: PodNetwork | undefined;
  private conditions: V1PodCondition[] = [];
  private mountProblems: string[] | undefined;
  private graceSeconds = 0;
  private ended = false;
  private verdict: { phase: string; reason: string; message: string } | undefined;
  private removal: Promise<void> | undefined;

  constructor(
    private readonly context: KubeletContext,
    readonly object: V1Pod,
    private readonly index: number,
  ) {
    const { name, namespace, uid } = object.metadata ?? {};
    this.address = addressIn(POD_RANGE, index);
    this.folder = context.workspace.mkdir(`pods/${uid}`);
    this.path = `/api/v1/namespaces/${namespace}/pods/${name}`;
    this.volumes = new Volumes(context, object, this.address, join(this.folder, "volumes"));
    this.statusWriter = new Reconciler(() => this.writeStatus(), this.log);
    this.volumeWriter = new Reconciler(async () => {
      if (!this.ending.signal.aborted) this.mountProblems = await this.volumes.sync();
    }, this.log);
    setMaxListeners(0, this.ending.signal);
    this.containers = this.createContainers();
    this.life = this.live();
  }

  /** The delay holds only for volumes that are mounted already. */
  refreshVolumes(delaySeconds = 0): void {
    if (delaySeconds === 0 || this.mountProblems?.length !== 0) void this.volumeWriter.request();
    else void pause(delaySeconds * 1000, this.ending.signal).then(() => this.refreshVolumes());
  }

  /** The log file of a container's present run, or of the one that ended last before it. */
  logFile(containerName: string, previous: boolean): string | undefined {
    const all = [...this.containers.init, ...this.containers.main];
    const status = all.find(({ spec }) => spec.name === containerName)?.status;
    if (!status?.containerID || (previous && !status.lastState)) return undefined;
    const back = previous && !status.state?.waiting ? 1 : 0;
    return this.logFileOf(containerName, status.restartCount - back);
  }

  async evict(): Promise<void> {
    this.verdict = { phase: "Failed", reason: "Evicted", message: "The node was low on resource: memory." };
    this.event({ type: "Warning", reason: "Evicted", message: this.verdict.message });
    this.ending.abort();
    await this.life;
    await this.statusWriter.request();
  }

  /** Ends the containers gracefully, and then completes the deletion that the API server has begun. */
  remove(graceSeconds: number): Promise<void> {
    this.removal ??= (async () => {
      this.graceSeconds = Math.min(graceSeconds, MAX_GRACE_SECONDS);
      this.ending.abort();
      await this.life;
      await this.statusWriter.request();
    })();
    return this.removal;
  }

  /** Ends the containers at once, and reports nothing more. */
  async abandon(): Promise<void> {
    this.ending.abort();
    await Promise.all([this.statusWriter.stop(), this.volumeWriter.stop(), this.life]);
  }

  private readonly log = (message: string) => this.context.workspace.log(`kubelet: ${keyOf(this.object)}: ${message}`);

  private event(report: EventReport): void {
    const subject = { kind: "Pod", metadata: this.object.metadata } as const;
    recordEvent(this.context.api, "kubelet", subject, report).catch((error) => this.log(`event lost: ${error}`));
  }

  private createContainers() {
    const { metadata, spec } = this.object;
    const host: ContainerHost = {
      label: `${metadata?.name}_${metadata?.namespace}(${metadata?.uid})`,
      address: this.address,
      ending: this.ending.signal,
      graceSeconds: () => this.graceSeconds,
      isHeld: this.context.isHeld,
      pullFailure: this.context.pullFailure,
      launch: (container, attempt) => this.launch(container, attempt),
      event: (report) => this.event(report),
      changed: this.statusWriter.request,
    };
    const policy = spec?.restartPolicy ?? "Always";
    const initPolicy = policy === "Never" ? "Never" : "OnFailure";
    const reason = spec?.initContainers?.length ? "PodInitializing" : "ContainerCreating";
    return {
      init: (spec?.initContainers ?? []).map(
        (one) => new Container(host, one, one.restartPolicy ?? initPolicy, reason),
      ),
      main: (spec?.containers ?? []).map((one) => new Container(host, one, policy, reason)),
    };
  }

  private async live(): Promise<void> {
    const { init, main } = this.containers;
    void this.statusWriter.request();
    await this.waitForVolumes();
    if ([...init, ...main].some(({ spec }) => hasProgram(spec))) {
      this.network = await createPodNetwork(this.index, this.address);
    }
    const sidecars: Promise<void>[] = [];
    for (const container of init) {
      if (container.restartPolicy === "Always") sidecars.push(container.run());
      else await container.run();
      if (container.restartPolicy !== "Always" && !initialized(container)) this.ending.abort();
    }
    if (!this.ending.signal.aborted) await Promise.all(main.map((container) => container.run()));
    this.ending.abort();
    await Promise.all(sidecars);
    await this.network?.remove();
    this.ended = true;
    void this.statusWriter.request();
  }

  private async waitForVolumes(): Promise<void> {
    this.refreshVolumes();
    const since = Date.now();
    let reportAfter = FIRST_MOUNT_REPORT_MILLISECONDS;
    while (this.mountProblems?.length !== 0 && !this.ending.signal.aborted) {
      if (Date.now() - since > reportAfter) {
        for (const message of this.mountProblems ?? []) this.event({ type: "Warning", reason: "FailedMount", message });
        reportAfter *= 4;
      }
      await pause(POLL_MILLISECONDS, this.ending.signal);
    }
  }

  private launch(container: V1Container, attempt: number): ChildProcess | undefined {
    const env = environmentOf(this.context, this.object, this.address, container);
    const argv = commandLine(container, this.context.bundles);
    if (!argv || !this.network) return undefined;
    const log = this.logFileOf(container.name, attempt);
    mkdirSync(dirname(log), { recursive: true });
    const child = launchContainer({
      root: join(this.folder, "roots", container.name),
      kubernetesNamespace: this.object.metadata?.namespace ?? "default",
      networkNamespaceFile: this.network.namespaceFile,
      programFolders: [dirname(this.context.bundles("echo"))],
      volumes: (container.volumeMounts ?? []).map(({ name, mountPath, subPath = "" }) => ({
        source: join(this.volumes.folderOf(name), subPath),
        target: mountPath,
      })),
      trusted: this.context.trusted,
      argv: argv.map((argument) => expand(argument, env)),
      env,
      log,
    });
    // A container's end makes the kubelet sync its pod.
    return child.once("exit", () => this.refreshVolumes());
  }

  private logFileOf(containerName: string, attempt: number): string {
    const { name, namespace } = this.object.metadata ?? {};
    const file = `${namespace}_${name}_${this.index}_${containerName}_${attempt}.log`;
    return join(this.context.workspace.logs, "pods", file);
  }

  private async writeStatus(): Promise<void> {
    const { api } = this.context;
    const { ended } = this;
    const uid = this.object.metadata?.uid;
    const current = podStatus(this.containers, ended, this.conditions);
    this.conditions = current.conditions ?? [];
    const placement = { hostIP: NODE_ADDRESS, podIP: this.address, podIPs: [{ ip: this.address }] };
    const status = { ...current, ...placement, startTime: this.startTime, ...(ended ? this.verdict : undefined) };
    try {
      await api.send("PATCH", `${this.path}/status`, { metadata: { uid }, status });
      if (ended && this.removal) await api.send("DELETE", this.path, { gracePeriodSeconds: 0, preconditions: { uid } });
    } catch (error) {
      // The pod is gone already, or another one has taken its name.
      const gone = hasStatus(error, 404) || (hasStatus(error, 409, 422) && /uid/i.test(String(error)));
      if (!gone) throw error;
    }
  }
}
