// The usual way: a ConfigFile for each manifest, a transform for the placement, dependsOn, and the provider's own waiting.

import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";

interface Site {
  hosts: string[];
  server: string;
  caBundle: string;
  app: string;
}

const config = new pulumi.Config();
const site = config.getObject<Site>("site");
const provider = new k8s.Provider("cluster", { context: config.require("context") });

const tolerations = [{ key: "CriticalAddonsOnly", operator: "Exists" }];
const nodeSelector = { "kubernetes.azure.com/mode": "system" };

const place: pulumi.ResourceTransform = ({ type, props, opts }) => {
  if (!/:(Deployment|DaemonSet|StatefulSet|Job)$/.test(type)) return undefined;
  const pod = props.spec.template.spec;
  pod.tolerations = [...(pod.tolerations ?? []), ...tolerations];
  pod.nodeSelector = { ...pod.nodeSelector, ...nodeSelector };
  if (site && props.metadata.name === "cert-manager") pod.containers[0].args.push("--enable-gateway-api");
  return { props, opts };
};

function install(name: string, file: string, dependsOn: pulumi.Resource[] = []): pulumi.Resource {
  return new k8s.yaml.v2.ConfigFile(name, { file }, { provider, transforms: [place], dependsOn });
}

function object(args: k8s.apiextensions.CustomResourceArgs, dependsOn: pulumi.Resource[]): pulumi.Resource {
  return new k8s.apiextensions.CustomResource(args.kind.toString().toLowerCase(), args, { provider, dependsOn });
}

const envoy = install("envoy-gateway", config.require("envoyGateway"));
// With Gateway support, cert-manager exits unless the Gateway API is there.
const certManager = install("cert-manager", config.require("certManager"), site ? [envoy] : []);
if (site) serve(site);

function serve({ hosts, server, caBundle, app }: Site): void {
  const gatewayApi = "gateway.networking.k8s.io/v1";
  const name = "site";
  const metadata = { name, namespace: "default" };
  const proxy = object(
    {
      apiVersion: "gateway.envoyproxy.io/v1alpha1",
      kind: "EnvoyProxy",
      metadata,
      spec: {
        provider: { type: "Kubernetes", kubernetes: { envoyDeployment: { pod: { tolerations, nodeSelector } } } },
      },
    },
    [envoy],
  );
  const parametersRef = { group: "gateway.envoyproxy.io", kind: "EnvoyProxy", ...metadata };
  const gatewayClass = object(
    {
      apiVersion: gatewayApi,
      kind: "GatewayClass",
      metadata: { name },
      spec: { controllerName: "gateway.envoyproxy.io/gatewayclass-controller", parametersRef },
    },
    [proxy],
  );
  const listeners = [
    { name: "http", protocol: "HTTP", port: 80 },
    { name: "https", protocol: "HTTPS", port: 443, tls: { certificateRefs: [{ name }] } },
  ];
  const gateway = object(
    { apiVersion: gatewayApi, kind: "Gateway", metadata, spec: { gatewayClassName: name, listeners } },
    [gatewayClass],
  );
  object(
    {
      apiVersion: gatewayApi,
      kind: "HTTPRoute",
      metadata,
      spec: {
        parentRefs: [{ name, sectionName: "https" }],
        hostnames: hosts,
        rules: [{ backendRefs: [{ name, port: 80 }] }],
      },
    },
    [gateway, install("app", app)],
  );
  const gatewayHTTPRoute = {
    parentRefs: [{ ...metadata, sectionName: "http" }],
    podTemplate: { spec: { tolerations, nodeSelector } },
  };
  const acme = {
    server,
    caBundle: Buffer.from(caBundle).toString("base64"),
    privateKeySecretRef: { name: "account" },
    solvers: [{ http01: { gatewayHTTPRoute } }],
  };
  const annotations = { "pulumi.com/waitFor": "condition=Ready" };
  const issuer = object(
    { apiVersion: "cert-manager.io/v1", kind: "ClusterIssuer", metadata: { name, annotations }, spec: { acme } },
    [certManager],
  );
  object(
    {
      apiVersion: "cert-manager.io/v1",
      kind: "Certificate",
      metadata: { ...metadata, annotations },
      spec: { secretName: name, dnsNames: hosts, issuerRef: { kind: "ClusterIssuer", name } },
    },
    [issuer, gateway],
  );
}
