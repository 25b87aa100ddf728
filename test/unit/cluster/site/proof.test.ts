import { describe, expect, test } from "vitest";
import { compareEdges } from "../../../../cluster/site/backends";
import { probeProof, proveHttps } from "../../../../cluster/site/proof";
import { refTo } from "../../../../kube/object";
import { selfSigned } from "../../fixtures/certificates";
import { condition, object } from "../../fixtures/objects";
import { ADDRESS, HOSTS, ROUTE, routeStatus, workingSite } from "../../fixtures/site";

const ISSUED = selfSigned(HOSTS);
const [ISSUER_ROOT, BUNDLE] = ["the issuer's root", "the trust bundle"];
const SECRET = object("v1", "Secret", "cluster-addons/tls", {
  data: { "tls.crt": btoa(ISSUED.cert), "ca.crt": btoa(ISSUER_ROOT) },
});
const GOOD = { fingerprint256: ISSUED.fingerprint256, subject: "DNS:example.test", nameMatches: true };
const UNTRUSTED = { ...GOOD, chainError: "UNABLE_TO_GET_ISSUER_CERT_LOCALLY" };
const LAST_HOST = HOSTS.at(-1);

function serving(handshake = () => GOOD, options = {}) {
  const session = workingSite(options);
  session.api.put(SECRET);
  session.network.tls.set(ADDRESS, handshake);
  const usual = { site: session.site, secret: refTo(SECRET), routes: [refTo(ROUTE)], trust: "public", redirects: true };
  return { ...session, usual, prove: (proof = {}) => probeProof(session, { ...usual, ...proof }) };
}

const verdict = (state, words) => ({ state, detail: expect.stringContaining(words) });

test("HTTPS is verified when every host serves the issued certificate with a good chain", async () => {
  expect(await serving().prove()).toMatchObject({ state: "ready", value: true });
});

test.each([
  ["a closed port", "progressing", { error: "ECONNREFUSED" }, "port 443: ECONNREFUSED"],
  [
    "a trusted certificate that is not the issued one",
    "progressing",
    { ...GOOD, fingerprint256: "AA" },
    "another certificate",
  ],
  ["a name that does not match", "failed", { ...GOOD, nameMatches: false }, "is for DNS:example.test"],
  ["a chain that does not verify", "failed", UNTRUSTED, UNTRUSTED.chainError],
  [
    "a certificate that is not valid yet",
    "progressing",
    { ...GOOD, chainError: "CERT_NOT_YET_VALID" },
    "NOT_YET_VALID",
  ],
])("%s on one host of four is %s", async (_, state, served, words) => {
  const result = await serving((host) => (host === LAST_HOST ? served : GOOD)).prove();
  expect(result).toMatchObject(verdict(state, words));
  expect(result.detail).toMatch(new RegExp(`^${LAST_HOST} at ${ADDRESS}: [^\n]*$`));
});

test("every address of a host must serve it", async () => {
  const { network, prove } = serving();
  network.dns.set(LAST_HOST, [ADDRESS, "2001:db8::10"]);
  expect(await prove()).toMatchObject(verdict("progressing", "at 2001:db8::10: port 443"));
});

test("on staging, an untrusted chain is ready but not verified", async () => {
  expect(await serving(() => UNTRUSTED).prove({ trust: "none" })).toMatchObject({ state: "ready", value: false });
});

test("on staging, the served certificate must still be the issued one", async () => {
  const { prove } = serving(() => ({ ...UNTRUSTED, fingerprint256: "AA" }));
  expect((await prove({ trust: "none" })).state).toBe("progressing");
});

test.each([
  ["the Secret's CA is trusted for the user's own issuer", ISSUER_ROOT, { trust: "issuer" }, "ready"],
  ["the Secret's CA is not trusted for a public CA", ISSUER_ROOT, { trust: "public" }, "failed"],
  ["the trust bundle is trusted", BUNDLE, { trustBundle: BUNDLE }, "ready"],
])("%s", async (_, root, proof, state) => {
  const { prove } = serving((_, roots) => (roots.includes(root) ? GOOD : UNTRUSTED));
  expect((await prove(proof)).state).toBe(state);
});

test("a wildcard is proved through a sample name", async () => {
  const asked = [];
  const { prove } = serving((host) => asked.push(host) && GOOD, { hosts: ["*.example.test"] });
  expect(await prove()).toMatchObject({ state: "ready", value: true });
  expect(asked).toEqual(["cluster-addons-probe.example.test"]);
});

test("with the probe off, it is ready but not verified, and nothing is sent", async () => {
  const { prove, network } = serving(() => UNTRUSTED, { probe: false });
  expect(await prove()).toMatchObject({ state: "ready", value: false });
  expect(network.gets).toEqual([]);
});

test("it waits for the Secret", async () => {
  const { prove, api } = serving();
  api.remove(SECRET);
  expect(await prove()).toMatchObject(verdict("absent", "Secret cluster-addons/tls"));
});

test("a Secret that holds no certificate is a verdict, so that the run can go on to mend it", async () => {
  const { prove, api } = serving();
  api.update(SECRET, { data: { "tls.crt": btoa("pasted by mistake") } });
  expect(await prove()).toMatchObject(verdict("progressing", "Secret cluster-addons/tls: its tls.crt"));
});

test.each([200, 503, { error: "timed out", cutOff: true }])(
  "edges are not compared by a request that the deadline cut off, where the other answers %j",
  async (reply) => {
    const { network, site } = workingSite();
    network.https.set(ADDRESS, () => ({ error: "timed out", cutOff: true }));
    network.https.set("192.0.2.11", () => reply);
    const edges = [ADDRESS, "192.0.2.11"].map((address) => ({ station: site, addresses: [address] }));
    const backend = { host: LAST_HOST, path: "/", namespace: "web", service: "site" };
    expect(await compareEdges(network, edges, [backend])).toMatchObject({ reasons: ["cut-off"] });
  },
);

test("it waits for a route that the Gateway has not accepted", async () => {
  const { prove, api } = serving();
  api.update(ROUTE, { status: routeStatus(condition("Accepted", "False", "NoMatchingListenerHostname")) });
  expect(await prove()).toMatchObject(verdict("progressing", "NoMatchingListenerHostname"));
});

test.each([
  ["serves the app", "progressing", { status: 200 }, true, "answers 200, not a redirect"],
  [
    "redirects to another host",
    "progressing",
    { status: 301, location: "https://other.test/" },
    true,
    "not a redirect",
  ],
  ["serves the app on an edge that need not redirect", "ready", { status: 200 }, false, "does not redirect"],
  ["is closed", "ready", { error: "ECONNREFUSED" }, true, "its redirect is unchecked"],
])("plain HTTP that %s is %s", async (_, state, reply, redirects, words) => {
  const { prove, network } = serving();
  network.http.set(ADDRESS, () => reply);
  expect(await prove({ redirects })).toMatchObject(verdict(state, words));
});

describe("a route that answers 503", () => {
  const backend = { host: LAST_HOST, path: "/shop", namespace: "web", service: "site" };

  function unavailableFor(ms, { ready = true, ...options } = {}) {
    const session = serving(undefined, options);
    const { api, clock, network, usual } = session;
    const metadata = { labels: { "kubernetes.io/service-name": "site" } };
    api.put(
      object("discovery.k8s.io/v1", "EndpointSlice", "web/site-1", {
        metadata,
        endpoints: [{ conditions: { ready } }],
      }),
    );
    network.https.set(ADDRESS, (host, path) =>
      host === LAST_HOST && path === "/shop" && clock.elapsed < ms ? 503 : 404,
    );
    return { ...session, run: () => proveHttps(session, { ...usual, backends: [backend] }) };
  }

  test("is waited for while its Service has ready endpoints", async () => {
    const { run, clock, lines } = unavailableFor(15_000);
    expect(await run()).toBe(true);
    expect(clock.slept()).toBeGreaterThanOrEqual(15_000);
    expect(clock.slept()).toBeLessThan(17_000);
    expect(lines.at(-1)).toContain("the routes: ready");
    expect(lines.at(-2)).toContain(`https://${LAST_HOST}/shop answers 503 while Service web/site has ready endpoints`);
  });

  test.each([
    [600, 30],
    [20, 10],
  ])("never fails the run: with a timeout of %i s it is named after %i s", async (timeoutSeconds, seconds) => {
    const { run, lines } = unavailableFor(Infinity, { timeoutSeconds });
    expect(await run()).toBe(true);
    expect(lines.at(-1)).toMatch(new RegExp(`going on, although https.* 503 .*after ${seconds / 10}[0-3]\\.`));
  });

  test.each([
    ["the app is not there yet", { ready: false }],
    ["the probe is off", { probe: false }],
  ])("is not waited for where %s", async (_, options) => {
    const { run, clock } = unavailableFor(Infinity, options);
    await run();
    expect(clock.sleeps).toEqual([]);
  });
});
