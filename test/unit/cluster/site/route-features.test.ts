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
