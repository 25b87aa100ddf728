/** The objects whose dry runs show what the policies make of a planned one. Pure. */
import { PROBE_NAME } from "../../../addons/descriptor";
import { type Fields, fieldsAt, listAt, mergeAt, textAt, withoutFields, withoutNulls } from "../../../kube/fields";
import { podSpecPath } from "../../../kube/kinds";
import { groupKind, groupOf, type KubeObject } from "../../../kube/object";

const RBAC = "rbac.authorization.k8s.io";
const ALSO_JUDGED = [
  "Service",
  "StorageClass.storage.k8s.io",
  `Role.${RBAC}`,
  `ClusterRole.${RBAC}`,
  `ClusterRoleBinding.${RBAC}`,
];
/** What a pod names and the stack may not have created yet. */
const LEFT_OUT_OF_POD = ["serviceAccount", "serviceAccountName", "priorityClassName", "runtimeClassName"];

export function isMutating({ apiVersion, kind }: KubeObject): boolean {
  return groupOf(apiVersion) === "admissionregistration.k8s.io" && kind.startsWith("Mutating");
}

/** `namespace` is where they are tried. In a protected one the policies judge every kind. */
export function samplesOf(object: KubeObject, namespace: string | undefined, isProtected: boolean): KubeObject[] {
  const { apiVersion, kind, metadata } = object;
  const path = podSpecPath(object);
  if (!path && !isProtected && !isMutating(object) && !ALSO_JUDGED.includes(groupKind(object))) return [];
  // Tolerations are judged without the cluster, and their denial would hide the next one.
  const content = withoutFields(withoutNulls(object), path ? [[...path, "tolerations"]] : []);
  const sample = {
    ...content,
    apiVersion,
    kind,
    metadata: { ...withoutNulls(metadata), name: nameFor(object), namespace },
  };
  if (kind === "Service" && namespace !== metadata.namespace) {
    // Its own selector could clash with a Service of the namespace that stands in.
    return [mergeAt(sample, ["spec"], { selector: { app: PROBE_NAME } })];
  }
  if (!path) return [sample];
  // The Pod Security Standards judge only pods: a Deployment that breaks them is admitted, and then has none.
  const pod = podOf(sample, path);
  return kind === "Pod" ? [pod] : [sample, pod];
}

/** A hook may have only the start of a name. */
function nameFor({ metadata }: KubeObject): string {
  return metadata.name.endsWith("-") ? `${metadata.name}x` : metadata.name;
}

function podOf(workload: KubeObject, path: readonly string[]): KubeObject {
  const spec = withoutFields(
    fieldsAt(workload, ...path),
    LEFT_OUT_OF_POD.map((field) => [field]),
  );
  const { labels, annotations } = fieldsAt(workload, ...path.slice(0, -1), "metadata");
  const claims = listAt(workload, "spec", "volumeClaimTemplates").map((claim): Fields => {
    const name = textAt(claim, "metadata", "name");
    return { name, persistentVolumeClaim: { claimName: name } };
  });
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: PROBE_NAME, namespace: workload.metadata.namespace, labels, annotations },
    spec: { ...spec, volumes: [...listAt(spec, "volumes"), ...claims] },
  };
}
