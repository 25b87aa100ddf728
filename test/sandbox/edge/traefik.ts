import type { Kubectl } from "../cluster/kubectl";
import { SYSTEM_PLACEMENT } from "../cluster/nodes";
import { allow, serviceAccountWith } from "../manifests/service-account";

const NAME = "traefik";
const GATEWAY_API = "gateway.networking.k8s.io";
const READ = ["get", "list", "watch"];
const TIMEOUT = "--timeout=120s";

export interface InstalledTraefik {
  namespace: string;
  service: string;
  gatewayClass: string;
  ingressClass: string;
}

export interface TraefikOptions {
  /** Redirects all plain HTTP to HTTPS at the entry point, ahead of every route. */
  redirectAll?: boolean;
}

/** Installs Traefik with kubectl, as another team would have, and waits until it has accepted its GatewayClass. */
export async function installTraefik(
  cluster: Kubectl,
  gatewayApiManifest: string,
  options: TraefikOptions = {},
): Promise<InstalledTraefik> {
  await cluster.kubectl(["apply", "--server-side", "-f", gatewayApiManifest]);
  await cluster.kubectl(["wait", "--for=condition=Established", "crd", "--all", TIMEOUT]);
  await cluster.apply(objects(options));
  await cluster.kubectl(["wait", "--for=condition=Available", `deployment/${NAME}`, "-n", NAME, TIMEOUT]);
  await cluster.kubectl(["wait", "--for=condition=Accepted", `gatewayclass/${NAME}`, TIMEOUT]);
  return { namespace: NAME, service: NAME, gatewayClass: NAME, ingressClass: NAME };
}

function objects({ redirectAll }: TraefikOptions): object[] {
  const metadata = { name: NAME, namespace: NAME };
  const labels = { "app.kubernetes.io/name": NAME };
  const ports = [
    { name: "web", port: 80 },
    { name: "websecure", port: 443 },
  ];
  const container = {
    name: NAME,
    image: "docker.io/library/traefik:v3.7",
    args: [
      "--entryPoints.web.address=:80",
      ...(redirectAll ? ["--entryPoints.web.http.redirections.entryPoint.to=websecure"] : []),
      "--entryPoints.websecure.address=:443",
      "--entryPoints.websecure.http.tls=true",
      "--entryPoints.traefik.address=:8080",
      "--ping=true",
      "--log.level=INFO",
      "--global.checkNewVersion=false",
      "--providers.providersThrottleDuration=200ms",
      `--providers.kubernetesGateway.statusAddress.service.namespace=${NAME}`,
      `--providers.kubernetesGateway.statusAddress.service.name=${NAME}`,
      `--providers.kubernetesIngress.ingressEndpoint.publishedService=${NAME}/${NAME}`,
    ],
    readinessProbe: { httpGet: { path: "/ping", port: 8080 } },
  };
  const pod = { ...SYSTEM_PLACEMENT, serviceAccountName: NAME, containers: [container] };
  return [
    { apiVersion: "v1", kind: "Namespace", metadata: { name: NAME } },
    ...serviceAccountWith(NAME, NAME, [
      allow("", ["services", "secrets", "configmaps", "namespaces", "nodes", "pods"], READ),
      allow("discovery.k8s.io", ["endpointslices"], READ),
      allow("networking.k8s.io", ["*"], [...READ, "update"]),
      allow(GATEWAY_API, ["*"], [...READ, "update"]),
    ]),
    { apiVersion: "v1", kind: "Service", metadata, spec: { type: "LoadBalancer", selector: labels, ports } },
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata,
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } },
    },
    {
      apiVersion: `${GATEWAY_API}/v1`,
      kind: "GatewayClass",
      metadata: { name: NAME },
      spec: { controllerName: "traefik.io/gateway-controller" },
    },
    {
      apiVersion: "networking.k8s.io/v1",
      kind: "IngressClass",
      metadata: { name: NAME },
      spec: { controller: "traefik.io/ingress-controller" },
    },
  ];
}
