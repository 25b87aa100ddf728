// Stand-in for the Gatekeeper that enforces Deployment Safeguards: two real webhooks on loopback, and its constraint.
import { createServer } from "node:https";
import { text } from "node:stream/consumers";
import type { V1Service } from "@kubernetes/client-node";
import { selfSigned } from "../../certificates";
import type { Sandbox } from "../../sandbox";
import { type Close, listen } from "../../servers";
import { tool } from "../../tools/catalog";
import { containerViolations, mutated, serviceViolations } from "./safeguard-rules";

/** The sandbox has a network of its own, so the port is free. */
const PORT = 8743;
const GROUP = "constraints.gatekeeper.sh";
const KIND = "K8sAzureV1UniqueServiceSelector";
const WORKLOADS = ["deployments", "statefulsets", "daemonsets", "jobs"];

export async function enforceSafeguards(sandbox: Sandbox, excludedNamespaces: readonly string[]): Promise<Close> {
  const tls = await selfSigned(tool("openssl"), "gatekeeper", ["127.0.0.1"]);
  const server = createServer(tls, async (request, response) => {
    const { uid, object, namespace } = JSON.parse(await text(request)).request;
    const { kind, metadata, spec } = object;
    const answer = (verdict: object) =>
      response
        .setHeader("content-type", "application/json")
        .end(
          JSON.stringify({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response: { uid, ...verdict } }),
        );
    if (request.url?.startsWith("/mutation")) {
      const patch = [{ op: "replace", path: "/spec/template", value: mutated(kind, metadata.name, spec.template) }];
      return answer({
        allowed: true,
        patchType: "JSONPatch",
        patch: Buffer.from(JSON.stringify(patch)).toString("base64"),
      });
    }
    const services = () => sandbox.api.send<{ items: V1Service[] }>("GET", `/api/v1/namespaces/${namespace}/services`);
    const violations =
      kind === "Service"
        ? serviceViolations(object, (await services()).items)
        : containerViolations((spec.template?.spec ?? spec).containers);
    return answer({ allowed: violations.length === 0, status: { code: 403, message: violations.join("\n") } });
  });
  const close = await listen(server, "127.0.0.1", PORT);

  const configuration = (kind: string, purpose: string, resources: string[]) => ({
    apiVersion: "admissionregistration.k8s.io/v1",
    kind,
    metadata: { name: `gatekeeper-${purpose}`, labels: { "admissions.enforcer/disabled": "true" } },
    webhooks: [
      {
        name: `${purpose}.gatekeeper.sh`,
        clientConfig: {
          url: `https://127.0.0.1:${PORT}/${purpose}`,
          caBundle: Buffer.from(tls.cert).toString("base64"),
        },
        rules: [{ apiGroups: ["", "apps", "batch"], apiVersions: ["v1"], operations: ["CREATE", "UPDATE"], resources }],
        namespaceSelector: {
          matchExpressions: [{ key: "kubernetes.io/metadata.name", operator: "NotIn", values: excludedNamespaces }],
        },
        admissionReviewVersions: ["v1"],
        sideEffects: "None",
        timeoutSeconds: 30,
      },
    ],
  });
  await serveKind(sandbox, `${GROUP}/v1beta1`, KIND, KIND.toLowerCase());
  await sandbox.apply([
    configuration("MutatingWebhookConfiguration", "mutation", WORKLOADS),
    configuration("ValidatingWebhookConfiguration", "validation", [...WORKLOADS, "pods", "services"]),
    {
      apiVersion: `${GROUP}/v1beta1`,
      kind: KIND,
      metadata: { name: "azurepolicy-k8sazurev1uniqueserviceselecto-0" },
      spec: {
        enforcementAction: "scoped",
        scopedEnforcementActions: [{ action: "deny" }],
        match: { excludedNamespaces },
      },
    },
  ]);
  return close;
}

/** A cluster-wide kind with no schema. */
export async function serveKind(sandbox: Sandbox, apiVersion: string, kind: string, plural: string): Promise<void> {
  const [group, version] = apiVersion.split("/");
  const name = `${plural}.${group}`;
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  await sandbox.apply({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name },
    spec: {
      group,
      scope: "Cluster",
      names: { kind, plural },
      versions: [{ name: version, served: true, storage: true, schema }],
    },
  });
  await sandbox.kubectl(["wait", "--for=condition=Established", `crd/${name}`]);
}
