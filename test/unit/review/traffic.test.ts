import { describe, expect, test } from "vitest";
import { NOT_KNOWN_YET } from "../../../config/azure/values";
import { identityOf } from "../../../kube/object";
import { partsOf } from "../../../plan/stack";
import { object, workload } from "../fixtures/objects";
import { HTTPS, planOf } from "../fixtures/plans";
import { reviewed, step } from "../fixtures/previews";

const GATEWAY_API = "gateway.networking.k8s.io/v1";

/** The steps that lead from one set of objects to another. */
function stepsBetween(before, after) {
  const find = (objects, name) => objects.find((one) => identityOf(one) === name);
  return [...new Set([...before, ...after].map(identityOf))].flatMap((name) => {
    const [was, is] = [find(before, name), find(after, name)];
    if (JSON.stringify(was) === JSON.stringify(is)) return [];
    const { apiVersion, kind } = is ?? was;
    const type = `kubernetes:${apiVersion === "v1" ? "core/v1" : apiVersion}:${kind}`;
    return step(was ? (is ? "update" : "delete") : "create", type, was, is, { name });
  });
}

function dangersOf(steps) {
  const { markdown, destructive } = reviewed({ steps });
  const lines = markdown.match(/(?<=^- )\*\*.*/gm) ?? [];
  expect(destructive).toBe(lines.length > 0);
  return lines;
}

const dangers = (before, after) => dangersOf(stepsBetween([before].flat(), [after].flat()));

describe("a change of settings", () => {
  const route = (host, path = "/", service = "site") => ({ host, path, namespace: "web", service, port: 80 });
  const ROUTES = [route("example.test"), route("www.example.test", "/shop")];
  const site = (edge = {}, https = {}) => ({ edge, https: { ...HTTPS, routes: ROUTES, ...https } });
  async function between(...settings) {
    const plans = await Promise.all(settings.map(planOf));
    return dangers(...plans.map((plan) => partsOf(plan).flatMap(({ objects }) => objects)));
  }

  describe.each(["envoy-gateway", "ingress-nginx"])("on %s", (controller) => {
    const on = (https) => site({ controller }, https);

    test("that removes a host's only route is flagged with host and path", async () => {
      expect(await between(on(), on({ routes: [ROUTES[0]] }))).toEqual([
        expect.stringMatching(/^\*\*Route removed:\*\* `\w+ web\/.*` no longer serves `www.example.test\/shop`$/),
      ]);
    });

    test("is flagged also when the redirect from HTTP changes beside it", async () => {
      const after = on({ hosts: [...HTTPS.hosts, "new.example.test"], routes: [ROUTES[1]] });
      expect(await between(on(), after)).toEqual([expect.stringContaining("`example.test/`")]);
    });

    test("that adds hosts, or gives a route another backend or namespace, is not flagged", async () => {
      const hosts = [...Array.from({ length: 20 }, (_, at) => `h${at}.example.test`), ...HTTPS.hosts];
      const routes = [route("example.test", "/", "next"), { ...ROUTES[1], namespace: "shop" }];
      expect(await between(on(), on({ hosts, routes }))).toEqual([]);
    });
  });

  test("that moves the routes to another edge loses no route", async () => {
    const lines = await between(site({ controller: "ingress-nginx" }), site());
    expect(lines.filter((line) => line.includes("Route"))).toEqual([]);
  });

  test.each([
    [undefined, ["web"], "routes from any namespace but `cluster-addons`, `web`"],
    [["web", "team-a"], ["web", "team-b"], "routes from the namespace `team-a`"],
  ])("that narrows allowedRouteNamespaces from %j to %j is flagged", async (was, is, words) => {
    expect(await between(site({ allowedRouteNamespaces: was }), site({ allowedRouteNamespaces: is }))).toEqual([
      `**Routes shut out:** \`Gateway cluster-addons/cluster-addons\` no longer takes ${words}, on \`http://*:80\`, \`https://*:443\``,
    ]);
  });

  test.each([[undefined], [["team-a", "web"]]])("that widens allowedRouteNamespaces to %j is not", async (is) => {
    expect(await between(site({ allowedRouteNamespaces: ["web"] }), site({ allowedRouteNamespaces: is }))).toEqual([]);
  });
});

const to = (name) => [{ name, port: 80 }];
const at = (value, backend = "site", more = {}) => ({
  matches: [{ path: { value }, ...more }],
  backendRefs: to(backend),
});
const http = (spec = {}, name = "web/a", kind = "HTTPRoute") =>
  object(GATEWAY_API, kind, name, {
    spec: { parentRefs: [{ name: "edge" }], hostnames: ["a.test"], rules: [at("/")], ...spec },
  });
const grpc = (...methods) =>
  http({ rules: methods.map((method) => ({ matches: [{ method }], backendRefs: to("api") })) }, "web/a", "GRPCRoute");
const ingress = (spec = {}, annotations = {}) => {
  const paths = [{ path: "/", pathType: "Prefix", backend: { service: { name: "site", port: { number: 80 } } } }];
  const rules = [{ host: "a.test", http: { paths } }];
  return object("networking.k8s.io/v1", "Ingress", "web/a", { metadata: { annotations }, spec: { rules, ...spec } });
};
const gateway = (...listeners) =>
  object(GATEWAY_API, "Gateway", "web/edge", {
    spec: { listeners: listeners.map((more) => ({ name: "https", protocol: "HTTPS", port: 443, ...more })) },
  });
const from = (namespaces) => gateway({ allowedRoutes: { namespaces } });
const labelled = (matchLabels) => from({ from: "Selector", selector: { matchLabels } });
const service = (spec = {}) =>
  object("v1", "Service", "web/site", { spec: { selector: { app: "site" }, ports: [{ port: 80 }], ...spec } });
const pods = (name, spec = {}) =>
  workload("Deployment", `web/${name}`, {
    spec,
    pod: { containers: [{ name: "main", ports: [{ containerPort: 80 }] }] },
  });
const ingressClass = (name, isDefault) =>
  object("networking.k8s.io/v1", "IngressClass", name, {
    metadata: { annotations: { "ingressclass.kubernetes.io/is-default-class": String(isDefault) } },
  });
const grant = (name) =>
  object(GATEWAY_API, "ReferenceGrant", "db/a", {
    spec: { from: [{ kind: "HTTPRoute", namespace: "web" }], to: [{ kind: "Service", name }] },
  });
const policy = (name, spec) => object("networking.k8s.io/v1", "NetworkPolicy", `web/${name}`, { spec });
const custom = (apiVersion, kind, spec) => object(apiVersion, kind, "web/a", { spec });
const ranges = (...loadBalancerSourceRanges) => service({ loadBalancerSourceRanges });

test.each([
  ["a route loses a host", http({ hostnames: ["a.test", "b.test"] }), http(), "no longer serves `b.test/`"],
  ["a route for every host names one", http({ hostnames: [] }), http(), "`*/`"],
  ["a route loses a path to another backend", http({ rules: [at("/"), at("/api", "api")] }), http(), "`a.test/api`"],
  ["a prefix gets longer", http({ rules: [at("/api")] }), http({ rules: [at("/api/v2")] }), "`a.test/api`"],
  ["a prefix only looks like another", http({ rules: [at("/apis")] }), http({ rules: [at("/api")] }), "`a.test/apis`"],
  ["a route asks for a header", http(), http({ rules: [at("/", "site", { headers: [{ name: "a" }] })] }), "`a.test/`"],
  [
    "a route's backends get no weight",
    http(),
    http({ rules: [{ backendRefs: [{ name: "site", weight: 0 }] }] }),
    "`a.test/`",
  ],
  [
    "a route loses a parent",
    http({ parentRefs: [{ name: "edge" }, { name: "inner" }] }),
    http(),
    "on `Gateway web/inner`",
  ],
  [
    "a route keeps one listener",
    http(),
    http({ parentRefs: [{ name: "edge", sectionName: "http" }] }),
    "on `Gateway web/edge`",
  ],
  ["another route takes only the host", http(), http({ rules: [at("/api")] }, "web/b"), "`a.test/`"],
  ["a gRPC method goes", grpc({ service: "s", method: "A" }, { service: "t" }), grpc({ service: "t" }), "`a.test/s/A`"],
  ["a TLSRoute goes", http({ rules: [{ backendRefs: to("db") }] }, "web/a", "TLSRoute"), [], "`a.test`"],
  ["a route with a secret in its rules goes", http({ rules: "[secret]" }), [], "`a.test/(hidden)`"],
  [
    "an Ingress changes its class",
    ingress({ ingressClassName: "a" }),
    ingress({ ingressClassName: "b" }),
    "on `IngressClass a`",
  ],
  ["an Ingress loses its default backend", ingress({ defaultBackend: { service: { name: "b" } } }), ingress(), "`*/`"],
  ["an Ingress loses its TLS", ingress({ tls: [{ hosts: ["a.test"] }] }), ingress(), "**HTTPS removed:** `a.test`"],
  [
    "Traefik's route goes",
    custom("traefik.io/v1alpha1", "IngressRoute", { routes: [{ match: "Host(`a.test`) && PathPrefix(`/x`)" }] }),
    [],
    "`a.test/x`",
  ],
  [
    "Istio's route goes",
    custom("networking.istio.io/v1", "VirtualService", {
      hosts: ["a.test"],
      http: [{ match: [{ uri: { prefix: "/x" } }] }],
    }),
    [],
    "`a.test/x`",
  ],
  [
    "OpenShift's route goes",
    custom("route.openshift.io/v1", "Route", { host: "a.test", path: "/x" }),
    [],
    "`a.test/x`",
  ],
  [
    "Contour's route goes",
    custom("projectcontour.io/v1", "HTTPProxy", { virtualhost: { fqdn: "a.test" }, routes: [{}] }),
    [],
    "`a.test/`",
  ],
  [
    "a listener goes",
    gateway({}, { name: "b", hostname: "b.test" }),
    gateway({}),
    "no longer serves `https://b.test:443`",
  ],
  ["a listener moves", gateway({}), gateway({ port: 8443 }), "`https://*:443` → `https://*:8443`"],
  ["a listener names a host", gateway({}), gateway({ hostname: "a.test" }), "**Listener changed:**"],
  ["a listener goes back to its own namespace", from({ from: "All" }), gateway({}), "any namespace but `web`"],
  ["a listener asks for another label", labelled({ a: "1" }), labelled({ a: "1", b: "2" }), "its new selector"],
  [
    "a listener names its kinds",
    gateway({}),
    gateway({ allowedRoutes: { kinds: [{ kind: "GRPCRoute" }] } }),
    "any kind but",
  ],
  ["a Gateway goes", gateway({}), [], "**Load balancer removed:**"],
  ["a GatewayClass goes", object(GATEWAY_API, "GatewayClass", "a"), [], "**Class removed:** `GatewayClass a`"],
  ["an IngressClass goes", ingressClass("a", false), [], "**Class removed:** `IngressClass a`"],
  ["no class is the default any more", ingressClass("a", true), ingressClass("a", false), "no longer the default"],
  ["a Service goes", service(), [], "**Service removed:** `Service web/site` (`80/TCP`)"],
  ["a Service's port changes", service(), service({ ports: [{ port: 81 }] }), "**Port removed:** `80/TCP`"],
  ["a Service leaves the nodes", service({ type: "NodePort" }), service(), "**Service changed:**"],
  ["a Service selects other pods", service(), service({ selector: { app: "typo" } }), "`site` → `typo`"],
  ["a Deployment is scaled to 0", pods("a"), pods("a", { replicas: 0 }), "**Scaled to 0:** `Deployment web/a`"],
  [
    "an operator's pods are scaled to 0",
    custom("a.test/v1", "Cache", { main: { replicas: 2 } }),
    custom("a.test/v1", "Cache", { main: { replicas: 0 } }),
    "**Scaled to 0:**",
  ],
  ["a Deployment with ports goes", pods("a"), [], "**Workload removed:**"],
  ["a ReferenceGrant narrows", grant(), grant("one"), "`HTTPRoute in web to Service db/*`"],
  ["source ranges appear", service(), ranges("192.0.2.0/24"), "only from `192.0.2.0/24`"],
  ["source ranges narrow", ranges("192.0.2.0/24"), ranges("192.0.2.0/25"), "**Clients shut out:**"],
  ["a policy lets nothing in", [], policy("deny", { podSelector: {} }), "**Clients shut out:**"],
])("it is flagged when %s", (_, before, after, words) => {
  expect(dangers(before, after)).toEqual([expect.stringContaining(words)]);
});

test.each([
  ["a route is renamed", http(), http({}, "web/b")],
  ["a route gets another backend", http(), http({ rules: [at("/", "next")] })],
  ["a route gains a host and a path", http(), http({ hostnames: ["b.test", "a.test"], rules: [at("/b"), at("/")] })],
  ["a wider rule has the same backend", http({ rules: [at("/api")] }), http({ hostnames: ["*.test"] })],
  [
    "a path moves to a route of its own",
    http({ rules: [at("/"), at("/b", "b")] }),
    [http(), http({ rules: [at("/b", "c")] }, "web/b")],
  ],
  [
    "a route spells out its defaults",
    http({ rules: [{ backendRefs: to("site") }] }),
    http({ parentRefs: [{ kind: "Gateway", namespace: "web", name: "edge" }] }),
  ],
  ["a route's spec is not known yet", http(), { ...http(), spec: NOT_KNOWN_YET }],
  ["an HTTPRoute takes over from an Ingress", ingress(), http()],
  [
    "an Ingress names its class the new way",
    ingress({}, { "kubernetes.io/ingress.class": "a" }),
    ingress({ ingressClassName: "a" }),
  ],
  [
    "a listener takes more",
    gateway({ hostname: "a.test" }),
    gateway({ allowedRoutes: { namespaces: { from: "All" } } }, { name: "b" }),
  ],
  ["a listener asks for fewer labels", labelled({ a: "1", b: "2" }), labelled({ a: "1" })],
  ["another class becomes the default", ingressClass("a", true), [ingressClass("a", false), ingressClass("b", true)]],
  [
    "a Service gains a port, and renames one",
    service(),
    service({ ports: [{ port: 81 }, { port: 80, name: "http", protocol: "TCP" }] }),
  ],
  ["a Service follows its pods", [service(), pods("site")], [service({ selector: { app: "next" } }), pods("next")]],
  ["a Deployment is renamed", pods("a"), { ...pods("a"), metadata: { name: "b", namespace: "web" } }],
  [
    "a Deployment shrinks, or starts at 0",
    pods("a", { replicas: 3 }),
    [pods("a", { replicas: 1 }), pods("b", { replicas: 0 })],
  ],
  ["a Deployment with no ports goes", workload("Deployment", "web/a"), []],
  ["a ReferenceGrant widens", grant("one"), grant()],
  ["source ranges widen", ranges("192.0.2.0/25"), ranges("192.0.2.0/24")],
  ["a release brings its policies", [], [policy("deny", { podSelector: {} }), policy("allow", { ingress: [{}] })]],
])("it is not flagged when %s", (_, before, after) => {
  expect(dangers(before, after)).toEqual([]);
});

test("a change inside rules that a secret hides is flagged, and one beside them is not", () => {
  const hidden = http({ rules: "[secret]" });
  const changing = (path) => [
    { ...step("update", `kubernetes:${GATEWAY_API}:HTTPRoute`, hidden, hidden), detailedDiff: { [path]: {} } },
  ];
  expect(dangersOf(changing("spec.rules[1]"))).toEqual([expect.stringContaining("**Hidden change:**")]);
  expect(dangersOf(changing("metadata.labels.a"))).toEqual([]);
});
