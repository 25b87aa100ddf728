// What must be true after a step that has exited with 0. Each check throws where it is not.
import { isDeepStrictEqual } from "node:util";
import { faultsOf } from "../../e2e/commands";
import type { Sandbox, Stack } from "../../sandbox";
import { HOOK_LABEL } from "./chart";
import { isDestroy, type Step } from "./steps";

const OWNER = "cluster-addons/owner";
/** Those that the stack makes and does not keep. */
const KINDS =
  "deployments,jobs,services,secrets,configmaps,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings," +
  "ingresses,ingressclasses,validatingwebhookconfigurations,mutatingwebhookconfigurations,certificates,clusterissuers";

function expectEqual(what: string, found: unknown, wanted: unknown): void {
  if (!isDeepStrictEqual(found, wanted))
    throw new Error(`${what}: ${JSON.stringify(found)}, and not ${JSON.stringify(wanted)}`);
}

export class Audit {
  private podsSeen = 0;
  private claims: string[] | undefined;
  private password: string | undefined;

  constructor(
    private readonly sandbox: Sandbox,
    private readonly stack: Stack,
  ) {}

  /** A run that was cut short may have its event's hooks run again, but never another event's, nor pre after post. */
  hooks(step: Step, wasRepeated: boolean): void {
    const pods = this.sandbox.kubelet.placements().slice(this.podsSeen);
    this.podsSeen += pods.length;
    const ran = pods.flatMap(({ labels }) => labels[HOOK_LABEL] ?? []);
    const releaseOf = (hook: string) => hook.split(".")[0];
    const found = ran
      .toSorted((a, b) => releaseOf(a).localeCompare(releaseOf(b)))
      .filter((hook, index, all) => !wasRepeated || hook !== all[index - 1]);
    const wanted = Object.entries(step.hooks)
      .sort()
      .flatMap(([release, event]) => [`${release}.pre-${event}`, `${release}.post-${event}`]);
    expectEqual("the hooks that ran", found, wanted);
  }

  /** Only reads, so it can be repeated after an outage. */
  async cluster(step: Step): Promise<void> {
    await this.data(step);
    const objects = await this.sandbox.list(KINDS + (isDestroy(step) ? ",gateways,httproutes,leases" : ""));
    const servers = objects.filter(({ kind, metadata }) => kind === "Deployment" && metadata.name === "site");
    const running = servers.map(({ metadata, spec, status }) => [
      metadata.namespace,
      status.updatedReplicas === 1 &&
        status.availableReplicas >= 1 &&
        spec.template.spec.containers[0].image.split(":")[1],
    ]);
    expectEqual("the charts that run", Object.fromEntries(running), step.charts);
    const gone = [
      ...["shop", "blog"].filter((name) => !step.charts[name]),
      ...(step.edges.includes("default") ? [] : ["ingress-nginx", "edge"]),
    ];
    const left = objects.filter(({ metadata: { annotations = {}, labels = {}, deletionTimestamp } }) => {
      const part = (
        annotations[OWNER] ??
        annotations["cluster-addons/revision-of"] ??
        annotations["cluster-addons/hook-of"]
      )
        ?.split("/")
        .at(-1);
      const isOurs = part !== undefined || "cluster-addons/claimed-by" in labels;
      return !deletionTimestamp && (isDestroy(step) ? isOurs : gone.includes(part));
    });
    expectEqual(
      "left behind",
      left.map(({ kind, metadata }) => `${kind} ${metadata.namespace}/${metadata.name}`),
      [],
    );
    expectEqual("load balancers", this.sandbox.loadBalancer.count, step.edges.length);
    if (!isDestroy(step)) expectEqual("what status finds", await faultsOf(this.stack), []);
  }

  /** The claims and volumes outlive their charts. The generated password lasts as long as its chart. */
  private async data(step: Step): Promise<void> {
    const claims = (await this.sandbox.list("pvc,pv")).map(
      ({ metadata, status }) => `${metadata.uid} ${metadata.deletionTimestamp ?? status.phase}`,
    );
    this.claims ??= claims;
    expectEqual("claims and volumes", [claims.length, claims], [4, this.claims]);
    if (isDestroy(step)) return;
    const password = (await this.sandbox.get("secret", "password", "shop")).data.PASSWORD;
    this.password ??= password;
    expectEqual("the generated password", password, this.password);
  }
}
