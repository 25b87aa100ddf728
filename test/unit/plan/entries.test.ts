import { describe, expect, test } from "vitest";
import { plannedPods } from "../../../cluster/preflight/scheduling/planned-pods";
import { parseSettings } from "../../../config/settings";
import { isBareNamespace } from "../../../kube/marks";
import { identityOf } from "../../../kube/object";
import { partsOf } from "../../../plan/stack";
import { failureOf } from "../fixtures/failures";
import { manifestOf } from "../fixtures/files";
import { HTTPS, planOf, SYSTEM_POOL } from "../fixtures/plans";
import { preflightOf } from "../fixtures/preflight";
import { assignmentOf, runClusterAddons } from "../stand-ins/engine";

const NGINX = { controller: "ingress-nginx" };

function site(name, more = {}) {
  const host = `${name}.example.test`;
  return { hosts: [host], routes: [{ host, namespace: "web", service: name, port: 80 }], ...more };
}

/** The edge `inner` with the site `admin` on it, and the sites `https` and `shop` on the default edge. */
function settingsWith(inner = {}, admin = {}) {
  return {
    ...SYSTEM_POOL,
    https: HTTPS,
    edges: { inner },
    sites: { shop: site("shop"), admin: site("admin", { edges: ["inner"], ...admin }) },
  };
}

const repeated = (names) => names.filter((name, index) => names.indexOf(name) !== index);
const objectsOf = (plan) => partsOf(plan).flatMap(({ objects }) => objects);
const ofKind = (plan, kind) => objectsOf(plan).filter((object) => object.kind === kind);

describe.each([
  [{}, {}],
  [{}, NGINX],
  [NGINX, { ingressClass: "other" }],
])("with the edges %j and %j, and three sites", (edge, inner) => {
  test("no object and no certificate's Secret is planned twice", async () => {
    const plan = await planOf({ ...settingsWith(inner), edge });
    expect(partsOf(plan).map(({ name }) => name)).toEqual(
      expect.arrayContaining(["edge", "edges.inner", "https", "sites.admin", "sites.shop"]),
    );
    const owned = objectsOf(plan).filter((object) => !isBareNamespace(object));
    expect(repeated([...owned, ...plan.sites.map(({ secret }) => secret)].map(identityOf))).toEqual([]);
  });
});

test("the named sites share one check, which waits for no other site's, and each is gated at its own edge", async () => {
  const { resources, named, before, outputs } = await runClusterAddons(settingsWith());
  expect(repeated(resources.map(({ type, name }) => `${type} ${name}`))).toEqual([]);
  expect(before("main-sites-served").filter((name) => /-(issuer|gate|address)$/.test(name))).toEqual([]);
  const [admin, shop] = assignmentOf(named("main-sites-served")).task.sites.map(({ proof }) => proof.site);
  expect([admin.edge.addressOf.name, shop.edge.addressOf.name]).toEqual(["cluster-addons-inner", "cluster-addons"]);
  expect(admin.marker).not.toBe(shop.marker);
  expect([outputs.sites.default, outputs.edges.default]).toEqual([outputs.endpoint, outputs.edge]);
  expect(outputs.sites.shop.url).toBe("https://shop.example.test");
});

test("sites with no issuer of their own share the default one, which solves each host through its edge", async () => {
  const plan = await planOf(settingsWith(NGINX));
  const [issuer, ...others] = ofKind(plan, "ClusterIssuer");
  expect(others).toEqual([]);
  expect(ofKind(plan, "Certificate").map(({ spec }) => spec.issuerRef.name)).toEqual(
    Array(3).fill(issuer.metadata.name),
  );
  expect(issuer.spec.acme.solvers).toMatchObject([
    { http01: { gatewayHTTPRoute: { parentRefs: [{ name: "cluster-addons" }] } } },
    { selector: { dnsNames: ["admin.example.test"] }, http01: { ingress: { ingressClassName: "nginx" } } },
  ]);
});

test("sites that describe one issuer share it, and it keeps its name when any of them goes", async () => {
  const acme = { server: "staging" };
  const issuersOf = async (sites) =>
    ofKind(await planOf({ ...SYSTEM_POOL, https: HTTPS, sites }), "ClusterIssuer").map(({ metadata }) => metadata.name);
  const both = await issuersOf({ a: site("a", { acme }), b: site("b", { acme }), c: site("c", { acme: HTTPS.acme }) });
  expect(both).toHaveLength(2);
  expect(await issuersOf({ b: site("b", { acme }) })).toEqual(both);
});

describe("100 sites", () => {
  const sites = Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`s${index}`, site(`s${index}`)]));
  const names = { kind: "ListenerSet", plural: "listenersets" };
  const crd = {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: "listenersets.gateway.networking.k8s.io" },
    spec: { group: "gateway.networking.k8s.io", names },
  };

  test("have a ListenerSet each, which their routes attach to", async () => {
    const plan = await planOf({
      ...SYSTEM_POOL,
      https: HTTPS,
      sites,
      addons: { "envoy-gateway": { manifest: manifestOf(crd) } },
    });
    expect([ofKind(plan, "Gateway")[0].spec.listeners.length, ofKind(plan, "ListenerSet").length]).toEqual([2, 100]);
    const route = ofKind(plan, "HTTPRoute").find(({ spec }) => spec.rules[0].backendRefs?.[0].name === "s7");
    const set = ofKind(plan, "ListenerSet").find(({ metadata }) => metadata.name === route.spec.parentRefs[0].name);
    expect(set.spec.listeners).toMatchObject([
      { hostname: "s7.example.test", tls: { certificateRefs: [{ name: "cluster-addons-s7-tls" }] } },
    ]);
  });

  test("are refused on a Gateway that has only its 64 listeners", async () => {
    const refused = planOf({ ...SYSTEM_POOL, https: HTTPS, sites, edge: { gatewayClass: "traefik" } });
    expect((await failureOf(refused)).message).toContain("would need 102 listeners");
  });
});

test("a site that gains an edge keeps its objects and its issuer, and both edges forward its challenges", async () => {
  const https = { ...HTTPS, ...site("www") };
  const before = await planOf({ ...SYSTEM_POOL, edge: NGINX, https });
  const after = await planOf({
    ...SYSTEM_POOL,
    edge: NGINX,
    edges: { next: {} },
    https: { ...https, edges: ["default", "next"] },
  });
  expect(objectsOf(after).map(identityOf)).toEqual(expect.arrayContaining(objectsOf(before).map(identityOf)));
  for (const kind of ["ClusterIssuer", "Certificate"]) expect(ofKind(after, kind)).toEqual(ofKind(before, kind));
  const solver = after.sites[0].support[0];
  // zlib.adler32(b"www.example.test")
  expect(solver.spec.selector["acme.cert-manager.io/http-domain"]).toBe("920979054");
  for (const edge of after.edges) expect(JSON.stringify(edge.hostObjects("marker"))).toContain(solver.metadata.name);
});

test("without edge, the default edge exists only while a site is on it", async () => {
  const plan = await planOf({ ...SYSTEM_POOL, edges: { next: NGINX }, https: { ...HTTPS, edges: ["next"] } });
  expect([plan.edges.map(({ name }) => name), plan.addons.map(({ name }) => name)]).toEqual([
    ["next"],
    ["cert-manager", "ingress-nginx"],
  ]);
});

test("on AKS an internal edge asks for a private load balancer", () => {
  const aks = { name: "aks", resourceGroup: "rg" };
  const { edges } = parseSettings({ cluster: { aks }, edges: { inner: { internal: true } } });
  expect(edges.inner.serviceAnnotations).toEqual({ "service.beta.kubernetes.io/azure-load-balancer-internal": "true" });
});

test.each([
  [{ sites: { a: site("a") } }, "https has no issuer to share"],
  [{ https: HTTPS, sites: { a: { hosts: HTTPS.hosts } } }, "https has this host"],
  [
    { https: HTTPS, sites: { a: site("a", { secretName: "x" }), b: site("b", { secretName: "x" }) } },
    "sites.a has this Secret",
  ],
  [{ https: HTTPS, sites: { a: { hosts: ["*.a.test"] } } }, "set sites.a.acme.dns01"],
  [{ https: HTTPS, sites: { default: site("a") } }, "move it to https"],
  [{ https: { ...HTTPS, edges: ["nxt"] }, edges: { next: {} } }, "did you mean next?"],
  [{ https: { ...HTTPS, certificate: { secret: "a/b" } } }, "give either acme or issuerRef, or a bought certificate"],
  [{ sites: { a: site("a", { certificate: { crt: "x" } }) } }, "give either secret, or crt and key"],
  [{ https: HTTPS, sites: { a: { hosts: ["app.corp.internal"] } } }, "issues for no name under .internal"],
  [{ https: { ...HTTPS, acme: { server: "staging", email: "ops@corp.local" } } }, "refuses this domain"],
  [{ https: { ...HTTPS, hosts: [`${"a".repeat(64)}.example.test`] } }, "between dots has at most 63 characters"],
  [{ edge: NGINX, edges: { next: NGINX } }, "edge has the controller ingress-nginx already"],
  [{ edges: { inner: { internal: true } } }, "only on AKS does internal know it"],
  [{ https: HTTPS, edge: { internal: true, serviceAnnotations: { a: "b" } } }, "cannot reach an internal edge"],
  [{ https: { ...HTTPS, edges: ["default", "old"] }, edges: { old: { gateway: "a/b" } } }, "from one namespace"],
])("the settings %j are refused", (settings, fix) => {
  expect(() => parseSettings({ cluster: { context: "dev" }, ...settings })).toThrow(fix);
});

test("the preflight counts each edge's proxies and each site's solvers", async () => {
  const plan = await planOf(settingsWith());
  const atRunTime = plannedPods(plan, partsOf(plan)).filter(({ name }) => /proxy pods|solver pods/.test(name));
  expect(Object.fromEntries(atRunTime.map(({ part, count }) => [part, count]))).toEqual({
    edge: 1,
    "edges.inner": 1,
    https: 2,
    "sites.admin": 1,
    "sites.shop": 1,
  });
});

test("the preflight looks for the second edge's class", async () => {
  const { message } = await failureOf(preflightOf(settingsWith({ ingressClass: "absent" }), []));
  expect(message).toContain('edges.inner.ingressClass is "absent"');
});
