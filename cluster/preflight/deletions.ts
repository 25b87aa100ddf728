/**
 * Pulumi deletes last, after every check has passed. So a run is refused if it would delete something that the rest of the
 * stack needs: an object that another names, the pods behind a Service that is in use, or the edge's way in.
 */

import { edgeInMark } from "../../config/entries";
import { DEFAULT } from "../../edges/names";
import { indentedList } from "../../errors/wording";
import { listAt, textAt } from "../../kube/fields";
import { podSpecPath } from "../../kube/kinds";
import { KEPT_ANNOTATION, OWNER_ANNOTATION } from "../../kube/marks";
import { annotationOf, identityOf, type KubeObject, nameOf, type ObjectRef } from "../../kube/object";
import { hasSelector, referencesOf, selectorsAmong, selects } from "../../kube/references";
import type { EdgePlan } from "../../plan/edge/edge-plan";
import type { Plan } from "../../plan/stack";
import { FORBIDDEN, ifAllowed } from "../api/api-error";
import type { ClusterReader, Query } from "../api/client";
import { getAll } from "../api/get-all";
import { addressesOf } from "../edge/judges";
import type { Findings } from "./findings";

interface Need {
  readonly ref: ObjectRef;
  /** What needs it, for the message. */
  readonly by: string;
}

interface Run {
  readonly client: ClusterReader;
  readonly planned: ReadonlyMap<string, KubeObject>;
  /** The planned Services that lead to a planned workload. */
  readonly served: ReadonlySet<KubeObject>;
  /** Whether this run deletes a live object. */
  isDeleted(object: KubeObject): boolean;
}

const LASTING_KINDS = ["Deployment", "DaemonSet", "StatefulSet"];
const CLASS_KINDS = ["IngressClass", "GatewayClass"];

/** `isLeaving` tells a live object that has this stack's mark and is in none of its plans. */
export async function inspectDeletions(
  client: ClusterReader,
  plan: Plan,
  objects: readonly KubeObject[],
  isLeaving: (object: KubeObject) => boolean,
): Promise<Findings> {
  const run: Run = {
    client,
    planned: new Map(objects.map((object) => [identityOf(object), object])),
    served: new Set(objects.flatMap(selectorsAmong(objects))),
    isDeleted: (object) => isLeaving(object) && annotationOf(object, KEPT_ANNOTATION) === undefined,
  };
  const lost = await ifAllowed(findLosses(run, plan));
  if (lost === FORBIDDEN) {
    return {
      refusals: [],
      warnings: ["What this run deletes is not checked: this user may not read all that it needs."],
    };
  }
  if (lost.length === 0) return { refusals: [], warnings: [] };
  const refusal =
    `This run would delete what the stack still needs:\n${indentedList([...new Set(lost)])}\n` +
    "Fix: keep it in the settings, or also remove what needs it. To hand an object over to somebody else, first " +
    "patch in the annotation helm.sh/resource-policy: keep and run pulumi up.";
  return { refusals: [refusal], warnings: [] };
}

async function findLosses(run: Run, plan: Plan): Promise<string[]> {
  const named = [...run.planned.values()].flatMap((object) =>
    referencesOf(object).map((ref): Need => ({ ref, by: nameOf(object) })),
  );
  const ofEdges = await Promise.all(plan.edges.map((edge) => edgeNeeds(run, edge)));
  const all = [...ofEdges.flat(), ...named];
  const needs = [...new Map(all.toReversed().map((need) => [identityOf(need.ref), need])).values()];
  const unplanned = needs.filter(({ ref }) => !run.planned.has(identityOf(ref)));
  const live = await getAll(
    run.client,
    unplanned.map(({ ref }) => ref),
  );
  const found = new Map(unplanned.map((need, index) => [need, live[index]]));
  const workloadsIn = workloadLister(run.client);
  const losses = needs.map(async (need): Promise<string[]> => {
    const object = run.planned.get(identityOf(need.ref)) ?? found.get(need);
    if (!object) return [];
    if (found.has(need) && run.isDeleted(object)) return [`${nameOf(object)}, which ${need.by} needs`];
    const gone = await lostWorkloads(run, object, workloadsIn);
    return gone.map((workload) => `${nameOf(workload)}, which serves ${nameOf(object)} for ${need.by}`);
  });
  return (await Promise.all([...losses, lostBindings(run)])).flat();
}

const RBAC_API = "rbac.authorization.k8s.io/v1";

/** Nothing names a binding. It is missed where a pod's ServiceAccount stays and the plan binds that account to nothing. */
async function lostBindings({ client, planned, isDeleted }: Run): Promise<string[]> {
  const objects = [...planned.values()];
  const bound = new Set(objects.flatMap(accountsBoundBy).map(identityOf));
  const used = objects.flatMap(referencesOf).filter(({ kind }) => kind === "ServiceAccount");
  const unbound = new Set(used.map(identityOf).filter((account) => !bound.has(account)));
  if (unbound.size === 0) return [];
  const lists = ["RoleBinding", "ClusterRoleBinding"].map((kind) => client.list({ apiVersion: RBAC_API, kind }));
  return (await Promise.all(lists))
    .flat()
    .filter(isDeleted)
    .flatMap((binding) =>
      accountsBoundBy(binding)
        .filter((account) => unbound.has(identityOf(account)))
        .map((account) => `${nameOf(binding)}, which gives ${nameOf(account)} its rights`),
    );
}

function accountsBoundBy(binding: KubeObject): ObjectRef[] {
  return listAt(binding, "subjects")
    .filter((subject) => binding.apiVersion === RBAC_API && textAt(subject, "kind") === "ServiceAccount")
    .map((subject) => ({
      apiVersion: "v1",
      kind: "ServiceAccount",
      name: textAt(subject, "name") ?? "",
      namespace: textAt(subject, "namespace") ?? binding.metadata.namespace,
    }));
}

async function edgeNeeds({ client }: Run, { name, kind, layout }: EdgePlan): Promise<Need[]> {
  const { addressOf, gatewayClass, proxy } = layout.target;
  const live = await client.get(addressOf);
  // Where the controller is not one that we know, the load balancer with the edge's address is its way in.
  const addresses = proxy ? [] : addressesOf(live);
  const services = addresses.length > 0 ? await client.list({ apiVersion: "v1", kind: "Service" }) : [];
  const balancers = services.filter((service) => addressesOf(service).some((address) => addresses.includes(address)));
  const refs: ObjectRef[] = [
    addressOf,
    ...(gatewayClass ? [gatewayClass] : []),
    // An add-on's class is needed even while no object of ours names it.
    ...(kind.addon && layout.class ? [layout.class] : []),
    ...(live && kind.mustExist === "gateway" ? referencesOf(live) : []),
    ...balancers.map(({ apiVersion, kind, metadata: { name, namespace } }) => ({ apiVersion, kind, name, namespace })),
  ];
  return refs.map((ref) => ({ ref, by: name === DEFAULT ? "the edge" : `the edge ${name}` }));
}

type WorkloadLister = (namespace: string | undefined) => Promise<KubeObject[]>;

/** Lists each namespace once. */
function workloadLister(client: ClusterReader): WorkloadLister {
  const lists = new Map<string | undefined, Promise<KubeObject[]>>();
  return (namespace) => {
    const queries = LASTING_KINDS.map((kind): Query => ({ apiVersion: "apps/v1", kind, namespace }));
    const list =
      lists.get(namespace) ?? Promise.all(queries.map((query) => client.list(query))).then((all) => all.flat());
    lists.set(namespace, list);
    return list;
  };
}

/** The workloads behind a Service or a class, if this run deletes them all and plans none in their place. */
async function lostWorkloads(run: Run, object: KubeObject, workloadsIn: WorkloadLister): Promise<KubeObject[]> {
  const serves = servingTest(object);
  if (!serves || run.served.has(object)) return [];
  if ([...run.planned.values()].some((other) => podSpecPath(other) && serves(other))) return [];
  const live = (await workloadsIn(object.metadata.namespace)).filter(serves);
  return live.every(run.isDeleted) ? live : [];
}

function servingTest(object: KubeObject): ((workload: KubeObject) => boolean) | undefined {
  const mark = annotationOf(object, OWNER_ANNOTATION);
  // A class does not name its controller's pods, but they come with the same add-on.
  if (CLASS_KINDS.includes(object.kind) && mark && !edgeInMark(mark)) {
    return (workload) => LASTING_KINDS.includes(workload.kind) && annotationOf(workload, OWNER_ANNOTATION) === mark;
  }
  return hasSelector(object) ? (workload) => selects(object, workload) : undefined;
}
