import { expect, test } from "vitest";
import { argsOf } from "../../../../transforms/containers";
import { HTTPS, renderedFrom, SYSTEM_POOL } from "../../fixtures/plans";
import { runClusterAddons } from "../../stand-ins/engine";

const hosts = (count) => Array.from({ length: count }, (_, at) => `h${at}.shop.test`);

async function workersWith(count, edit = (args) => args) {
  const settings = { https: HTTPS, sites: { many: { hosts: hosts(count) } } };
  const argsIn = async (more) =>
    argsOf((await renderedFrom({ ...settings, ...more })).find("Deployment", "cert-manager"), "main");
  const containers = [{ name: "main", args: edit(await argsIn({ sites: {} })) }];
  const patch = { spec: { template: { spec: { containers } } } };
  const addons = { "cert-manager": { patches: [{ target: { kind: "Deployment", name: "cert-manager" }, patch }] } };
  return (await argsIn({ addons })).filter((arg) => arg.startsWith("--concurrent-workers"));
}

test("cert-manager gets more workers for many challenges, unless the user has chosen a number", async () => {
  expect(await workersWith(20)).toEqual([]);
  expect(await workersWith(21)).toEqual(["--concurrent-workers=60"]);
  expect(await workersWith(21, (args) => [...args, "--concurrent-workers=9"])).toEqual(["--concurrent-workers=9"]);
});

test("sites whose routes share a namespace make it once, and each route waits for it", async () => {
  const site = (host) => ({ hosts: [host], routes: [{ host, namespace: "web", service: "site", port: 80 }] });
  const sites = { a: site("a.shop.test"), b: site("b.shop.test") };
  const { resources } = await runClusterAddons({ ...SYSTEM_POOL, https: HTTPS, sites }, { preview: true });
  const namespaces = resources.map(({ name }) => name).filter((name) => name.endsWith("/Namespace/web"));
  expect(namespaces).toHaveLength(1);
  const routes = resources.filter(({ name }) => name.includes("/HTTPRoute/web/"));
  expect(routes.map(({ dependsOn }) => dependsOn.includes(namespaces[0]))).toEqual([true, true]);
});
