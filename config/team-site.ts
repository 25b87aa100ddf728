/** The arguments of the library's `Site`, and whether the platform lets this namespace have those hosts. */
import type * as z from "zod";
import { DEFAULT } from "../edges/names";
import { isWithin } from "../edges/team-policy";
import { Failure } from "../errors/failure";
import { type Fields, isFields, listAt } from "../kube/fields";
import { parseWithDraft } from "./draft";
import { entryName } from "./entries";
import { isWildcard } from "./hosts";
import { httpsSchema } from "./https";
import type { StackOutputs, TeamsOutput } from "./outputs";
import { badSettings, type Problem } from "./problems";
import { routeProblems } from "./route-rules";
import { matching, objectName, seconds, section, shortName } from "./values";

const { hosts, routes, hsts, waitForDns, trustBundle } = httpsSchema.shape;

const teamSiteSchema = section({
  cluster: section({ context: matching(/\S/, "name the kubeconfig's context") }),
  namespace: shortName,
  edge: entryName.optional(),
  issuer: objectName.optional(),
  hosts,
  routes,
  hsts,
  waitForDns,
  trustBundle,
  timeoutSeconds: seconds.default(600),
});

export type TeamSiteInput = z.input<typeof teamSiteSchema>;

export interface TeamSiteSettings extends z.output<typeof teamSiteSchema> {
  readonly edge: string;
  readonly teams: TeamsOutput;
  readonly addresses: readonly string[];
}

export function parseTeamSite(name: string, given: Fields, platform: StackOutputs): TeamSiteSettings {
  if (name === DEFAULT || !entryName.safeParse(name).success) {
    throw new Failure(
      "bad-input",
      `A Site cannot be called ${JSON.stringify(name)}: its name is a part of its objects' names.`,
      "use at most 40 small letters, digits and hyphens, other than default.",
    );
  }
  const inNamespace = (route: unknown): unknown =>
    isFields(route) && route.redirectTo === undefined ? { namespace: given.namespace, ...route } : route;
  const input = Array.isArray(given.routes) ? { ...given, routes: listAt(given, "routes").map(inNamespace) } : given;
  const { value, problems, draft } = parseWithDraft(teamSiteSchema, input);
  const ofRoutes = draft ? [...routeProblems({ name, path: [], part: "the Site", settings: draft }, [])] : [];
  if (!value || ofRoutes.length > 0) throw badSettings([...problems, ...ofRoutes], input);
  const { teams = { edges: {} } } = platform;
  const edge = edgeOf(value, teams);
  const refused = [...claimProblems(value, edge, teams)];
  if (refused.length > 0) throw badSettings(refused, input);
  return { ...value, edge, teams, addresses: platform.edges?.[edge]?.addresses ?? [] };
}

function edgeOf({ namespace, edge }: z.output<typeof teamSiteSchema>, teams: TeamsOutput): string {
  const open = Object.entries(teams.edges).flatMap(([name, own]) =>
    Object.hasOwn(own.hosts, namespace) ? [name] : [],
  );
  const [only, second] = open.filter((name) => name === (edge ?? name));
  if (only && !second) return only;
  if (open.length > 0)
    throw new Failure(
      "bad-input",
      `The namespace ${namespace} has hosts on ${open.join(" and ")}.`,
      "set edge to one of those.",
    );
  throw new Failure(
    "bad-input",
    `The platform gives the namespace ${namespace} no hosts.`,
    "have it listed under edge.teams in the platform's stack, which must then run pulumi up.",
  );
}

function* claimProblems(site: z.output<typeof teamSiteSchema>, edge: string, teams: TeamsOutput): Generator<Problem> {
  const granted = teams.edges[edge]?.hosts[site.namespace] ?? [];
  for (const [index, host] of site.hosts.entries()) {
    const path = ["hosts", index];
    if (!granted.some((pattern) => isWithin(host, pattern)))
      yield {
        path,
        fix: `use a host within ${granted.join(", ")}, or have the platform add it to teams.${site.namespace}`,
      };
    else if (isWildcard(host) && !site.issuer && teams.issuer?.acme?.challenge === "http-01")
      yield { path, fix: "list each host, or set issuer: the platform's uses HTTP-01, which cannot prove a wildcard" };
  }
  for (const [index, { namespace = site.namespace }] of site.routes.entries()) {
    if (namespace !== site.namespace)
      yield { path: ["routes", index, "namespace"], fix: "remove it: a Site's Services are in its own namespace" };
  }
  if (!site.issuer && !teams.issuer)
    yield {
      path: ["issuer"],
      fix: "name an Issuer in the namespace: the platform's https has no ClusterIssuer to share",
    };
}
