import { expect, test } from "vitest";
import { probeFeatures } from "../../../../cluster/site/route-features";
import { ADDRESS, HOSTS, workingSite } from "../../fixtures/site";

const REDIRECT = { redirectTo: "new.test" };

test.each([
  ["a redirect with the default port", REDIRECT, { status: 301, location: "https://new.test:443/a" }, "ready"],
  ["a redirect that loses the path", REDIRECT, { status: 301, location: "https://new.test/" }, "progressing"],
  ["no redirect", REDIRECT, { status: 200 }, "progressing"],
  ["HSTS", { hsts: true }, { status: 404, hsts: "max-age=31536000" }, "ready"],
  ["HSTS that has expired", { hsts: true }, { status: 200, hsts: "max-age=0" }, "progressing"],
  ["no HSTS", { hsts: true }, { status: 200 }, "progressing"],
  ["no HSTS from an app that is not deployed yet", { hsts: true }, { status: 500 }, "ready"],
  ["gRPC with HTTP/2", { grpc: true }, { http2: true }, "ready"],
  ["gRPC without it", { grpc: true }, { http2: false }, "progressing"],
])("%s: %j, answered with %j, is %s", async (_, features, reply, state) => {
  const { network, site } = workingSite();
  network.https.set(ADDRESS, () => reply);
  network.tls.set(ADDRESS, () => reply);
  const routes = [{ host: HOSTS[0], path: "/a", ...features }];
  expect(await probeFeatures(network, [{ station: site, addresses: [ADDRESS] }], routes)).toMatchObject({ state });
});

test.each([
  [HOSTS, HOSTS[0]],
  [["*.example.test"], "old.example.test"],
])("behind NAT, the only edge of %j is asked at the address that DNS gives", async (hosts, host) => {
  const { network, site } = workingSite({ hosts });
  const edges = [{ station: site, addresses: ["10.0.0.4"] }];
  network.https.set(ADDRESS, (name) => (name === host ? { status: 301, location: "https://new.test/a" } : 404));
  expect((await probeFeatures(network, edges, [{ host, path: "/a", ...REDIRECT }])).state).toBe("ready");
  expect((await probeFeatures(network, edges, [{ host, path: "/a", hsts: true }])).detail).toContain("no Strict");
});

test("a second edge is asked at its own address, although DNS does not lead there", async () => {
  const { network, site } = workingSite();
  network.https.set(ADDRESS, () => ({ status: 301, location: "https://new.test/a" }));
  network.https.set("192.0.2.11", () => 404);
  const edges = [ADDRESS, "192.0.2.11"].map((address) => ({ station: site, addresses: [address] }));
  const { detail } = await probeFeatures(network, edges, [{ host: HOSTS[0], path: "/a", ...REDIRECT }]);
  expect(detail).toContain("at 192.0.2.11: it answers 404");
});
