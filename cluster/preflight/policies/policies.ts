/** Will AKS's admission policies take the plan, as far as it could be fitted to them? */
import { isProtected, type Policies } from "../../../azure/policies/policies";
import { servicesAlike } from "../../../azure/policies/service-selectors";
import { systemTolerationsIn } from "../../../azure/policies/system-pool";
import { listAt, numberAt, textAt } from "../../../kube/fields";
import { isAppliedFrom } from "../../../kube/fingerprint";
import { type KubeObject, nameOf } from "../../../kube/object";
import type { ChartPlan } from "../../../plan/chart/chart-plan";
import { deleteHooksOf, dueEvents } from "../../../plan/chart/events";
import { type Plan, partsOf } from "../../../plan/stack";
import type { ClusterReader } from "../../api/client";
import { type Findings, merged } from "../findings";
import { type PlannedPods, placedElsewhere, plannedPods } from "../scheduling/planned-pods";
import type { PartPairs } from "../writes";
import { refusalsByFix } from "./denials";
import { inspectByDryRun } from "./dry-runs";

/** What is applied already has been admitted, and is not tried again. */
export async function inspectPolicies(
  client: ClusterReader,
  plan: Plan,
  parts: readonly PartPairs[],
): Promise<Findings> {
  const { policies } = plan;
  if (!policies.safeguards && !policies.managedSystem) return merged([]);
  const written = parts.map(({ part, pairs }) => {
    const addon = plan.addons.find(({ name }) => name === part.name);
    const changed = pairs.filter(({ wanted, live }) => !isAppliedFrom(wanted, live)).map(({ wanted }) => wanted);
    const hooks = addon?.chart ? comingHooks(addon.chart) : [];
    return { name: part.name, setting: addon ? `addons.${part.name}` : part.name, objects: [...changed, ...hooks] };
  });
  const refusals = [
    ...(policies.managedSystem ? tolerationRefusals(plannedPods(plan, partsOf(plan))) : []),
    ...selectorRefusals(
      parts.flatMap(({ part }) => part.objects),
      policies,
    ),
  ];
  return merged([{ refusals, warnings: [] }, await inspectByDryRun(client, policies, written)]);
}

/** A delete hook that is denied would block the uninstall, so it is tried with the revision that brings it. */
function comingHooks({ revision, finishedHooks, stage, stored }: ChartPlan): KubeObject[] {
  const due = dueEvents(revision, finishedHooks, stage).flatMap(({ hooks }) => hooks);
  return [...new Set([...due, ...(revision.number === stored?.revision.number ? [] : deleteHooksOf(finishedHooks))])];
}

/** Also for the pods that controllers make, which no dry run of ours would show. */
function tolerationRefusals(planned: readonly PlannedPods[]): string[] {
  const found = planned
    .filter(({ spec }) => systemTolerationsIn(spec).length > 0)
    .map((pods) => ({ line: pods.name, fix: tolerationFix(pods) }));
  return refusalsByFix(
    "AKS Automatic keeps its system pool to itself, and denies pods that tolerate its taints",
    found,
  );
}

function tolerationFix(pods: PlannedPods): string {
  const { part, spec, life, placementSetting, custom } = pods;
  const elsewhere = placedElsewhere(pods);
  if (elsewhere) return `remove that toleration from ${elsewhere}.`;
  if (systemTolerationsIn(spec).every((toleration) => textAt(toleration, "key"))) {
    const own = custom ? `, and any in ${nameOf(custom.resource)} itself` : "";
    return `set ${placementSetting}.pool to any, and remove CriticalAddonsOnly from ${placementSetting}.tolerations${own}. AKS adds nodes as the pods need them.`;
  }
  const daemons = life === "daemon" ? `set addons.${part}.daemonSets to tolerate if it is everywhere, ` : "";
  return `a toleration with no key covers them too: ${daemons}give each of ${placementSetting}.tolerations a key, and replace the manifest's own tolerations with a patch.`;
}

/** Those that no label could tell apart. Safeguards let headless Services, and those with no port in common, share a selector. */
function selectorRefusals(objects: readonly KubeObject[], policies: Policies): string[] {
  const portsOf = (service: KubeObject): string[] =>
    textAt(service, "spec", "clusterIP") === "None"
      ? []
      : listAt(service, "spec", "ports").map(
          (port) => `${numberAt(port, "port")}/${textAt(port, "protocol") ?? "TCP"}`,
        );
  const open = objects.filter(({ metadata }) => !isProtected(policies, metadata.namespace));
  return servicesAlike(open, policies).flatMap((group) => {
    const clashing = group.filter((service) =>
      group.some((other) => other !== service && portsOf(other).some((port) => portsOf(service).includes(port))),
    );
    if (clashing.length === 0) return [];
    return [
      `Deployment Safeguards deny Services with the same selector and port: ${clashing.map(nameOf).join(", ")}.\n` +
        "Fix: drop one of them, or add a label of its pods to its selector, with a patch under its add-on's patches.",
    ];
  });
}
