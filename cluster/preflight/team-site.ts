/** The preflight of a team's `Site`. It reads nothing outside the team's namespace. */

import type { TeamSiteSettings } from "../../config/team-site";
import { ownGateway } from "../../edges/gateway-api";
import { Failure } from "../../errors/failure";
import { indentedList } from "../../errors/wording";
import { GATEWAY_API, GATEWAY_API_GROUP } from "../../kube/kinds";
import { OWNER_ANNOTATION, ownerMark, stackName } from "../../kube/marks";
import { annotationOf, nameOf } from "../../kube/object";
import { type TeamPlan, teamObjects } from "../../plan/site/team-plan";
import type { ClusterReader } from "../api/client";
import { readPairs } from "../objects/drift/pairs";
import { type StackDrift, stackDriftOf } from "../objects/drift/stack-drift";
import { attachesTo, hostsOf } from "./edge-users";
import { judgeOwnership } from "./ownership";
import { describeRights, missingRights, type Right } from "./rights";
import { inspectRoutes } from "./routes";

const READ = ["get", "list"];
const MANAGE = [...READ, "watch", "create", "patch", "delete"];

function rightsFor({ namespace, routes, issuer }: TeamSiteSettings): Right[] {
  const on = (group: string, resources: readonly string[], verbs: readonly string[]): Right[] =>
    resources.flatMap((resource) => verbs.map((verb) => ({ verb, group, resource, namespace })));
  const hasGrpc = routes.some(({ protocol }) => protocol === "grpc");
  return [
    ...on(GATEWAY_API_GROUP, ["listenersets", "httproutes", ...(hasGrpc ? ["grpcroutes"] : [])], MANAGE),
    ...on("gateway.envoyproxy.io", hasGrpc ? ["backendtrafficpolicies"] : [], MANAGE),
    ...on("cert-manager.io", ["certificates"], MANAGE),
    ...on("cert-manager.io", ["certificates/status"], ["update"]),
    ...on("cert-manager.io", ["certificaterequests", ...(issuer ? ["issuers"] : [])], READ),
    ...on("acme.cert-manager.io", ["orders", "challenges"], READ),
    ...on("", ["namespaces", "secrets", "services"], ["get"]),
    // The recovery of a challenge that is stuck.
    ...on("acme.cert-manager.io", ["challenges"], ["patch", "delete"]),
    ...on("", ["pods"], ["list", "delete"]),
    ...on("", ["events"], ["list"]),
    ...on("discovery.k8s.io", ["endpointslices"], ["list"]),
  ];
}

/** Returns a warning where only a preview is asked for and the login may read all that it needs. */
export async function requireTeamRights(
  client: ClusterReader,
  settings: TeamSiteSettings,
  preview: boolean,
): Promise<string[]> {
  const missing = await missingRights(client, rightsFor(settings));
  if (missing.length === 0) return [];
  const failure = new Failure(
    "bad-input",
    `This login lacks rights that a Site needs:\n${indentedList(describeRights(missing))}`,
    `have them given by a Role and a RoleBinding in ${settings.namespace}.`,
  );
  if (preview && !missing.some(({ verb }) => READ.includes(verb))) return [`An update will fail. ${failure.message}`];
  throw failure;
}

export async function inspectTeamSite(client: ClusterReader, plan: TeamPlan): Promise<StackDrift> {
  const { site, owner } = plan;
  const part = { name: site.part, objects: teamObjects(plan), placementSetting: "" };
  const [pairs, routes, taken] = await Promise.all([
    readPairs(client, part.objects),
    inspectRoutes(client, [site]),
    hostsTaken(client, plan.settings, ownerMark(owner, site.part)),
  ]);
  const existing = pairs.flatMap(({ live }) => live ?? []);
  const refusals = [...judgeOwnership([stackName(owner)], part, existing), ...routes.refusals, ...taken];
  if (refusals.length > 0) throw new Failure("bad-input", `${refusals.join("\n\n")}\n\nNothing was changed.`);
  return stackDriftOf(pairs, new Map(), [], new Date().toISOString());
}

/** The oldest listener for a host keeps it, so ours would never be served. */
async function hostsTaken(client: ClusterReader, site: TeamSiteSettings, mark: string): Promise<string[]> {
  const sets = await client.list({ apiVersion: GATEWAY_API, kind: "ListenerSet", namespace: site.namespace });
  return sets
    .filter((set) => annotationOf(set, OWNER_ANNOTATION) !== mark && attachesTo(set, [ownGateway(site.edge)]))
    .flatMap((set) => {
      const shared = hostsOf(set).filter((host) => site.hosts.includes(host));
      return shared.length > 0
        ? [
            `${nameOf(set)} serves ${shared.join(", ")} already.\nFix: use other hosts, or have its owner give them up first. For a Site of this stack, keep its name, or remove it in a run of its own.`,
          ]
        : [];
    });
}
