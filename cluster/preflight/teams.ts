/** The teams' policy judges only new writes. What is in the cluster already must fit the settings too. */

import { EDGE_NAMESPACE } from "../../edges/names";
import { hasTeams, PLATFORM_SITE_MARK, refusedHosts, teamPolicyRef } from "../../edges/team-policy";
import { indentedList } from "../../errors/wording";
import { listAt, textAt } from "../../kube/fields";
import { markedStackOf, OWNER_ANNOTATION } from "../../kube/marks";
import { annotationOf, type KubeObject, nameOf, refTo } from "../../kube/object";
import type { EdgePlan } from "../../plan/edge/edge-plan";
import type { ClusterReader } from "../api/client";
import { attachesTo, hostsOf, listTraffic } from "./edge-users";
import type { Findings } from "./findings";

/** `stacks` are the names whose marks count as this stack's. */
export async function inspectTeams(
  client: ClusterReader,
  edges: readonly EdgePlan[],
  stacks: readonly string[],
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
  return { refusals, warnings: [] };
}

function claimedBy(object: KubeObject): string[] {
  const ofListeners = listAt(object, "spec", "listeners").map((listener) => textAt(listener, "hostname") ?? "*");
  return [ofListeners, hostsOf(object)].find(({ length }) => length > 0) ?? ["*"];
}
