/** What the platform will make of an edge's address. None of it is certain from inside the cluster, so all are warnings. */
import { isIP } from "node:net";
import { proxyServiceIn } from "../../edges/envoy-gateway";
import { type Fields, fieldsAt, textAt } from "../../kube/fields";
import { annotationOf, identityOf } from "../../kube/object";
import { type Live, viewsOf } from "../../kube/views";
import { finishedObjects } from "../../plan/addon/addon-plan";
import { APEX_ADVICE, isApex } from "../../plan/edge/dns-records";
import type { EdgePlan } from "../../plan/edge/edge-plan";
import type { Plan } from "../../plan/stack";
import { addressesOf } from "../edge/judges";
import type { ReadOnlySession } from "../wait/session";
import type { Findings } from "./findings";

const AWS_SCHEME = "service.beta.kubernetes.io/aws-load-balancer-scheme";
const AWS_INTERNAL = "service.beta.kubernetes.io/aws-load-balancer-internal";
/** The kinds of the AWS Load Balancer Controller, and of the one in EKS Auto Mode. */
const AWS_CONTROLLERS = ["elbv2.k8s.aws/v1beta1", "eks.amazonaws.com/v1"].map((apiVersion) => ({
  apiVersion,
  kind: "TargetGroupBinding",
}));

/** The load balancer Service of an edge whose controller is ours, as it is planned. */
interface PlannedService {
  readonly isLocal: boolean;
  readonly annotations: Fields;
  /** The setting that makes its traffic policy Cluster. */
  readonly toCluster: string;
}

export async function inspectEdgeAddresses(session: ReadOnlySession, { edges }: Plan): Promise<Findings> {
  const version = edges.length > 0 ? await session.client.serverVersion() : undefined;
  const [onK3s, onEks] = ["+k3s", "-eks-"].map((mark) => version?.includes(mark) === true);
  const nodes = onK3s ? viewsOf("Node", await session.client.list({ apiVersion: "v1", kind: "Node" })) : [];
  const inspect = async (edge: EdgePlan): Promise<string[]> => [
    ...judgeServiceLb(edge, nodes),
    ...(onEks ? await inspectAwsScheme(session, edge) : []),
    ...(await inspectApexes(session, edge, onEks === true)),
  ];
  return { refusals: [], warnings: (await Promise.all(edges.map(inspect))).flat() };
}

function plannedService({ part, kind, steps, controller }: EdgePlan): PlannedService | undefined {
  const { service } = kind;
  if (service.from === "controller") {
    const found = steps.flat().flatMap((object) => proxyServiceIn(object) ?? [])[0];
    const patch = "{ spec: { provider: { kubernetes: { envoyService: { externalTrafficPolicy: Cluster } } } } }";
    return found && { ...found, toCluster: `{ target: { kind: EnvoyProxy }, patch: ${patch} } to ${part}.patches` };
  }
  if (service.from !== "manifest" || !controller) return undefined;
  const found = finishedObjects(controller).find((object) => identityOf(object) === identityOf(service.ref));
  const target = `{ kind: Service, name: ${service.ref.name} }`;
  return (
    found && {
      isLocal: textAt(found, "spec", "externalTrafficPolicy") === "Local",
      annotations: fieldsAt(found, "metadata", "annotations"),
      toCluster: `{ target: ${target}, patch: { spec: { externalTrafficPolicy: Cluster } } } to addons.${controller.name}.patches`,
    }
  );
}

function judgeServiceLb(edge: EdgePlan, nodes: readonly Live<"Node">[]): string[] {
  const service = nodes.length > 0 && !nodes.some(disablesServiceLb) ? plannedService(edge) : undefined;
  if (!service?.isLocal) return [];
  const behindNat = nodes.filter(hasOtherExternalAddress).map(({ metadata }) => metadata.name);
  const policy = `${edge.part} has the traffic policy Local`;
  const problems = [
    behindNat.length > 0 &&
      `${policy}, which on k3s does not work on a node behind NAT. These have an external address besides their own: ${behindNat.join(", ")}.`,
    nodes.length > (edge.controller?.replicas ?? 1) &&
      `${policy}, so k3s publishes only the nodes that run its proxy, and the address changes when a proxy moves.`,
  ].filter((problem) => problem !== false);
  if (problems.length === 0) return [];
  return [`${problems.join("\n")}\nFix: add ${service.toCluster}. Apps then no longer see their clients' addresses.`];
}

/** k3s records a server's flags, also those of its config file, as a JSON list. */
function disablesServiceLb(node: Live<"Node">): boolean {
  return /"--disable(=|",")([^"]*,)?servicelb[",]/.test(annotationOf(node, "k3s.io/node-args") ?? "");
}

function hasOtherExternalAddress({ status }: Live<"Node">): boolean {
  const ofType = (wanted: string): string[] =>
    status?.addresses?.flatMap(({ type, address }) => (type === wanted ? [address] : [])) ?? [];
  return ofType("ExternalIP").some((address) => !ofType("InternalIP").includes(address));
}

async function inspectAwsScheme({ client }: ReadOnlySession, edge: EdgePlan): Promise<string[]> {
  const annotations = plannedService(edge)?.annotations;
  if (!annotations || edge.settings.internal || AWS_SCHEME in annotations || AWS_INTERNAL in annotations) return [];
  const served = await Promise.all(AWS_CONTROLLERS.map((kind) => client.isNamespaced(kind)));
  if (served.every((answer) => answer === undefined)) return [];
  return [
    `AWS's load balancer controller gives ${edge.part} an internal load balancer, unless told otherwise.\n` +
      `Fix: under ${edge.part}.serviceAnnotations, set ${AWS_SCHEME} to internet-facing or to internal. Changing it later changes the address.`,
  ];
}

/** An apex that resolves beside a load balancer which exists has presumably been dealt with. The gate will tell. */
async function inspectApexes({ client, network }: ReadOnlySession, edge: EdgePlan, onEks: boolean): Promise<string[]> {
  const apexes = edge.hosts.filter(isApex);
  if (apexes.length === 0) return [];
  const addresses = addressesOf(await client.get(edge.layout.target.addressOf));
  if (addresses.length > 0 ? addresses.some((address) => isIP(address)) : !onEks) return [];
  const answers = addresses.length > 0 ? await Promise.all(apexes.map((apex) => network.resolve(apex))) : [];
  const open = apexes.filter((_, index) => textAt(answers, index, 0) === undefined);
  if (open.length === 0) return [];
  return [
    `The load balancer of ${edge.part} has a host name and no fixed address, and the apex of a zone cannot hold a CNAME: ${open.join(", ")}.\n` +
      `Fix: ${APEX_ADVICE}. If it has none, serve only a name such as www.${open[0]}.`,
  ];
}
