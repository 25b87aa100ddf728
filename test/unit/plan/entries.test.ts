// The settings give one edge and one site. These tests add more to the lists, and run all that reads the lists.

import { describe, expect, onTestFinished, test, vi } from "vitest";
import { plannedPods } from "../../../cluster/preflight/scheduling/planned-pods";
import { edgeSchema } from "../../../config/edge";
import { httpsSchema } from "../../../config/https";
import { isBareNamespace } from "../../../kube/marks";
import { identityOf } from "../../../kube/object";
import * as entries from "../../../plan/entries";
import { partsOf } from "../../../plan/stack";
import { failureOf } from "../fixtures/failures";
import { HTTPS, planOf, SYSTEM_POOL } from "../fixtures/plans";
import { preflightOf } from "../fixtures/preflight";
import { assignmentOf, runClusterAddons } from "../stand-ins/engine";

const NGINX = { controller: "ingress-nginx" };
const SETTINGS = { ...SYSTEM_POOL, https: HTTPS, addons: { "envoy-gateway": true, "ingress-nginx": true } };

/** Adds the edge `inner`, the site `admin` on it, and the site `shop` on the default edge. */
function addEntries(inner = {}, admin = {}) {
  const { edgeEntry, siteEntry } = entries;
  const site = (name, edge, more) => {
    const host = `${name}.example.test`;
    const routes = [{ host, namespace: "web", service: name, port: 80 }];
    return siteEntry(name, httpsSchema.parse({ hosts: [host], routes, ...more }), edge);
  };
  const spy = vi.spyOn(entries, "entriesOf").mockImplementation(({ edge, https }) => ({
    edges: [edgeEntry("default", edge ?? edgeSchema.parse({})), edgeEntry("inner", edgeSchema.parse(inner))],
    // The default site comes last, so that nothing can rely on its place.
    sites: [site("admin", "inner", admin), site("shop", "default"), siteEntry("default", https, "default")],
  }));
  onTestFinished(() => spy.mockRestore());
}

const repeated = (names) => names.filter((name, index) => names.indexOf(name) !== index);
const objectsOf = (plan) => partsOf(plan).flatMap(({ objects }) => objects);
const ofKind = (plan, kind) => objectsOf(plan).filter((object) => object.kind === kind);

describe.each([
  [{}, {}],
  [{}, NGINX],
  [NGINX, { ingressClass: "nginx" }],
])("with the edges %j and %j, and three sites", (edge, inner) => {
  test("no object and no certificate's Secret is planned twice", async () => {
    addEntries(inner);
    const plan = await planOf({ ...SETTINGS, edge });
    expect(partsOf(plan).map(({ name }) => name)).toEqual(
      expect.arrayContaining(["edge", "edges.inner", "https", "sites.admin", "sites.shop"]),
    );
    const owned = objectsOf(plan).filter((object) => !isBareNamespace(object));
    expect(repeated([...owned, ...plan.sites.map(({ secret }) => secret)].map(identityOf))).toEqual([]);
  });

  test("no two resources share a name, and each site is gated at its own edge after the one issuer", async () => {
    addEntries(inner);
    const { resources, named, before, outputs } = await runClusterAddons({ ...SETTINGS, edge });
    expect(repeated(resources.map(({ type, name }) => `${type} ${name}`))).toEqual([]);
    expect(resources.filter(({ type }) => type.endsWith(":ClusterIssuer"))).toHaveLength(1);
    const gate = "main-sites.admin-gate";
    expect(before(gate)).toEqual(expect.arrayContaining(["main-https-issuer", "main-edges.inner-address"]));
    expect(before(gate)).not.toContain("main-edge-address");
    const [admin, shop] = [gate, "main-sites.shop-gate"].map((name) => assignmentOf(named(name)).task.site);
    expect([admin.hosts, shop.hosts]).toEqual([["admin.example.test"], ["shop.example.test"]]);
    expect(admin.marker).not.toBe(shop.marker);
    expect(outputs.endpoint.url).toBe("https://example.test");
  });
});

test("sites with no issuer of their own share the default one, which solves each host through its edge", async () => {
  addEntries(NGINX);
  const plan = await planOf(SETTINGS);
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

test("a site's own issuer has its own name and account, even at the same server", async () => {
  addEntries({}, { acme: HTTPS.acme });
  const issuers = ofKind(await planOf(SETTINGS), "ClusterIssuer");
  expect(issuers.map(({ spec }) => spec.acme.privateKeySecretRef.name)).toEqual([
    "cluster-addons-admin-letsencrypt-production-account",
    "cluster-addons-letsencrypt-production-account",
  ]);
});

test("the preflight counts each edge's proxies and each site's solvers", async () => {
  addEntries();
  const plan = await planOf(SETTINGS);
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
  addEntries({ ingressClass: "absent" });
  expect((await failureOf(preflightOf(SETTINGS, []))).message).toContain('edges.inner.ingressClass is "absent"');
});
