// Somebody else's Gateway, with listeners that are not the usual two.
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { cases, hasTestData } from "../upstream";
import { faultsOf } from "./commands";
import { errorOf, expectQuiet, expectRedirects, expectSite, httpsFrom, point, succeeded } from "./scenario";
import { startWithTraefik } from "./traefik";

const HOSTS = ["shop.test", "www.shop.test"];

describe.skipIf(!hasTestData)("an existing Gateway with two HTTPS listeners", () => {
  let sandbox, stack, configure, acme, address;
  const admitOnHttp = (namespaces) => {
    const patch = [{ op: "replace", path: "/spec/listeners/0/allowedRoutes/namespaces", value: namespaces }];
    return sandbox.kubectl(["patch", "gateway", "shared", "-n", "traefik", "--type=json", "-p", JSON.stringify(patch)]);
  };

  beforeAll(async () => {
    ({ sandbox, stack, configure, acme, address } = await startWithTraefik());
    await sandbox.kubectl(["apply", "-f", join(cases, "two-https-listeners.yaml")]);
    point(sandbox, HOSTS, address);
    configure(httpsFrom(acme, HOSTS), { edge: { gateway: "traefik/shared" } });
  });
  afterAll(() => sandbox?.stop());

  test("is refused in the preview while its HTTP listener excludes our namespace", async () => {
    await admitOnHttp({ from: "Selector", selector: { matchLabels: { shared: "true" } } });
    expect(errorOf(await stack.preview())).toContain(
      "Listener http of Gateway traefik/shared takes no routes from the namespace traefik",
    );
  });

  test("serves each host through the listener that covers it, once the namespace has the label", async () => {
    await sandbox.kubectl(["label", "namespace", "traefik", "shared=true"]);
    succeeded(await stack.up());
    await expectSite(HOSTS, acme.root);
    await expectRedirects(HOSTS);
    const routes = await sandbox.list("httproutes", "web");
    expect(routes.map(({ spec }) => `${spec.hostnames} ${spec.parentRefs[0].sectionName}`)).toEqual([
      "shop.test https-apex",
      "www.shop.test https",
    ]);
    expect(await faultsOf(stack)).toEqual([]);
    await expectQuiet(stack);
  });
});
