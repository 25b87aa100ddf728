import {
  type Finalizers,
  type NamespaceUse,
  type Needs,
  PHASES,
  type Phase,
  type SignedSecrets,
} from "../../addons/descriptor";
import { BUILT_INS, builtInWarnings } from "../../addons/table";
import { fitForAks } from "../../azure/aks-objects";
import { fitObject, fitTogether } from "../../azure/policies/fit";
import type { Policies } from "../../azure/policies/policies";
import type { AddonSettings, SharedFields } from "../../config/addons";
import type { Patch } from "../../config/patches";
import type { Settings } from "../../config/settings";
import { Failure } from "../../errors/failure";
import { travelsWithCrds } from "../../kube/crds";
import { textAt } from "../../kube/fields";
import { groupBy, onceEach } from "../../kube/grouping";
import { API_SERVICE, CRD, crdFor, GATEWAY_API_GROUP, isCustom, podSpecPath } from "../../kube/kinds";
import type { Owner } from "../../kube/marks";
import { groupKind, type KubeObject, type Transform } from "../../kube/object";
import { skippedHookWarnings } from "../../sources/helm-hooks";
import type { ManifestObject } from "../../sources/manifest";
import type { Source } from "../../sources/source";
import { claim, forceConflicts, leaveWaitingToChecks, markCrd } from "../../transforms/annotations";
import { pullAt, pullFrom } from "../../transforms/images";
import { forDaemonSets, type Placement, place, placeCustomPods } from "../../transforms/placement";
import { replicate } from "../../transforms/replicas";
import { type ChartPlan, chartWarnings, settledHooks } from "../chart/chart-plan";
import type { ChartSource } from "../chart/record";
import type { RevisedRelease } from "../chart/revision";
import { identityTransform } from "../identity/workload-identity";
import { settleObjects, withNamespaces } from "../namespaces";
import { applyPatches, requireFlags, targetsAmong } from "../patches";
import { otherForms } from "../scopes";
import { customImagesOf, customPodsOf, type PlacedPods, type PlacingContext } from "./custom-pods";
import { usualPhaseOf } from "./phases";
import { defaultImageWarnings, placementWarnings, refuseBadPodsOf } from "./placement-checks";

export interface LoadedAddon {
  readonly name: string;
  readonly settings: AddonSettings;
  readonly source: Source | ChartSource;
  readonly manifest: readonly ManifestObject[];
  readonly skippedHooks?: readonly KubeObject[];
  readonly chart?: RevisedRelease;
}

export interface AddonPlan {
  readonly name: string;
  readonly source: Source | ChartSource;
  /** Absent for a manifest, and for an existing add-on. */
  readonly chart?: ChartPlan;
  readonly namespace?: string;
  readonly dependsOn: readonly string[];
  readonly timeoutSeconds: number;
  readonly placement: Placement;
  /** The setting that places this add-on, for messages. */
  readonly placementSetting: string;
  /** The pods that operators make for its custom resources. */
  readonly customPods: readonly PlacedPods[];
  /** Its name, if it is a built-in with a probe. */
  readonly probe?: string;
  readonly webhookSecret?: string;
  readonly signedSecrets?: SignedSecrets;
  readonly lease?: string;
  readonly finalizers?: Finalizers;
  readonly replicas?: number;
  readonly adopt: boolean;
  readonly sharedFields: SharedFields;
  /** Whether an add-on in `dependsOn` may register this object's kind while it runs. No manifest has its CRD. */
  awaitsKindOf(object: KubeObject): boolean;
  /** The object with the namespace, or without it, that an earlier run may have planned it with. */
  otherFormOf(object: KubeObject): KubeObject | undefined;
  /** Its earlier names in this stack. */
  readonly formerly: readonly string[];
  /** The runner reads the CRDs from the source again, and needs these to arrive at the same. */
  readonly crdPatches: readonly Patch[];
  /** An existing add-on is somebody else's. It is only checked, and has no object in any phase. */
  readonly mode: "installed" | "existing";
  /** The manifest's objects, for an existing add-on. */
  readonly existingObjects: readonly KubeObject[];
  /** The objects that we apply, patched but not yet finished. */
  objectsIn(phase: Phase): readonly KubeObject[];
  /** Makes an object what is applied. The transformation, `render`, the preflight and the digests all use it. */
  readonly finish: Transform;
  readonly warnings: readonly string[];
}

export interface StackContext {
  readonly settings: Settings;
  readonly owner: Owner;
  readonly needs: Needs;
  readonly policies: Policies;
  readonly crds: readonly KubeObject[];
  readonly broughtNamespaces: readonly string[];
  readonly addonNamespaces: readonly NamespaceUse[];
}

export function planAddon(loaded: LoadedAddon, stack: StackContext): AddonPlan {
  const { name, settings, source, manifest, skippedHooks = [] } = loaded;
  const builtIn = BUILT_INS.get(name);
  const placement = settings.placement ?? stack.settings.placement;
  const namespace = settings.namespace ?? builtIn?.namespace;
  const given = settleObjects(name, manifest, namespace, stack.crds);
  const hooks = settings.existing
    ? []
    : skippedHooks.map((hook) => ({ ...hook, metadata: { namespace, ...hook.metadata } }));
  const chart = settings.existing ? undefined : loaded.chart;
  const chartHooks = chart ? settledHooks(name, chart, namespace, stack.crds) : [];
  const objects = settings.existing ? [] : customise(name, given, [...hooks, ...chartHooks], settings, stack);
  if (chart) refuseUnfitChart(name, given, stack.crds);
  const crds = objects.filter(travelsWithCrds);
  const byPhase = groupBy(objects, (object): Phase => builtIn?.phaseOf?.(object) ?? usualPhaseOf(object, crds));
  const crdsFor = targetsAmong(given.filter(travelsWithCrds));
  const { imageRegistry } = stack.settings;
  const placing: PlacingContext = { addon: name, settings, placement, crds: stack.crds };
  refuseBadPodsOf(objects, placing);
  const identify = identityTransform(name, settings, stack.settings, [...objects, ...chartHooks]);
  const fit = (object: KubeObject): KubeObject => {
    const pulled = pullAt(pullFrom(identify(object), imageRegistry), customImagesOf(object, placing), imageRegistry);
    const isAks = stack.settings.cluster.aks !== undefined || stack.policies.safeguards !== undefined;
    return placed(fitObject(isAks ? fitForAks(pulled) : pulled, stack.policies), placing);
  };
  const finishHooks = (): KubeObject[] =>
    applyPatches(`addons.${name}`, chartHooks, settings.patches ?? [], [...given, ...objects]).map(fit);
  return {
    name,
    source,
    chart: chart && { ...chart, finishedHooks: finishHooks() },
    namespace: namespace ?? mainNamespace(given),
    dependsOn: settings.dependsOn ?? [],
    timeoutSeconds: settings.timeoutSeconds ?? stack.settings.timeoutSeconds,
    placement,
    placementSetting: settings.placement ? `addons.${name}.placement` : "placement",
    customPods: objects.flatMap((object) => customPodsOf(object, placing)),
    probe: builtIn?.probe && name,
    webhookSecret: builtIn?.webhookSecret,
    signedSecrets: builtIn?.signedSecrets,
    lease: builtIn?.lease,
    finalizers: builtIn?.finalizers,
    replicas: settings.replicas,
    adopt: settings.adopt ?? false,
    sharedFields: settings.sharedFields ?? "refuse",
    awaitsKindOf: (object) => Boolean(settings.dependsOn?.length) && isCustom(object) && !crdFor(object, stack.crds),
    otherFormOf: otherForms(manifest, namespace, stack.crds),
    formerly: settings.formerly ?? [],
    crdPatches: settings.patches?.filter((patch) => crdsFor(patch).length > 0) ?? [],
    mode: settings.existing ? "existing" : "installed",
    existingObjects: settings.existing ? given : [],
    objectsIn: (phase) => byPhase.get(phase) ?? [],
    finish: onceEach((object: KubeObject) => {
      if (travelsWithCrds(object)) return markCrd(object, source);
      const adjusted = builtIn?.adjust?.(object, stack.needs) ?? object;
      const ours = claim(leaveWaitingToChecks(fit(adjusted)), stack.owner, name);
      return settings.adopt ? forceConflicts(ours) : ours;
    }),
    warnings: [
      ...builtInWarnings(name, settings.existing ? undefined : source.version),
      ...(settings.existing ? [] : manifest.flatMap(({ warnings }) => warnings ?? [])),
      ...skippedHookWarnings(name, hooks),
      ...(chart ? chartWarnings(name, settings.releaseName, chart) : []),
      ...placementWarnings(objects, placing),
      ...defaultImageWarnings(objects, imageRegistry),
    ],
  };
}

function refuseUnfitChart(name: string, objects: readonly KubeObject[], crds: readonly KubeObject[]): void {
  const shortcoming = BUILT_INS.get(name)?.checkChart?.(objects, crds);
  if (shortcoming)
    throw new Failure("bad-input", `The chart of ${name} ${shortcoming.problem}.`, `${shortcoming.fix}.`);
}

function placed(object: KubeObject, context: PlacingContext): KubeObject {
  const { placement, settings } = context;
  if (groupKind(object) === "DaemonSet.apps") return place(object, forDaemonSets(placement, settings.daemonSets));
  return customPodsOf(object, context).reduce(
    (resource, pods) => placeCustomPods(resource, pods, pods.placement),
    place(object, placement),
  );
}

/** What changes which objects there are, or in which phase: the built-in's own shape, replicas, patches, then the cluster's policies. */
function customise(
  name: string,
  given: readonly KubeObject[],
  skippedHooks: readonly KubeObject[],
  settings: AddonSettings,
  stack: StackContext,
): KubeObject[] {
  const { replicas, patches = [] } = settings;
  const context = { replicas: replicas ?? 1, namespaceUses: stack.addonNamespaces };
  const shaped = BUILT_INS.get(name)?.reshape?.(given, context, settings) ?? given;
  const replicated = shaped.flatMap((object) => replicate(object, replicas));
  const patched = applyPatches(`addons.${name}`, replicated, patches, skippedHooks);
  requireFlags(name, BUILT_INS.get(name)?.neededFlags ?? [], replicated, patched);
  return withNamespaces(fitTogether(patched, stack.policies), stack.broughtNamespaces);
}

const LASTING_KINDS = ["Deployment.apps", "DaemonSet.apps", "StatefulSet.apps", API_SERVICE, CRD];

/** What an existing add-on is checked by. Its Jobs may be gone, and its Gateway API may be another release's. */
export function lastingObjects({ existingObjects }: AddonPlan): KubeObject[] {
  const ofGatewayApi = (object: KubeObject): boolean =>
    [GATEWAY_API_GROUP, "gateway.networking.x-k8s.io"].includes(textAt(object, "spec", "group") ?? "");
  return existingObjects.filter((object) => LASTING_KINDS.includes(groupKind(object)) && !ofGatewayApi(object));
}

/** An add-on's objects as they are applied, in order. */
export function finishedObjects(addon: AddonPlan, phases: readonly Phase[] = PHASES): KubeObject[] {
  return phases.flatMap((phase) => addon.objectsIn(phase).map(addon.finish));
}

/** For a digest that is stored in clear. A short secret could be found from that, so its object gives way to the revision's number. */
export function publicFormOf({ chart, finish }: AddonPlan, object: KubeObject): KubeObject | number {
  const holdsSecret = chart?.revision.secretFields.some(
    ({ of }) => of.kind === object.kind && of.name === object.metadata.name,
  );
  return chart && holdsSecret ? chart.revision.number : finish(object);
}

function mainNamespace(objects: readonly KubeObject[]): string | undefined {
  return (objects.find(podSpecPath) ?? objects.find(({ metadata }) => metadata.namespace))?.metadata.namespace;
}
