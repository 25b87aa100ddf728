// Stand-in for AKS Automatic's managed policies, as ValidatingAdmissionPolicies that the real API server enforces.
// The names are AKS's. The expressions are written from its documentation and release notes.
import type { Fields } from "../../../../kube/fields";
import type { KubeObject } from "../../../../kube/object";

export const PROTECTED_NAMESPACES = ["kube-system", "gatekeeper-system", "app-routing-system", "flux-system"];

const API = "admissionregistration.k8s.io/v1";
const WRITES = ["CREATE", "UPDATE"];
const rule = (apiGroups: string[], resources: string[], operations = WRITES) => ({
  apiGroups,
  apiVersions: ["*"],
  operations,
  resources,
});
const PODS = rule([""], ["pods"]);
const WORKLOADS = rule(["apps", "batch"], ["deployments", "statefulsets", "daemonsets", "jobs"]);

const namespaces = (operator: "In" | "NotIn", values: readonly string[]) => ({
  matchExpressions: [{ key: "kubernetes.io/metadata.name", operator, values }],
});

function policy(name: string, matchConstraints: Fields, expression: string, message: string, more = {}): KubeObject[] {
  const validations = [{ expression, message, reason: "Forbidden" }];
  return [
    {
      apiVersion: API,
      kind: "ValidatingAdmissionPolicy",
      metadata: { name },
      spec: { failurePolicy: "Fail", matchConstraints, validations, ...more },
    },
    {
      apiVersion: API,
      kind: "ValidatingAdmissionPolicyBinding",
      metadata: { name: `${name}-binding` },
      spec: { policyName: name, validationActions: ["Deny"] },
    },
  ];
}

/** AKS also exempts system:masters, which no user of an Automatic cluster is in, and which the sandbox's user is. */
export function systemPoolPolicies(): KubeObject[] {
  const spec = { name: "pod", expression: "object.kind == 'Pod' ? object.spec : object.spec.template.spec" };
  return [
    ...policy(
      "aks-managed-protect-system-namespaces",
      {
        resourceRules: [{ ...rule(["*"], ["*"], [...WRITES, "DELETE"]), scope: "Namespaced" }],
        namespaceSelector: namespaces("In", PROTECTED_NAMESPACES),
      },
      "request.userInfo.username == 'system:apiserver'",
      "Modification of resources in managed system namespaces is not allowed",
    ),
    ...policy(
      "aks-managed-critical-addons-only",
      { resourceRules: [PODS, WORKLOADS] },
      "variables.pod.?tolerations.orValue([]).all(t, !(t.?key.orValue('') in ['', 'CriticalAddonsOnly']))",
      "Reserved and wildcard tolerations are not allowed",
      { variables: [spec] },
    ),
    ...policy(
      "aks-managed-block-nodes-proxy-rbac",
      { resourceRules: [rule(["rbac.authorization.k8s.io"], ["roles", "clusterroles"])] },
      "!has(object.rules) || object.rules == null || object.rules.all(r, !('nodes/proxy' in r.?resources.orValue([])))",
      "Granting nodes/proxy is not allowed",
    ),
  ];
}

/** What AKS allows from Kubernetes 1.36, or before it. The sandbox's own version does not matter here. */
export function mutationPolicy(kubernetes: "1.35" | "1.36"): KubeObject[] {
  const sensitive = "['*', 'nodes', 'persistentvolumes', 'certificatesigningrequests', 'tokenreviews']";
  const narrow = `object.?webhooks.orValue([]).all(w, w.?rules.orValue([]).all(r, r.resources.all(x, !(x in ${sensitive}))))`;
  return policy(
    "aks-managed-mutating-admission",
    { resourceRules: [rule(["admissionregistration.k8s.io"], ["mutatingwebhookconfigurations"])] },
    kubernetes === "1.36" ? narrow : "false",
    "This mutating admission configuration is not allowed",
  );
}

/** Two of the baseline Pod Security Standards. As on AKS, they judge pods and not their templates. */
export function baselinePolicies(excludedNamespaces: readonly string[]): KubeObject[] {
  const match = { resourceRules: [PODS], namespaceSelector: namespaces("NotIn", excludedNamespaces) };
  return [
    ...policy(
      "aks-managed-baseline-hostpath-volumes",
      match,
      "object.spec.?volumes.orValue([]).all(v, !has(v.hostPath))",
      "HostPath volumes are forbidden",
    ),
    ...policy(
      "aks-managed-baseline-privileged-containers",
      match,
      "object.spec.containers.all(c, !c.?securityContext.?privileged.orValue(false))",
      "Privileged containers are disallowed",
    ),
  ];
}
