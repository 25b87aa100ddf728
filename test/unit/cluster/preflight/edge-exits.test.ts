import { expect, test } from "vitest";
import { listTraffic } from "../../../../cluster/preflight/edge-users";
import { partsOf } from "../../../../plan/stack";
import { failureOf } from "../../fixtures/failures";
import { withListenerSets } from "../../fixtures/listener-sets";
import { HTTPS, planOf } from "../../fixtures/plans";
import { preflightOf } from "../../fixtures/preflight";
import { FakeNetwork } from "../../stand-ins/network";
import { CERT_MANAGER_KINDS, GATEWAY_API_KINDS, kinds } from "../../stand-ins/served-kinds";
import { standInSession } from "../../stand-ins/session";

const [OLD, NEW, PROXY] = ["192.0.2.1", "192.0.2.2", "198.51.100.1"];
const MARKER = `cluster-addons-${"a".repeat(20)}`;
const NGINX = { controller: "ingress-nginx" };
const on = (...edges) => ({ edges: { next: {} }, https: { ...HTTPS, edges } });
const BOTH = { edge: NGINX, ...on("default", "next") };
const ingress = (name, host) => ({
  apiVersion: "networking.k8s.io/v1",
  kind: "Ingress",
  metadata: { name, namespace: "team" },
  spec: { ingressClassName: "nginx", rules: [{ host }] },
});
const route = (gateway, host) => ({
  apiVersion: "gateway.networking.k8s.io/v1",
  kind: "HTTPRoute",
  metadata: { name: "app", namespace: "team" },
  spec: { parentRefs: [{ name: gateway, namespace: "cluster-addons" }], hostnames: [host] },
});

/** Runs the preflight of `to` on a cluster that `from` is deployed in, and whose hosts have the DNS record `address`. */
async function change(from, to, address, others = [], network = new FakeNetwork()) {
  const session = standInSession({ timeoutSeconds: 30, network });
  const listenerSets = { ...GATEWAY_API_KINDS[0], kind: "ListenerSet", plural: "listenersets" };
  session.api.serve([...GATEWAY_API_KINDS, listenerSets, ...CERT_MANAGER_KINDS]);
  const plan = await planOf(from);
  const deployed = [
    ...partsOf(plan).flatMap(({ objects }) => objects),
    ...plan.edges.flatMap((edge) => edge.hostObjects(MARKER)),
  ];
  const status = { loadBalancer: { ingress: [{ ip: OLD }] } };
  const live = deployed
    .filter(({ kind }) => kind !== "CustomResourceDefinition")
    .map((one) => (one.kind === "Ingress" ? { ...one, status } : one));
  for (const host of HTTPS.hosts)
    session.network.dns.set(host, Array.isArray(address) || address.error ? address : [address]);
  session.network.http.set(PROXY, () => ({ body: MARKER }));
  return preflightOf(to, [...live, ...others], { session });
}

const refusalOf = async (...args) => (await failureOf(change(...args))).message;

test.each([
  [OLD, `example.test, whose DNS record ${OLD} leads there`],
  [[NEW, OLD], `example.test, whose DNS record ${OLD} leads there`],
  [PROXY, `example.test, whose DNS record ${PROXY} leads there`],
  [{ error: "ESERVFAIL" }, "example.test, which could not be looked up"],
])("an edge stays while DNS answers %j", async (address, line) => {
  expect(await refusalOf(BOTH, on("next"), address)).toContain(line);
  expect(await refusalOf(BOTH, { edge: NGINX, ...on("next") }, address)).toContain(
    "would take hosts off the edge default",
  );
});

test("it goes once DNS has left it", async () => {
  expect((await change(BOTH, on("next"), NEW)).warnings.join()).not.toContain("edge");
});

test("it stays for anybody's Ingress, also with no site on it, until abandonEdges names it", async () => {
  const others = [ingress("blog", "blog.team.test")];
  expect(await refusalOf(BOTH, on("next"), NEW, others)).toMatch(
    /Ingress team\/blog\n.*set abandonEdges to \[default\]/,
  );
  expect(await refusalOf({ edge: NGINX, ...on("next") }, on("next"), NEW, others)).toContain(
    "set abandonEdges to [ingress-nginx]",
  );
  const { warnings } = await change(BOTH, { ...on("next"), abandonEdges: ["default", "gone"] }, OLD, others);
  expect(warnings.join()).toContain("Ingress team/blog\nIt goes on");
  expect(warnings.join()).toContain("abandonEdges has gone");
});

test("a Gateway stays for anybody's route", async () => {
  const others = [route("cluster-addons-next", "blog.team.test")];
  expect(await refusalOf(BOTH, { edge: NGINX, https: HTTPS }, OLD, others)).toContain(
    "away the edge next, which these still need:\n  HTTPRoute team/app",
  );
});

test("during a move, a team's Ingress for one of our hosts is named until it has a route on the new edge", async () => {
  const others = [ingress("api", "example.test")];
  expect((await change(BOTH, BOTH, OLD, others)).warnings.join()).toContain("before DNS moves:\n  Ingress team/api");
  const converted = [...others, route("cluster-addons-next", "example.test")];
  expect((await change(BOTH, BOTH, OLD, converted)).warnings.join()).not.toContain("before DNS moves");
});

test("a renamed site is refused, since the old one would keep its hosts until the end", async () => {
  const named = (name) => ({ edge: NGINX, sites: { [name]: HTTPS } });
  expect(await refusalOf(named("a"), named("b"), OLD)).toContain(
    "sites.b cannot take example.test, www.example.test from a site",
  );
});

test("an edge stays while the zone leads there, although this machine's resolver has moved on", async () => {
  const network = new FakeNetwork();
  network.resolveInZone = async () => ({ records: [OLD] });
  expect(await refusalOf(BOTH, on("next"), NEW, [], network)).toContain(`whose DNS record ${OLD} leads there`);
});

test("a host moves from https to a site only once apps' routes name its new listener", async () => {
  const [addons, [apex, www]] = [withListenerSets(), HTTPS.hosts];
  const from = { addons, https: HTTPS };
  const to = { addons, https: { ...HTTPS, hosts: [apex] }, sites: { www: { hosts: [www] } } };
  const app = route("cluster-addons", www);
  const [, name] = /HTTPRoute team\/app, for www.example.test: add ListenerSet cluster-addons\/(\S+)/.exec(
    await refusalOf(from, to, OLD, [app]),
  );
  const set = { kind: "ListenerSet", namespace: "cluster-addons", name };
  const withParents = (...parentRefs) => ({ ...app, spec: { ...app.spec, parentRefs } });
  await change(from, to, OLD, [withParents(...app.spec.parentRefs, set)]);
  await change(from, to, OLD, [route("cluster-addons", apex)]);
  expect(await refusalOf(to, from, OLD, [withParents(set)])).toContain("add Gateway cluster-addons/cluster-addons");
});

test("a route becomes a redirect in its own namespace, since it would come before one in another", async () => {
  const [apex, host] = HTTPS.hosts;
  const stackWith = (more) => ({ https: { ...HTTPS, routes: [{ host, ...more }] } });
  const from = stackWith({ namespace: "web", service: "site", port: 80 });
  expect(await refusalOf(from, stackWith({ redirectTo: apex }), OLD)).toContain("namespace: web beside redirectTo");
  await change(from, stackWith({ redirectTo: apex, namespace: "web" }), OLD);
});

test("a run that deletes the teams' issuer names their Certificates", async () => {
  const stackWith = (server) => ({
    addons: withListenerSets(),
    edge: { teams: { team: ["*.team.test"] } },
    https: { ...HTTPS, acme: { server } },
  });
  const certificate = {
    apiVersion: "cert-manager.io/v1",
    kind: "Certificate",
    metadata: { name: "shop", namespace: "team", labels: { "cluster-addons/edge": "default" } },
    spec: { issuerRef: { kind: "ClusterIssuer", name: "cluster-addons-letsencrypt-staging" } },
  };
  const warningsOf = async (server) =>
    (await change(stackWith("staging"), stackWith(server), OLD, [certificate])).warnings.join();
  expect(await warningsOf("production")).toMatch(/deletes the issuer of these.*Certificate team\/shop/s);
  expect(await warningsOf("staging")).not.toContain("deletes the issuer");
});

test("a site's wildcard may not cover a host of https on the same Gateway", async () => {
  const sites = (edges) => ({ any: { hosts: ["*.example.test"], issuerRef: { name: "dns" }, edges } });
  await expect(planOf({ https: HTTPS, sites: sites(["default"]) })).rejects.toThrow("move www.example.test from https");
  await planOf({ https: HTTPS, edges: { next: {} }, sites: sites(["next"]) });
});

test("ingress-nginx may go from beside a default edge that is on Envoy Gateway already", async () => {
  const from = { edges: { legacy: NGINX }, https: HTTPS };
  await expect(change(from, { https: HTTPS }, NEW)).resolves.toHaveProperty("clusterId");
});

test("a named edge that changes its controller is not told to remove the default one", async () => {
  const message = await refusalOf(on("next"), { ...on("next"), edges: { next: NGINX } }, OLD);
  expect(message).toContain("take two steps: remove edges.next and the sites on it and run");
});

test.each([
  ["*.apps.test", "blog.apps.test"],
  ["blog.apps.test", "*.apps.test"],
])("%s moves to a site only once a route for %s names its new listener", async (host, routed) => {
  const https = { hosts: ["example.test"], issuerRef: { name: "dns" } };
  const addons = withListenerSets();
  const from = { addons, https: { ...https, hosts: [...https.hosts, host] } };
  const to = { addons, https, sites: { apps: { hosts: [host] } } };
  expect(await refusalOf(from, to, OLD, [route("cluster-addons", routed)])).toContain(`team/app, for ${host}: add`);
});

test("a route counts whose kind the Gateway API's preferred version lacks", async () => {
  const { api, client } = standInSession();
  const apiVersion = "gateway.networking.k8s.io/v1alpha2";
  api.serve([...GATEWAY_API_KINDS, ...kinds(apiVersion, ["TCPRoute"])]);
  api.put({ ...route("cluster-addons", "db.test"), apiVersion, kind: "TCPRoute" });
  expect(await listTraffic(client)).toMatchObject([{ kind: "TCPRoute" }]);
});

test("a host's move to another listener of the same Gateway strands the routes that name the old one", async () => {
  const edge = { gatewayClass: "other" };
  const from = { edge, https: { ...HTTPS, hosts: ["www.example.test", "shop.example.test"] } };
  const to = { edge, https: HTTPS, sites: { shop: { hosts: ["shop.example.test"] } } };
  const gatewayClass = {
    apiVersion: "gateway.networking.k8s.io/v1",
    kind: "GatewayClass",
    metadata: { name: "other" },
  };
  const on = (...sections) => {
    const whole = route("cluster-addons", "shop.example.test");
    const parentRefs = sections.map((sectionName) => ({ ...whole.spec.parentRefs[0], sectionName }));
    return [gatewayClass, { ...whole, spec: { ...whole.spec, parentRefs } }];
  };
  const [, section] = /HTTPRoute team\/app, for shop.example.test: add Gateway \S+, with sectionName (\S+),/.exec(
    await refusalOf(from, to, OLD, on("https")),
  );
  expect(await refusalOf(to, from, OLD, on(section))).toContain("with sectionName https,");
  for (const sections of [["https", section], [undefined], ["http"]])
    await expect(change(from, to, OLD, on(...sections))).resolves.toBeDefined();
});
