// Stand-in for the Job controller and the kubelet, and for the API server's naming of an object with `generateName`.
import type { ApiServer } from "./api-server";

export interface Behaviour {
  seconds?: number;
  exitCode?: number;
  log?: string;
  /** The pod's status, in which it stays. */
  stuck?: object;
}

const condition = (type: string, reason?: string) => ({ type, status: "True", reason });

export class Jobs {
  /** By the start of the name. Any other Job or Pod succeeds after a second. */
  readonly behaviours: Record<string, Behaviour> = {};
  /** `+Kind name` for each object created, and `-Kind name` for each that a request deleted. */
  readonly history: string[] = [];
  /** How long a deleted Job's pod runs on. */
  graceSeconds = 0;
  mostAtOnce = 0;
  private generated = 0;

  constructor(private readonly api: ApiServer) {
    api.admit = (object) => {
      this.history.push(`+${object.kind} ${object.metadata.name}`);
      if (object.kind === "Job" || object.kind === "Pod") api.clock.after(1, () => this.start(object));
      if (object.kind !== "Job") return object;
      return { ...object, spec: { ...object.spec, selector: { matchLabels: { "job-name": object.metadata.name } } } };
    };
    api.intercept = this.intercept;
  }

  readonly intercept = ({ method, path, body }) => {
    if (method === "POST" && !body.metadata.name)
      body.metadata.name = `${body.metadata.generateName}${++this.generated}`;
    if (method !== "DELETE") return undefined;
    const [plural, name] = path.split("/").slice(-2);
    const kind = ["Job", "Pod", "Role", "ServiceAccount", "ConfigMap", "Secret"].find(
      (each) => `${each.toLowerCase()}s` === plural,
    );
    this.history.push(`-${kind ?? plural} ${name}`);
    const pod = this.api.find("Pod", `${name}-pod`);
    if (kind === "Job" && pod && this.graceSeconds) {
      const going = this.api.update(pod, { metadata: { ownerReferences: [{ uid: "gone" }] } });
      this.api.clock.after(this.graceSeconds * 1000, () => this.api.remove(going));
    }
    return undefined;
  };

  private start({ kind, metadata: { name, namespace } }) {
    const { api } = this;
    const live = api.find(kind, name);
    if (!live) return;
    const behaviour = Object.entries(this.behaviours).find(([start]) => name.startsWith(start))?.[1] ?? {};
    const { seconds = 1, exitCode = 0, log = "", stuck } = behaviour;
    const running = api.all("Pod").filter(({ status }) => status?.phase === "Running");
    this.mostAtOnce = Math.max(this.mostAtOnce, running.length + 1);
    const statusOf = (phase, state) => ({ phase, containerStatuses: [{ name: "main", state }] });
    const ownerReferences = [{ kind, name, uid: live.metadata.uid }];
    const ofJob = { name: `${name}-pod`, namespace, labels: { "job-name": name }, ownerReferences };
    const pod = api.put({
      ...(kind === "Pod" ? live : { apiVersion: "v1", kind: "Pod", metadata: ofJob }),
      status: stuck ?? statusOf("Running", { running: {} }),
    });
    api.logs.set(`${pod.metadata.name}/main`, log);
    if (stuck) return;
    api.clock.after(seconds * 1000, () => {
      if (api.find(kind, name)?.metadata.uid !== live.metadata.uid) return;
      const terminated = { exitCode, reason: exitCode ? "Error" : "Completed" };
      api.update(pod, { status: statusOf(exitCode ? "Failed" : "Succeeded", { terminated }) });
      if (kind === "Pod") return;
      const conditions = [exitCode ? condition("Failed", "BackoffLimitExceeded") : condition("Complete")];
      const job = api.update(live, { status: { conditions } });
      if (job.spec.ttlSecondsAfterFinished === 0) api.remove(job);
    });
  }
}
