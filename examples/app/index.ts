// An app's own stack. It knows the platform only by its outputs. docs/teams.md has the steps to run it.
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { Site } from "cluster-addons";
import { readOutputs, type StackOutputs } from "cluster-addons/outputs";

const config = new pulumi.Config();
const context = config.require("context");
const platform = new pulumi.StackReference(config.require("platform")).outputs.apply(readOutputs);
const provider = new k8s.Provider("cluster", { context, kubeconfig: "" });

export = async (): Promise<{ url: pulumi.Output<string | undefined> }> => {
  const host = config.get("host");
  const served = host ? await onOwnHost(host, config.require("namespace")) : onPlatformHost();
  return { url: served.apply(({ endpoint }) => endpoint?.url) };
};

/** A team's host, with a certificate of its own. This needs rights only in the team's namespace. */
async function onOwnHost(host: string, namespace: string): Promise<pulumi.Output<StackOutputs>> {
  const site = await Site.create("app", {
    platform,
    cluster: { context },
    namespace,
    hosts: [host],
    routes: [{ host, service: "app", port: 80 }],
  });
  const served = pulumi.all([platform, site.endpoint]).apply(([outputs, endpoint]) => ({ ...outputs, endpoint }));
  return deploy(namespace, served).id.apply(() => served);
}

/** The platform's first host, to which the app attaches a route of its own. */
function onPlatformHost(): pulumi.Output<StackOutputs> {
  const site = platform.apply(({ edge, endpoint }) => {
    if (edge?.parentRef && endpoint) return { parentRef: edge.parentRef, url: endpoint.url };
    throw new pulumi.RunError("Without a host of its own, this app needs a platform that has https on a Gateway.");
  });
  const namespace = new k8s.core.v1.Namespace("app", { metadata: { name: "example-app" } }, { provider });
  const service = deploy(namespace.metadata.name, platform);
  new k8s.apiextensions.CustomResource(
    "app",
    {
      apiVersion: "gateway.networking.k8s.io/v1",
      kind: "HTTPRoute",
      metadata: { name: "app", namespace: namespace.metadata.name },
      spec: {
        parentRefs: [site.parentRef],
        hostnames: [site.url.apply((url) => new URL(url).hostname)],
        rules: [{ backendRefs: [{ name: service.metadata.name, port: 80 }] }],
      },
    },
    { provider },
  );
  return platform;
}

function deploy(namespace: pulumi.Input<string>, outputs: pulumi.Output<StackOutputs>): k8s.core.v1.Service {
  const metadata = { name: "app", namespace };
  const labels = { app: "example-app" };
  const container = {
    name: "app",
    image: config.require("image"),
    // When the endpoint turns ready, the next up of this stack rolls the pods.
    env: [{ name: "PLATFORM_OUTPUTS", value: pulumi.jsonStringify(outputs) }],
    readinessProbe: { httpGet: { path: "/healthz", port: 8080 } },
  };
  const tolerations = config.getObject<k8s.types.input.core.v1.Toleration[]>("tolerations");
  const template = { metadata: { labels }, spec: { containers: [container], tolerations } };
  const deployment = new k8s.apps.v1.Deployment(
    "app",
    { metadata, spec: { selector: { matchLabels: labels }, template } },
    { provider },
  );
  return new k8s.core.v1.Service(
    "app",
    {
      // The Deployment has been awaited, and the provider's wait for a Service takes 10 s more.
      metadata: { ...metadata, annotations: { "pulumi.com/skipAwait": "true" } },
      spec: { selector: labels, ports: [{ port: 80, targetPort: 8080 }] },
    },
    { provider, dependsOn: deployment },
  );
}
