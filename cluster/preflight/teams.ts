/** The teams' policy judges only new writes. What is in the cluster already must fit the settings too. */

import { EDGE_NAMESPACE } from "../../edges/names";
import { EDGE_LABEL, hasTeams, PLATFORM_SITE_MARK, refusedHosts, teamPolicyRef } from "../../edges/team-policy";
import { indentedList } from "../../errors/wording";
import { listAt, textAt } from "../../kube/fields";
import { CERT_MANAGER_API } from "../../kube/kinds";
import { markedStackOf, OWNER_ANNOTATION } from "../../kube/marks";
import { annotationOf, identityOf, type KubeObject, nameOf, refTo } from "../../kube/object";
import { referencesOf } from "../../kube/references";
import type { EdgePlan } from "../../plan/edge/edge-plan";
import type { ClusterReader } from "../api/client";
import { attachesTo, hostsOf, listTraffic } from "./edge-users";
import type { Findings } from "./findings";

/** `stacks` are the names whose marks count as this stack's. */
export async function inspectTeams(
  client: ClusterReader,
  edges: readonly EdgePlan[],
  stacks: readonly string[],
  isLeaving: (object: KubeObject) => boolean,
): Promise<Findings> {
  const concerns = async ({ name, kind, settings }: EdgePlan): Promise<boolean> =>
    hasTeams(settings.teams) || (kind.keys.includes("teams") && (await client.get(teamPolicyRef(name))) !== undefined);
  const concerned = await Promise.all(edges.map(concerns));
  if (!concerned.includes(true)) return { refusals: [], warnings: [] };
  const traffic = await listTraffic(client);
  const isPlatform = (object: KubeObject): boolean =>
    object.metadata.namespace === EDGE_NAMESPACE ||
    (stacks.includes(markedStackOf(object) ?? "") &&
      new RegExp(PLATFORM_SITE_MARK).test(annotationOf(object, OWNER_ANNOTATION) ?? ""));
  const ourSets = traffic.filter((object) => object.kind === "ListenerSet" && isPlatform(object)).map(refTo);
  const refusals = edges
    .filter((_, index) => concerned[index])
    .flatMap(({ part, settings: { teams = {} }, layout }) => {
      const lines = traffic
        .filter((object) => !isPlatform(object) && attachesTo(object, [layout.target.addressOf, ...ourSets]))
        .flatMap((object) => {
          const listens = object.kind === "ListenerSet";
          const hosts = refusedHosts(teams, object.metadata.namespace ?? "", claimedBy(object), listens);
          return hosts.length > 0 ? [`${nameOf(object)}: ${hosts.join(", ")}`] : [];
        });
      if (lines.length === 0) return [];
      return [
        `These claim hosts that ${part}.teams does not give to their namespaces:\n${indentedList(lines)}\n` +
          `Fix: give them those hosts under ${part}.teams. Or have their owners delete them first, which ends what they serve.`,
      ];
    });
  return { refusals, warnings: await issuerWarnings(client, isLeaving) };
}

/** A team's stack learns of a new issuer only from the outputs, so the old one cannot wait for it. */
async function issuerWarnings(client: ClusterReader, isLeaving: (object: KubeObject) => boolean): Promise<string[]> {
  const issuers = await client.list({ apiVersion: CERT_MANAGER_API, kind: "ClusterIssuer" });
  const leaving = issuers.filter(isLeaving).map(identityOf);
  if (leaving.length === 0) return [];
  const ofTeams = await client.list({ apiVersion: CERT_MANAGER_API, kind: "Certificate", labelSelector: EDGE_LABEL });
  const stranded = ofTeams.filter((one) => referencesOf(one).some((issuer) => leaving.includes(identityOf(issuer))));
  if (stranded.length === 0) return [];
  return [
    `This run deletes the issuer of these. They are not renewed until their teams have run pulumi up again:\n${indentedList(stranded.map(nameOf))}`,
  ];
}

function claimedBy(object: KubeObject): string[] {
  const ofListeners = listAt(object, "spec", "listeners").map((listener) => textAt(listener, "hostname") ?? "*");
  return [ofListeners, hostsOf(object)].find(({ length }) => length > 0) ?? ["*"];
}
