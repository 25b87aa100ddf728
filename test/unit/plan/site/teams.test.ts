import { describe, expect, test } from "vitest";
import { parseSettings } from "../../../../config/settings";
import { parseTeamSite } from "../../../../config/team-site";
import { refusedHosts } from "../../../../edges/team-policy";
import { planTeamSite, teamObjects } from "../../../../plan/site/team-plan";
import { failureOf } from "../../fixtures/failures";
import { withListenerSets } from "../../fixtures/listener-sets";
import { HTTPS, OWNER, planOf } from "../../fixtures/plans";

const TEAMS = { "team-a": ["*.a.test"], "team-b": ["b.test"] };

describe("the platform", () => {
  test.each([
    ["one of its own hosts", { teams: { a: ["*.example.test"] } }, "https has www.example.test"],
    ["another team's host", { teams: { a: ["*.test.org"], b: ["x.b.test.org"] } }, "the team b has x.b.test.org"],
    ["no host", { teams: { a: [] } }, "list the team's hosts"],
    ["text that is no host", { teams: { a: ["a.test'] || true"] } }, "give one host name alone"],
    ["its own namespace", { teams: { "cluster-addons": ["a.test"] } }, "the platform's own"],
    ["anything on ingress-nginx", { controller: "ingress-nginx", teams: TEAMS }, "it applies to envoy-gateway"],
  ])("cannot give a team %s", async (_, edge, fix) => {
    const parse = () => parseSettings({ cluster: { context: "dev" }, https: HTTPS, edge });
    expect((await failureOf(parse)).message).toContain(fix);
  });

  test("needs an Envoy Gateway that serves ListenerSets", async () => {
    expect((await failureOf(planOf({ edge: { teams: TEAMS } }))).message).toContain("use Envoy Gateway v1.9 or later");
  });

  test("admits teams to the HTTP listener alone, and only after the policy, where routes are limited to some namespaces", async () => {
    const edge = { teams: TEAMS, allowedRouteNamespaces: ["web"] };
    const { steps } = (await planOf({ addons: withListenerSets(), https: HTTPS, edge })).edges[0];
    const [before, [gateway]] = steps.slice(-2);
    expect(before.map(({ kind }) => kind)).toContain("ValidatingAdmissionPolicyBinding");
    const allowed = gateway.spec.listeners.map(
      (one) => one.allowedRoutes.namespaces.selector.matchExpressions[0].values,
    );
    expect(allowed).toEqual([
      ["cluster-addons", "web", "team-a", "team-b"],
      ["cluster-addons", "web"],
    ]);
  });

  test("turns on cert-manager's Gateway support for teams, although its own site is on ingress-nginx", async () => {
    const edges = { edge: { controller: "ingress-nginx" }, edges: { open: { teams: TEAMS } } };
    expect((await planOf({ addons: withListenerSets(), https: HTTPS, ...edges })).needs.gatewayApi).toBe(true);
  });

  test.each([
    ["team-a", false, ["b.test", "shop.test", "*"]],
    ["other", false, ["x.y.a.test", "b.test"]],
    ["constructor", true, ["x.y.a.test", "b.test", "shop.test", "*"]],
  ])("finds what %s may not claim (as a listener: %s)", (namespace, listens, refused) => {
    expect(refusedHosts(TEAMS, namespace, ["x.y.a.test", "b.test", "shop.test", "*"], listens)).toEqual(refused);
  });
});

describe("a team's Site", () => {
  const issuer = { name: "acme", group: "cert-manager.io", acme: { server: "https://ca.test", challenge: "http-01" } };
  const open = { hosts: TEAMS, probe: true };
  const platform = (teams = {}) => ({
    edges: { default: { addresses: ["192.0.2.1"] } },
    teams: { edges: { default: open }, issuer, ...teams },
  });
  const routes = [
    { host: "x.a.test", service: "app", port: 80, protocol: "grpc" },
    { host: "y.a.test", redirectTo: "x.a.test" },
  ];
  const ARGS = { cluster: { context: "dev" }, namespace: "team-a", hosts: ["x.a.test", "y.a.test"], routes };

  test("has every object in its own namespace", () => {
    const objects = teamObjects(planTeamSite("app", parseTeamSite("app", ARGS, platform()), OWNER, "marker", []));
    expect(objects.map(({ kind, metadata }) => `${metadata.namespace} ${kind}`).sort()).toEqual(
      ["BackendTrafficPolicy", "Certificate", "GRPCRoute", "HTTPRoute", "HTTPRoute", "ListenerSet"].map(
        (kind) => `team-a ${kind}`,
      ),
    );
  });

  test.each([
    ["a namespace that is no team", { namespace: "other" }, {}, "gives the namespace other no hosts"],
    ["a wildcard over HTTP-01", { hosts: ["*.a.test"] }, {}, "cannot prove a wildcard"],
    ["a Service elsewhere", { routes: [{ ...routes[0], namespace: "web" }] }, {}, "in its own namespace"],
    ["a route for a host that it lacks", { hosts: ["x.a.test"] }, {}, "so that the certificate covers it"],
    ["no issuer at all", {}, { issuer: undefined }, "name an Issuer in the namespace"],
    ["a choice of edges", {}, { edges: { default: open, inner: open } }, "set edge to one of those"],
  ])("is refused with %s", async (_, args, teams, message) => {
    expect((await failureOf(() => parseTeamSite("app", { ...ARGS, ...args }, platform(teams)))).message).toContain(
      message,
    );
  });
});
