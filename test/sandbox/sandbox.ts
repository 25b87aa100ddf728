import type { V1Service } from "@kubernetes/client-node";
import { DEAD_IPV6 } from "./addresses";
import type { Api } from "./cluster/api";
import { CONTEXT, startControlPlane } from "./cluster/control-plane";
import { Informer } from "./cluster/informer";
import { createKubectl, type Kubectl } from "./cluster/kubectl";
import { type Acme, type AcmeOptions, startAcme } from "./edge/acme";
import { type Dns01, startBind } from "./edge/bind";
import { type InstalledTraefik, installTraefik, type TraefikOptions } from "./edge/traefik";
import { type ManifestMirror, manifestMirror } from "./manifests/mirror";
import { namespaceContext } from "./namespaces";
import { createNodeNetwork } from "./network";
import { installPulumi } from "./pulumi/installation";
import { Stack, type StackOptions } from "./pulumi/stack";
import type { Settings } from "./pulumi/stack-file";
import { enterCommand, inheritedEnvironment, sandboxVariables } from "./shell";
import type { Arm } from "./stand-ins/azure/arm";
import { startAzure } from "./stand-ins/azure/azure";
import { bundleStandIns } from "./stand-ins/bundle";
import { type Dns, startDns } from "./stand-ins/dns";
import { type Kubelet, startKubelet } from "./stand-ins/kubelet/kubelet";
import { LoadBalancer } from "./stand-ins/load-balancer";
import { type HelmVersion, pathWith } from "./tools/renderers";
import { Workspace } from "./workspace";

export interface SandboxOptions {
  /** Starts Pebble, as `acme`. */
  https?: boolean;
  /** Starts BIND, as `dns01`, and Pebble. */
  dns01?: boolean;
  /** Gives the zones name servers of their own, and puts BIND in front of them as a caching resolver. */
  cachingDns?: boolean;
  /** Starts the stand-in for Azure, as `arm`. Without it, Pulumi has no Azure provider. */
  azure?: boolean;
  /** Puts that Helm, and kustomize, on the PATH of Pulumi, the commands and the shell. */
  helm?: HelmVersion;
}

export interface Sandbox extends Kubectl {
  /** For requests in quicker succession than kubectl can make them. */
  api: Api;
  /** The folder with every program's log. */
  dir: string;
  /** The path of the kubeconfig, the name of its one context, and the bearer token in it. */
  kubeconfig: string;
  context: string;
  token: string;
  /** Points kubectl, Pulumi and the product at this sandbox. */
  env: NodeJS.ProcessEnv;
  /** Opens a shell in the sandbox from another terminal. */
  enterCommand: string;
  manifests: ManifestMirror;
  /** The stand-ins that have been in use so far. */
  readonly standIns: string[];
  kubelet: Kubelet;
  loadBalancer: LoadBalancer;
  dns: Dns;
  /** An address where nothing answers. */
  deadIPv6: string;
  readonly acme: Acme;
  readonly dns01: Dns01;
  readonly arm: Arm;
  stack(name: string, settings: Settings, options?: StackOptions): Promise<Stack>;
  installTraefik(options?: TraefikOptions): Promise<InstalledTraefik>;
  /** Starts one more CA. */
  startAcme(options?: AcmeOptions): Promise<Acme>;
  /** Ends the API server. The returned function starts it again. */
  stopApiServer(): Promise<() => Promise<void>>;
  stop(): Promise<void>;
}

let running = false;

/** Starts a cold cluster in which every node is tainted. After `stop`, another may be started. */
export async function startSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const { logs, outerPid } = namespaceContext();
  if (running) throw new Error("A sandbox is running in these namespaces already. Stop it first.");
  running = true;
  const workspace = new Workspace(logs);
  workspace.onStop(() => {
    running = false;
  });
  try {
    return await assemble(workspace, outerPid, options);
  } catch (error) {
    await workspace.stop();
    throw error;
  }
}

async function assemble(workspace: Workspace, outerPid: string, options: SandboxOptions): Promise<Sandbox> {
  const manifests = await manifestMirror();
  await createNodeNetwork(workspace);
  const [cluster, bundles] = await Promise.all([
    startControlPlane(workspace),
    bundleStandIns(workspace.mkdir("stand-ins")),
  ]);
  const services = await Informer.start<V1Service>(cluster.api, "/api/v1/services", workspace.log);
  workspace.onStop(() => services.stop());
  const dns01 = options.dns01 ? await startBind(workspace) : undefined;
  const dns = await startDns(workspace, services, { bindZone: dns01?.zone, caching: options.cachingDns });
  const loadBalancer = new LoadBalancer(workspace, cluster.api, services, dns);
  const kubelet = await startKubelet(workspace, cluster, bundles);
  let authorities = 0;
  const startAuthority = (settings?: AcmeOptions) => startAcme(workspace, authorities++, settings);
  const acme = options.https || options.dns01 ? await startAuthority() : undefined;

  const azure = options.azure ? await startAzure(workspace, cluster, dns, loadBalancer) : undefined;

  const pulumi = installPulumi(workspace, bundles, azure?.url);
  const variables = { ...sandboxVariables(workspace, cluster.kubeconfig, manifests.folder), ...pulumi.env };
  if (azure) variables.PATH = `${azure.programs}:${variables.PATH}`;
  if (options.helm) variables.PATH = `${pathWith(`helm${options.helm}`, "kustomize")}:${variables.PATH}`;
  const env = { ...inheritedEnvironment(), ...variables };
  const stackHost = { env, backend: pulumi.backend, projectsFolder: workspace.mkdir("projects"), logs: workspace.logs };
  const kubectl = createKubectl(env);

  return {
    ...kubectl,
    api: cluster.api,
    dir: workspace.logs,
    kubeconfig: cluster.kubeconfig,
    context: CONTEXT,
    token: cluster.token,
    env,
    enterCommand: enterCommand(workspace, outerPid, variables),
    manifests,
    kubelet,
    loadBalancer,
    dns,
    deadIPv6: DEAD_IPV6,
    get standIns() {
      const nginx = kubelet.placements().some(({ labels }) => labels["app.kubernetes.io/name"] === "ingress-nginx");
      return ["kubelet", "cloud load balancer", "DNS", ...pulumi.standIns, ...(nginx ? ["ingress-nginx"] : [])];
    },
    get acme() {
      return acme ?? notStarted("https");
    },
    get dns01() {
      return dns01 ?? notStarted("dns01");
    },
    get arm() {
      return azure?.arm ?? notStarted("azure");
    },
    stack: (name, settings, stackOptions) => Stack.create(stackHost, name, settings, stackOptions),
    installTraefik: (traefik) => installTraefik(kubectl, manifests.gatewayApi, traefik),
    startAcme: startAuthority,
    stopApiServer: cluster.stopApiServer,
    stop: () => workspace.stop(),
  };
}

function notStarted(option: keyof SandboxOptions): never {
  throw new Error(`This part of the sandbox needs startSandbox({ ${option}: true }).`);
}
