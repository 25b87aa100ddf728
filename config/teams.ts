/** An edge's `teams`: the namespaces that may bring sites of their own, and for which hosts. */
import { EDGE_NAMESPACE } from "../edges/names";
import { isWithin } from "../edges/team-policy";
import { type Entry, edgeNamesOf, sitesIn } from "./entries";
import { hostOf, hostSchema } from "./hosts";
import type { Problem } from "./problems";
import type { SettingsDraft } from "./settings";
import { listOf, mapOf, shortName } from "./values";

/** The API server limits what one admission may cost, and compares each host of a route with each of these. */
const MOST_HOSTS = 500;

export const teamsSchema = mapOf(
  shortName,
  listOf(hostSchema).refine(({ length }) => length > 0, "list the team's hosts, such as *.team.example.org"),
).refine(
  (teams) => Object.values(teams).flat().length <= MOST_HOSTS,
  `list at most ${MOST_HOSTS} hosts; use wildcards`,
);

/** A host has one owner. A team's listener would take it from another team, or from one of the stack's own sites. */
export function* teamProblems(settings: SettingsDraft, edge: Entry<SettingsDraft["edge"]>): Generator<Problem> {
  const teams = edge.settings?.teams;
  if (!teams) return;
  if (teams[EDGE_NAMESPACE] !== undefined)
    yield { path: [...edge.path, "teams", EDGE_NAMESPACE], fix: "remove it: this namespace is the platform's own" };
  const claims = Object.entries(teams).flatMap(([team, hosts]) =>
    (hosts ?? []).map(hostOf).flatMap((host, index) => (host ? [{ team, host, index }] : [])),
  );
  const ours = sitesIn(settings)
    .filter((site) => edgeNamesOf(site.settings).includes(edge.name))
    .flatMap(({ part, settings: site }) =>
      [...(site?.hosts ?? []), ...(site?.routes ?? []).map((route) => route?.host)].flatMap((text) => {
        const host = hostOf(text);
        return host ? [{ owner: part, host }] : [];
      }),
    );
  for (const { team, host, index } of claims) {
    const others = claims.flatMap((other) =>
      other.team === team ? [] : [{ ...other, owner: `the team ${other.team}` }],
    );
    const taken = [...ours, ...others].find((other) => isWithin(other.host, host));
    if (taken)
      yield {
        path: [...edge.path, "teams", team, index],
        fix: `narrow it, or remove it: ${taken.owner} has ${taken.host}`,
      };
  }
}
