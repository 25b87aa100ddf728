import { describe, expect, test } from "vitest";
import { CANARY_PATH } from "../../../../edges/canary";
import { partsOf } from "../../../../plan/stack";
import { HTTPS, planOf, SYSTEM_POOL } from "../../fixtures/plans";

const NGINX = { controller: "ingress-nginx" };
const ON_SYSTEM_POOL = {
  tolerations: [{ key: "CriticalAddonsOnly", operator: "Exists" }],
  nodeSelector: { "kubernetes.azure.com/mode": "system" },
};
const ROUTE = { host: "example.test", namespace: "web", service: "site", port: 80 };

/** Returns a function from a kind to the stack's objects of that kind. */
async function planned(settings = {}) {
  const objects = partsOf(await planOf({ ...SYSTEM_POOL, https: HTTPS, ...settings })).flatMap((part) => part.objects);
  return (kind) => objects.filter((object) => object.kind === kind);
}

const withAcme = (acme) => ({ https: { ...HTTPS, acme: { ...HTTPS.acme, ...acme } } });

describe("pods that are made at run time are placed:", () => {
  test.each([
    ["Envoy Gateway", {}, "gatewayHTTPRoute"],
    ["an existing Gateway class", { gatewayClass: "traefik" }, "gatewayHTTPRoute"],
    ["ingress-nginx", NGINX, "ingress"],
    ["an existing Ingress class", { ingressClass: "traefik" }, "ingress"],
  ])("the solver's, on %s", async (_, edge, solver) => {
    const [issuer] = (await planned({ edge }))("ClusterIssuer");
    expect(issuer.spec.acme.solvers).toMatchObject([
      { http01: { [solver]: { podTemplate: { spec: ON_SYSTEM_POOL } } } },
    ]);
  });

  test("Envoy's proxies", async () => {
    const all = await planned();
    const [proxy] = all("EnvoyProxy");
    expect(proxy.spec.provider.kubernetes.envoyDeployment.pod).toMatchObject(ON_SYSTEM_POOL);
    expect(all("GatewayClass")[0].spec.parametersRef).toMatchObject({
      name: proxy.metadata.name,
      namespace: proxy.metadata.namespace,
    });
  });

  test("each as its own add-on is, where that differs from the stack", async () => {
    const addons = {
      "cert-manager": { placement: { pool: "certs" } },
      "envoy-gateway": { placement: { pool: "edge" } },
    };
    const all = await planned({ addons });
    expect(JSON.stringify(all("ClusterIssuer"))).toContain('"kubernetes.azure.com/agentpool":"certs"');
    expect(JSON.stringify(all("EnvoyProxy"))).toContain('"kubernetes.azure.com/agentpool":"edge"');
  });
});

test("an Ingress edge's canary is placed, and runs the solver's own image", async () => {
  const canary = (await planned({ edge: NGINX }))("Deployment").at(-1).spec.template.spec;
  expect(canary).toMatchObject(ON_SYSTEM_POOL);
  expect(canary.containers.map(({ image }) => image)).toEqual(HTTPS.hosts.map(() => "registry.example.test/solver:1"));
});

describe("the issuer", () => {
  test("has a name and an account that follow the server, and the Certificate follows it", async () => {
    const servers = ["production", "staging", "https://a.example.test/dir", "https://b.example.test/dir"];
    const plans = await Promise.all(servers.map((server) => planned(withAcme({ server }))));
    const issuers = plans.flatMap((all) => all("ClusterIssuer"));
    const names = issuers.map(({ metadata }) => metadata.name);
    expect(new Set(names).size).toBe(4);
    expect(new Set(issuers.map(({ spec }) => spec.acme.privateKeySecretRef.name)).size).toBe(4);
    expect(plans.map((all) => all("Certificate")[0].spec.issuerRef.name)).toEqual(names);
  });

  test("keeps its name when production is written as its URL, or the contact changes", async () => {
    const nameOf = async (acme) => (await planned(withAcme(acme)))("ClusterIssuer")[0].metadata.name;
    const other = { server: "https://acme-v02.api.letsencrypt.org/directory", email: "ops@corp.test" };
    expect(await nameOf(other)).toBe(await nameOf({}));
  });

  test("for DNS-01 has the user's block as its only solver, and its credentials beside cert-manager", async () => {
    const dns01 = { cloudflare: { apiTokenSecretRef: { name: "cloudflare", key: "token" } } };
    const all = await planned(withAcme({ dns01, secrets: { cloudflare: { token: "abc" } } }));
    expect(all("ClusterIssuer")[0].spec.acme.solvers).toEqual([{ dns01 }]);
    expect(all("Secret")).toMatchObject([{ metadata: { namespace: "cert-manager" }, data: { token: btoa("abc") } }]);
  });

  test("is not made where the user brings one", async () => {
    const all = await planned({ https: { hosts: HTTPS.hosts, issuerRef: { name: "corp-ca" } } });
    expect(all("ClusterIssuer")).toEqual([]);
    expect(all("Certificate")[0].spec.issuerRef).toEqual({
      name: "corp-ca",
      kind: "ClusterIssuer",
      group: "cert-manager.io",
    });
  });
});

test("reordering the hosts does not change the Certificate", async () => {
  const reversed = await planned({ https: { ...HTTPS, hosts: HTTPS.hosts.toReversed() } });
  expect(reversed("Certificate")).toEqual((await planned())("Certificate"));
});

describe("a Gateway edge", () => {
  test("serves the canary on an exact path and redirects the rest by prefix, which the solver's route beats", async () => {
    const [{ spec }] = (await planned())("HTTPRoute");
    expect(spec).toMatchObject({ hostnames: HTTPS.hosts, parentRefs: [{ sectionName: "http" }] });
    expect(spec.rules).toMatchObject([
      { matches: [{ path: { type: "Exact", value: CANARY_PATH } }] },
      { matches: [{ path: { type: "PathPrefix", value: "/" } }], filters: [{ requestRedirect: { scheme: "https" } }] },
    ]);
  });

  test("spreads its hosts over routes of at most 16, Gateway API's limit", async () => {
    const hosts = Array.from({ length: 17 }, (_, index) => `h${index}.example.test`);
    const routes = (await planned({ https: { ...HTTPS, hosts } }))("HTTPRoute");
    expect(routes.map(({ spec }) => spec.hostnames)).toEqual([hosts.slice(0, 16), hosts.slice(16)]);
  });

  test("attaches an app's route to the HTTPS listener alone, beside its Service", async () => {
    expect((await planned({ https: { ...HTTPS, routes: [ROUTE] } }))("HTTPRoute").at(-1)).toMatchObject({
      metadata: { namespace: "web" },
      spec: { parentRefs: [{ sectionName: "https" }], rules: [{ backendRefs: [{ name: "site", port: 80 }] }] },
    });
  });

  test("always admits the solver's namespace, however routes are limited", async () => {
    const [gateway] = (await planned({ edge: { allowedRouteNamespaces: ["web"] } }))("Gateway");
    expect(gateway.spec.listeners[0].allowedRoutes.namespaces.selector.matchExpressions[0].values).toEqual([
      "cluster-addons",
      "web",
    ]);
  });

  test("that exists already is not made, and gets the Certificate in its own namespace", async () => {
    const all = await planned({ edge: { gateway: "infra/main" } });
    expect(all("Gateway")).toEqual([]);
    expect(all("Certificate")[0].metadata.namespace).toBe("infra");
  });
});

test.each([
  [{}, "EnvoyProxy"],
  [NGINX, "Service"],
  [{ gatewayClass: "traefik" }, "Gateway"],
])("the service annotations of the edge %j go on one %s", async (edge, kind) => {
  const all = await planned({ edge: { ...edge, serviceAnnotations: { "lb.example.test/internal": "true" } } });
  expect(all(kind).filter((object) => JSON.stringify(object).includes("lb.example.test/internal"))).toHaveLength(1);
});

test.each([false, "ipv4"])("edge.probe: %s gets a warning", async (probe) => {
  expect((await planOf({ edge: { probe } })).warnings).toEqual([expect.stringContaining(`edge.probe is ${probe}`)]);
});
