import { describe, expect, test } from "vitest";
import { refuseAddressMove } from "../../../../cluster/preflight/edge-changes";
import { namespaceNamed } from "../../../../kube/object";
import { routesOf } from "../../../../plan/site/site-plan";
import { failureOf } from "../../fixtures/failures";
import { condition, object } from "../../fixtures/objects";
import { HTTPS, planOf } from "../../fixtures/plans";
import { preflightOf } from "../../fixtures/preflight";
import { CERT_MANAGER_KINDS, GATEWAY_API_KINDS } from "../../stand-ins/served-kinds";
import { standInSession } from "../../stand-ins/session";

const GATEWAY_API = "gateway.networking.k8s.io/v1";
const CLEAR = { warnings: [] };
const TRAEFIK = [
  object(GATEWAY_API, "GatewayClass", "traefik"),
  object("networking.k8s.io/v1", "IngressClass", "traefik"),
];

function check(edge, objects = [], more = {}) {
  const session = standInSession();
  session.api.serve([...GATEWAY_API_KINDS, ...CERT_MANAGER_KINDS]).put(namespaceNamed("infra"));
  return preflightOf({ edge, https: HTTPS, ...more }, objects, { session });
}

const refusalOf = async (...args) => (await failureOf(check(...args))).message;

describe.each(["gatewayClass", "ingressClass"])("edge.%s", (setting) => {
  test("passes if the cluster has the class", async () => {
    expect(await check({ [setting]: "traefik" }, TRAEFIK)).toMatchObject(CLEAR);
  });

  test("is refused with the classes that the cluster has", async () => {
    expect(await refusalOf({ [setting]: "trafik" }, TRAEFIK)).toContain("Fix: use one of traefik.");
  });

  test("is refused where the cluster has none", async () => {
    expect(await refusalOf({ [setting]: "traefik" })).toContain("install its controller first");
  });
});

test("a class may come from an add-on of the same stack", async () => {
  expect(await check({ ingressClass: "nginx" }, [], { addons: { "ingress-nginx": true } })).toMatchObject(CLEAR);
});

describe("an existing Gateway", () => {
  const EDGE = { gateway: "infra/main" };
  const http = (name = "http") => ({ name, protocol: "HTTP" });
  const https = (secret = { name: "cluster-addons-tls" }) => ({
    name: "https",
    protocol: "HTTPS",
    tls: { certificateRefs: [secret] },
  });
  const gateway = (...listeners) => [object(GATEWAY_API, "Gateway", "infra/main", { spec: { listeners } })];

  test("passes with the listeners and the Secret that the settings name", async () => {
    expect(await check({ ...EDGE, listeners: { http: "web" } }, gateway(http("web"), https()))).toMatchObject(CLEAR);
  });

  test.each([
    ["is missing", [], "no such Gateway"],
    ["names its HTTP listener otherwise", gateway(http("web"), https()), "set edge.listeners.http to web"],
    ["has no HTTPS listener", gateway(http(), http("https")), "has no HTTPS listener named https"],
    ["uses another Secret", gateway(http(), https({ name: "theirs" })), "set https.secretName to theirs"],
    [
      "uses a Secret of that name in another namespace",
      gateway(http(), https({ name: "cluster-addons-tls", namespace: "other" })),
      "does not use the Secret cluster-addons-tls",
    ],
  ])("that %s is refused", async (_, objects, words) => {
    expect(await refusalOf(EDGE, objects)).toContain(words);
  });
});

describe("with our Envoy edge in place", () => {
  const ours = object(GATEWAY_API, "Gateway", "cluster-addons/cluster-addons", {
    metadata: { annotations: { "cluster-addons/owner": "cluster-addons/dev/edge" } },
    spec: { gatewayClassName: "cluster-addons" },
  });

  test("the same edge passes", async () => {
    expect(await check({}, [ours])).toMatchObject(CLEAR);
  });

  test.each([{ controller: "ingress-nginx" }, { gatewayClass: "traefik" }])(
    "a switch to %j is refused with the two steps",
    async (edge) => {
      expect(await refusalOf(edge, [ours, ...TRAEFIK])).toMatch(
        /cannot move to another controller.*\nFix: .*add the new edge under edges.* take two steps/,
      );
    },
  );
});

describe("with our ingress-nginx in place, and no hosts", () => {
  const NGINX = { controller: "ingress-nginx" };
  const onAks = { cluster: { aks: { name: "aks", resourceGroup: "rg" } }, placement: { pool: "any" } };
  const serviceWith = (annotations) =>
    object("v1", "Service", "ingress-nginx/ingress-nginx-controller", {
      metadata: {
        labels: { "app.kubernetes.io/component": "controller" },
        annotations: { "cluster-addons/owner": "cluster-addons/dev/ingress-nginx", ...annotations },
      },
    });

  test("a switch to Envoy is refused, unless ingress-nginx stays as an add-on", async () => {
    expect(await refusalOf({}, [serviceWith({})])).toContain("is on ingress-nginx, and cannot move");
    await expect(check({}, [serviceWith({})], { addons: { "ingress-nginx": true } })).resolves.toBeDefined();
  });

  test("a static IP cannot take the DNS label that the present address holds", async () => {
    const live = [serviceWith({ "service.beta.kubernetes.io/azure-dns-label-name": "shop" })];
    const edge = { ...NGINX, dnsLabel: "shop" };
    await expect(check(edge, live, onAks)).resolves.toBeDefined();
    expect(await refusalOf({ ...edge, publicIp: { resourceGroup: "rg" } }, live, onAks)).toContain(
      "holds the DNS label shop",
    );
  });

  describe("on a static IP", () => {
    const named = { "service.beta.kubernetes.io/azure-pip-name": "pip-edge" };
    const asked = { ...named, "cluster-addons/static-ip": "true" };

    test("publicIp cannot be removed in one run", async () => {
      expect(await refusalOf(NGINX, [serviceWith(asked)], onAks)).toMatch(
        /^The edge cannot give up the address of edge.publicIp.*\nFix: put edge.publicIp back, or take two steps/,
      );
    });

    test.each([
      ["publicIp stays", { publicIp: { name: "pip-edge", resourceGroup: "rg" } }, asked],
      ["publicIp names another", { publicIp: { name: "pip-new", resourceGroup: "rg" } }, asked],
      ["an annotation keeps the address", { serviceAnnotations: named }, asked],
      ["an adopted Service names its own", {}, named],
    ])("it passes where %s", async (_, edge, annotations) => {
      await expect(check({ ...NGINX, ...edge }, [serviceWith(annotations)], onAks)).resolves.toBeDefined();
    });

    test("a named edge is told of its own settings", async () => {
      const { client, api } = standInSession();
      api.put(namespaceNamed("ingress-nginx"), serviceWith(asked));
      const { owner, edges } = await planOf({ edges: { old: NGINX }, ...onAks });
      expect(await refuseAddressMove(client, owner, edges[0])).toEqual([
        expect.stringMatching(/put edges.old.publicIp back, .* remove edges.old and the sites on it and run/),
      ]);
    });

    test("another stack's is not this one's to give up", async () => {
      const theirs = serviceWith({ ...asked, "cluster-addons/owner": "cluster-addons/other/ingress-nginx" });
      const { client, api } = standInSession();
      api.put(namespaceNamed("ingress-nginx"), theirs);
      const {
        owner,
        edges: [edge],
      } = await planOf({ edge: NGINX, ...onAks });
      expect(await refuseAddressMove(client, owner, edge)).toEqual([]);
      expect(await refuseAddressMove(client, { ...owner, stack: "other" }, edge)).toHaveLength(1);
    });
  });
});

describe("a route on ingress-nginx", () => {
  const NGINX = { controller: "ingress-nginx" };
  const routed = (namespace, path = "/") => ({
    https: { ...HTTPS, routes: [{ host: "example.test", path, namespace, service: "site", port: 80 }] },
  });
  const deployed = async () => routesOf((await planOf({ edge: NGINX, ...routed("web") })).sites[0]);

  test("cannot move to another namespace in one run", async () => {
    expect(await refusalOf(NGINX, await deployed(), routed("shop"))).toMatch(
      /^Ingress web\/example-test-\w+ cannot move to the namespace shop in one run.\nFix: take two steps/,
    );
  });

  test("may stay, or give way to another path elsewhere", async () => {
    expect(await check(NGINX, await deployed(), routed("web"))).toMatchObject(CLEAR);
    expect(await check(NGINX, await deployed(), routed("shop", "/api"))).toMatchObject(CLEAR);
  });

  test("may not have a ~ in its path, as one on Envoy Gateway may", async () => {
    expect(await refusalOf(NGINX, [], routed("web", "/~me"))).toContain('https.routes[0].path is "/~me"');
    expect(await check({}, [], routed("web", "/~me"))).toMatchObject(CLEAR);
  });
});

describe("Envoy Gateway v1.9.0", () => {
  function onKubernetes(gitVersion, version = "v1.9.0") {
    const session = standInSession();
    const reply = { status: 200, body: JSON.stringify({ gitVersion }) };
    session.api.intercept = ({ path }) => (path === "/version" ? reply : undefined);
    return preflightOf({ addons: { "envoy-gateway": { version } } }, [], { session });
  }

  test("is refused on Kubernetes 1.31, where an older release is not", async () => {
    expect((await failureOf(onKubernetes("v1.31.14+k3s1"))).message).toContain(
      "envoy-gateway v1.9.0 needs Kubernetes 1.32 or newer, and the cluster runs 1.31.14.\nFix: upgrade",
    );
    expect(await onKubernetes("v1.31.14", "v1.6.7")).toMatchObject(CLEAR);
  });

  test.each(["v1.32.0-eks-4096722", "v1.36.1"])("passes on %s", async (gitVersion) => {
    expect(await onKubernetes(gitVersion)).toMatchObject(CLEAR);
  });
});

describe("another Certificate", () => {
  const edge = { gatewayClass: "traefik" };
  const certificate = (name, secretName, rest = {}) =>
    object("cert-manager.io/v1", "Certificate", `cluster-addons/${name}`, { spec: { secretName }, ...rest });
  const rival = certificate("theirs", "cluster-addons-tls");

  test("for our Secret is refused by name", async () => {
    expect(await refusalOf(edge, [...TRAEFIK, rival])).toContain("Certificate cluster-addons/theirs already writes");
  });

  test("is let be where it has another Secret, or ours has been issued first", async () => {
    expect(await check(edge, [...TRAEFIK, certificate("theirs", "other")])).toMatchObject(CLEAR);
    const {
      sites: [https],
    } = await planOf({ edge, https: HTTPS });
    const ours = { ...https.order.certificate, status: { conditions: [condition("Ready", "True")] } };
    expect(await check(edge, [...TRAEFIK, rival, ours])).toMatchObject(CLEAR);
  });
});
