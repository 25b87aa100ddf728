/** An add-on's install as a list of steps. Each waits for the one before, so teardown is the reverse. */
import type { Finalizers, Phase, SignedSecrets } from "../../addons/descriptor";
import { valueAt } from "../../kube/fields";
import { JOB } from "../../kube/kinds";
import { groupKind, isUnchecked, type KubeObject, type ObjectRef, objectAt, refTo } from "../../kube/object";
import { type ChartPlan, isFromCrdsFolder } from "../chart/chart-plan";
import { type EventHooks, eventsOf, type Moment } from "../chart/events";
import { usedBy } from "../chart/restarts";
import { type AddonPlan, lastingObjects } from "./addon-plan";
import { type HandoverPlan, handoverOf } from "./handover";
import { heldBackBy } from "./held-back";

/** What a check asks for beyond its objects' status. */
export interface Proofs {
  /** A built-in's own requests. */
  readonly probe?: { readonly addon: string; readonly namespace: string };
  /** A serving certificate's Secret, which must be filled. */
  readonly secret?: ObjectRef;
  /** Secrets that must share a CA, and the Job that signs them. */
  readonly signed?: SignedSecrets & { readonly job: ObjectRef };
  /** The Lease that one of the controller's pods should hold. */
  readonly lease?: ObjectRef;
  /** Kinds that an operator must have registered. */
  readonly kinds?: Pick<ObjectRef, "apiVersion" | "kind">[];
  /** CRDs whose conversion webhook's CA the add-on's pods may have to write before they are established. */
  readonly crds?: ObjectRef[];
  /** What the check may apply ahead of its turn. */
  readonly heldBack?: KubeObject[][];
}

/** A `name` or a `phase` is part of a URN, and so never changes. */
export type Step =
  /** Large CRDs take the API server many seconds, so the steps up to `await-crds` run beside this one. */
  | { readonly kind: "start-crds"; readonly name: "crds" | "crds-folder"; readonly crds: readonly KubeObject[] }
  | { readonly kind: "await-crds" }
  /** With `caFrom`, the webhooks are created with the CA that the check of that name has found. */
  | {
      readonly kind: "apply";
      readonly phase: Phase | "awaited-kinds";
      readonly objects: readonly KubeObject[];
      readonly caFrom?: string;
    }
  /** Left out where none of its objects can be judged and it has nothing else to wait for. */
  | {
      readonly kind: "check";
      readonly name: string;
      readonly subject: string;
      readonly objects: readonly KubeObject[];
      readonly proofs: Proofs;
    }
  | { readonly kind: "check-existing"; readonly objects: readonly ObjectRef[]; readonly proofs: Proofs }
  /** Comes after the ServiceAccounts and before the pods. It does nothing without a grant that has `prove`. */
  | { readonly kind: "prove-grants" }
  /** Deletes the Jobs of an install that is being adopted, since a Job's pod cannot be changed. */
  | { readonly kind: "clear-jobs" }
  /** Does nothing, unless the cluster runs a release whose proxies the planned one would break. */
  | { readonly kind: "hand-over"; readonly handover: HandoverPlan }
  /** Stores a chart's revision. At teardown, it runs the post-delete hooks. */
  | { readonly kind: "record"; readonly chart: ChartPlan }
  | ({ readonly kind: "hooks"; readonly chart: ChartPlan } & EventHooks)
  | { readonly kind: "retire-helm-release"; readonly chart: ChartPlan; readonly uid: string }
  /** These do nothing until teardown. */
  | { readonly kind: "stop-addon" }
  | { readonly kind: "drop-finalizers"; readonly finalizers: Finalizers };

export function isJob(object: KubeObject): boolean {
  return groupKind(object) === JOB;
}

export function stepsOf(addon: AddonPlan): Step[] {
  const { name, namespace, webhookSecret, finalizers, chart } = addon;
  const probe = addon.probe === undefined ? undefined : { addon: addon.probe, namespace: namespace ?? "" };
  if (addon.mode === "existing") {
    return [{ kind: "check-existing", objects: lastingObjects(addon).map(refTo), proofs: { probe } }];
  }
  const secret = webhookSecret ? { apiVersion: "v1", kind: "Secret", namespace, name: webhookSecret } : undefined;
  const lease = addon.lease
    ? { apiVersion: "coordination.k8s.io/v1", kind: "Lease", namespace, name: addon.lease }
    : undefined;
  const apply = (phase: Phase, caFrom?: string): Step => ({
    kind: "apply",
    phase,
    objects: addon.objectsIn(phase),
    caFrom,
  });
  const check = (step: string, subject: string, objects: readonly KubeObject[], proofs: Proofs = {}): Step => ({
    kind: "check",
    name: step,
    subject,
    objects,
    proofs,
  });
  // A Job may need the webhooks, so Jobs are awaited only after those.
  const pods = addon.objectsIn("workloads").filter((object) => !isJob(object));
  const holdsBack = addon.objectsIn("webhooks").length + addon.objectsIn("late-jobs").length > 0;
  const heldBack = pods.length > 0 ? heldBackBy(addon) : undefined;
  const config = addon.objectsIn("config");
  const awaited = config.filter(addon.awaitsKindOf);
  const kinds = [
    ...new Map(awaited.map(({ apiVersion, kind }) => [`${apiVersion} ${kind}`, { apiVersion, kind }])).values(),
  ];
  const crds = addon
    .objectsIn("crds")
    .filter((crd) => valueAt(crd, "spec", "conversion", "webhook", "clientConfig", "caBundle"))
    .map(refTo);
  const handover = handoverOf(addon);

  const install: Step[] = [
    ...openingSteps(addon, apply("namespaces")),
    // This comes early, and so runs late at teardown, when the controller and its webhooks are gone.
    ...(finalizers ? [{ kind: "drop-finalizers", finalizers } as const] : []),
    ...(handover ? [{ kind: "hand-over", handover } as const] : []),
    { kind: "apply", phase: "config", objects: config.filter((object) => !addon.awaitsKindOf(object)) },
    // The objects before it may be what makes an operator register the kind, as a Gatekeeper template does.
    ...(kinds.length > 0 ? [check("kinds", `the kinds that ${name} needs`, [], { kinds })] : []),
    { kind: "apply", phase: "awaited-kinds", objects: awaited },
    ...(addon.adopt ? [{ kind: "clear-jobs" } as const] : []),
    { kind: "prove-grants" },
    apply("setup"),
    check("setup", `the set-up of ${name}`, addon.objectsIn("setup"), { secret, signed: signedOf(addon) }),
    { kind: "await-crds" },
    apply("workloads"),
    { kind: "stop-addon" },
    ...(holdsBack ? [check("workloads", `the pods of ${name}`, pods, { heldBack })] : []),
    apply("late-services"),
    apply("webhooks", secret && "setup"),
    apply("late-jobs"),
  ];
  const installed = install.flatMap((step) => (step.kind === "apply" ? step.objects : []));
  return [
    ...install,
    ...hookSteps(chart, "post"),
    check("ready", name, installed, {
      probe,
      lease,
      ...(crds.length > 0 && { crds }),
      ...(!holdsBack && { heldBack }),
    }),
    apply("resources"),
    check("resources", `the custom resources of ${name}`, addon.objectsIn("resources")),
    ...(chart?.adopted ? [{ kind: "retire-helm-release", chart, uid: chart.adopted } as const] : []),
  ];
}

/** None where a patch or another manifest has left no checked Job, or no pod that uses the Secrets. */
function signedOf({ signedSecrets, objectsIn }: AddonPlan): Proofs["signed"] {
  const job = objectsIn("setup").find((object) => isJob(object) && !isUnchecked(object));
  if (!signedSecrets || !job) return undefined;
  const secrets = signedSecrets.names.map((name) => objectAt({ apiVersion: "v1", kind: "Secret", name }));
  const isUsed = objectsIn("workloads").some((workload) => usedBy(workload, secrets).length > 0);
  return isUsed ? { ...signedSecrets, job: refTo(job) } : undefined;
}

/** A hook may need the CRDs in `crds/`, and may have to run before those in the templates change. */
function openingSteps({ chart, objectsIn }: AddonPlan, namespaces: Step): Step[] {
  const crds = objectsIn("crds");
  if (!chart) return [{ kind: "start-crds", name: "crds", crds }, namespaces];
  const inFolder = crds.filter((crd) => isFromCrdsFolder(chart, crd));
  const hooks = hookSteps(chart, "pre");
  return [
    namespaces,
    { kind: "record", chart },
    { kind: "start-crds", name: "crds-folder", crds: inFolder },
    ...(hooks.length > 0 ? [{ kind: "await-crds" } as const, ...hooks] : []),
    { kind: "start-crds", name: "crds", crds: crds.filter((crd) => !inFolder.includes(crd)) },
  ];
}

function hookSteps(chart: ChartPlan | undefined, moment: Moment): Step[] {
  if (!chart) return [];
  const events = eventsOf(chart.revision, chart.finishedHooks).filter((event) => event.moment === moment);
  return events.map((event) => ({ kind: "hooks", chart, ...event }));
}
