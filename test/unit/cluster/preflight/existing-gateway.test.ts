import { describe, expect, test } from "vitest";
import { inspectExistingGateway } from "../../../../cluster/preflight/existing-gateway";
import { onExistingListeners } from "../../../../plan/edge/existing-listeners";
import { routesOf } from "../../../../plan/site/site-plan";
import { object } from "../../fixtures/objects";
import { HTTPS, planOf } from "../../fixtures/plans";
import { GATEWAY_API_KINDS } from "../../stand-ins/served-kinds";
import { standInSession } from "../../stand-ins/session";

const HOSTS = ["example.test", "www.example.test", "a.b.example.test"];
const ALL = { namespaces: { from: "All" } };
const selecting = (selector) => ({ allowedRoutes: { namespaces: { from: "Selector", selector } } });
const http = (more = {}) => ({ name: "http", protocol: "HTTP", port: 80, ...more });
const https = (name, more = {}) => ({
  name,
  protocol: "HTTPS",
  port: 443,
  allowedRoutes: ALL,
  tls: { certificateRefs: [{ name: "cluster-addons-tls" }] },
  ...more,
});

async function inspect(listeners, labels = {}) {
  const { api, client } = standInSession();
  api
    .serve(GATEWAY_API_KINDS)
    .put(
      object("v1", "Namespace", "infra", { metadata: { labels } }),
      object("gateway.networking.k8s.io/v1", "Gateway", "infra/main", { spec: { listeners } }),
    );
  const routes = HOSTS.map((host) => ({ host, namespace: "web", service: "site", port: 80 }));
  const given = await planOf({ edge: { gateway: "infra/main" }, https: { ...HTTPS, hosts: HOSTS, routes } });
  const plan = await onExistingListeners(given, (ref) => client.get(ref));
  return {
    refusals: await inspectExistingGateway(client, plan, plan.edges[0]),
    sections: routesOf(plan.sites[0]).map(({ spec }) => spec.parentRefs[0].sectionName),
  };
}

describe("each host's route attaches", () => {
  const wildcard = { hostname: "*.example.test" };
  test.each([
    ["to the one HTTPS listener", [https("https")], ["https", "https", "https"]],
    [
      "to the listener that covers it",
      [https("https", wildcard), https("apex", { hostname: "example.test" })],
      ["apex", "https", "https"],
    ],
    [
      "to the listener whose hostname fits most closely",
      [https("https"), https("wild", wildcard), https("deep", { hostname: "*.b.example.test" })],
      ["https", "wild", "deep"],
    ],
    [
      "to no listener of another port",
      [https("https"), https("admin", { ...wildcard, port: 8443 })],
      ["https", "https", "https"],
    ],
  ])("%s", async (_, listeners, sections) => {
    expect(await inspect([http(), ...listeners])).toEqual({ refusals: [], sections });
  });
});

const NOT_INFRA = { matchExpressions: [{ key: "kubernetes.io/metadata.name", operator: "NotIn", values: ["infra"] }] };

test.each([
  [
    "an HTTP listener whose selector leaves out the Gateway's own namespace",
    [http(selecting({ matchLabels: { shared: "true" } })), https("https")],
    /^Listener http .* takes no routes from the namespace infra.*\nFix: .*label the namespace to match .*shared/,
  ],
  ["an HTTP listener that excludes it by name", [http(selecting(NOT_INFRA)), https("https")], /namespace infra/],
  [
    "an HTTP listener for other kinds",
    [http({ allowedRoutes: { kinds: [{ kind: "GRPCRoute" }] } }), https("https")],
    /^Listener http .* takes no HTTPRoute/,
  ],
  [
    "an HTTP listener for only some of the hosts",
    [http({ hostname: "*.example.test" }), https("https")],
    /plain HTTP requests for example.test\./,
  ],
  [
    "an HTTPS listener that keeps to its own namespace, as it does by default",
    [http(), https("https", { allowedRoutes: { namespaces: { from: "Same" } } })],
    /^Listener https .* takes no routes from the namespace web, where https.routes go/,
  ],
  [
    "a host that no HTTPS listener covers",
    [http(), https("https", { hostname: "*.example.test" })],
    /^No HTTPS listener .* covers example.test\./,
  ],
  [
    "a host whose own listener has another certificate",
    [http(), https("https"), https("www", { hostname: "www.example.test", tls: { certificateRefs: [{ name: "x" }] } })],
    /^Listener www .* does not use the Secret cluster-addons-tls/,
  ],
])("%s is refused", async (_, listeners, words) => {
  expect((await inspect(listeners)).refusals).toEqual([expect.stringMatching(words)]);
});

test("selectors pass on a live namespace's labels, and on the name of one that the stack will create", async () => {
  const listeners = [
    http(selecting({ matchLabels: { shared: "true" }, matchExpressions: [{ key: "x", operator: "DoesNotExist" }] })),
    https("https", selecting({ matchLabels: { "kubernetes.io/metadata.name": "web" } })),
  ];
  expect((await inspect(listeners, { shared: "true" })).refusals).toEqual([]);
});
