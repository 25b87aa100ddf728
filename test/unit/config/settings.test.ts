import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseSettings } from "../../../config/settings";
import { settingsIn } from "../../../config/stack-config";
import { Failure } from "../../../errors/failure";
import { mergeAt } from "../../../kube/fields";
import { selfSigned } from "../fixtures/certificates";
import { failureOf } from "../fixtures/failures";
import { HTTPS } from "../fixtures/plans";

const parse = (settings) => parseSettings({ cluster: { context: "dev" }, ...settings });
const refusalOf = async (settings) => (await failureOf(() => parse(settings))).message;
const https = (more) => ({ https: { ...HTTPS, ...more } });
const acme = (more) => https({ acme: { server: "production", ...more } });
const ROUTE = { host: "example.test", namespace: "web", service: "site", port: 80 };
const SHA256 = "0".repeat(64);

test("only the cluster is required, and the defaults are safe", () => {
  expect(parse({})).toMatchObject({
    placement: { tolerations: [], nodeSelector: {} },
    addons: {},
    preflight: true,
    timeoutSeconds: 600,
  });
});

test("the cluster is never guessed", async () => {
  expect((await failureOf(() => parseSettings({}))).message).toContain("cluster is missing");
});

test("every bad setting is reported at once, with its path, its value and the fix", async () => {
  const { message, exitCode } = await failureOf(() =>
    parse({
      timeoutSeconds: "10m",
      placement: { tolerations: ["a=b:NoSchedule", "a=b"] },
      addons: { "cert-manger": true },
      ...https({ hosts: ["*.example.test"] }),
    }),
  );
  expect(exitCode).toBe(2);
  expect(message).toMatch(/^4 settings are wrong. Nothing was changed./);
  expect(message).toContain('timeoutSeconds is "10m"\n    Fix: give a whole number of seconds');
  expect(message).toContain('placement.tolerations[1] is "a=b"\n    Fix: write it as "key=value:Effect"');
  expect(message).toContain("addons.cert-manger is true\n    Fix: did you mean cert-manager?");
  expect(message).toContain('https.hosts[0] is "*.example.test"\n    Fix: set https.acme.dns01');
});

test.each(
  [
    [{ placment: {} }, "placment", "did you mean placement?"],
    [{ addons: { "cert-manager": { verison: "v1" } } }, "addons.cert-manager.verison", "did you mean version?"],
    [{ placement: { nodeSelector: { gpu: true } } }, "placement.nodeSelector.gpu", "put quotes around"],
    [{ placement: { tolerations: [{ value: "a" }] } }, "placement.tolerations[0]", "give a key"],
    [{ kubeconfig: "~/.kube/config" }, "kubeconfig", "contents, not its path"],
    [{ addons: { "metrics-server": true } }, "addons.metrics-server", "give its manifest"],
    [{ addons: { app: { manifest: "https://example.test/a.yaml" } } }, "addons.app.sha256", "every download is pinned"],
    [{ addons: { "cert-manager": { version: "v9.9.9" } } }, "addons.cert-manager.version", "that release's sha256"],
    [{ addons: { "cert-manager": { namespace: "certs" } } }, "addons.cert-manager.namespace", "fixes the namespace"],
    [{ addons: { edge: { manifest: "a.yaml" } } }, "addons.edge", "rename it"],
    [{ addons: { app: { manifest: "a.yaml", dependsOn: ["db"] } } }, "addons.app.dependsOn[0]", "list it under addons"],
    [{ addons: { app: { manifest: "a.yaml", dependsOn: ["app"] } } }, "addons.app.dependsOn[0]", "wait for itself"],
    [{ addons: { "cert-manager": false }, ...https() }, "addons.cert-manager", "need it"],
    [{ edge: { controller: "envoy-gateway", gatewayClass: "eg" } }, "edge", "keep only one"],
    [{ edge: { ports: { http: 8000 } } }, "edge.ports", "it applies to gatewayClass"],
    [{ edge: { ingressClass: "traefik" } }, "https", "add https.hosts"],
    [https({ hosts: [] }), "https.hosts", "from 1 to 100"],
    [https({ acme: {} }), "https.acme.server", "use production, staging"],
    [https({ issuerRef: { name: "corp-ca" } }), "https", "either acme or issuerRef"],
    [acme({ server: "http://ca.example.test" }), "https.acme.server", "https URL"],
    [acme({ challenge: "dns-01" }), "https.acme.dns01", "solver block"],
    [https({ routes: [{ ...ROUTE, host: "other.test" }] }), "https.routes[0].host", "add it to https.hosts"],
    [https({ routes: [ROUTE, { ...ROUTE, path: "/" }] }), "https.routes[1]", "already serves"],
    [https({ routes: [{ ...ROUTE, path: "/.well-known/acme-challenge" }] }), "https.routes[0].path", "outside"],
    [
      { edge: { allowedRouteNamespaces: ["api"] }, ...https({ routes: [ROUTE] }) },
      "https.routes[0].namespace",
      "add it to",
    ],
  ].map(([settings, path, fix]) => [path, fix, settings]),
)("a bad %s gets the fix: %s", async (path, fix, settings) => {
  const [count, problem, remedy] = (await refusalOf(settings)).split("\n");
  expect(count).toContain("1 setting is wrong");
  expect(problem).toContain(`  ${path} is `);
  expect(remedy).toContain(fix);
});

test("any JSON in any setting is accepted or refused, never a crash", () => {
  const paths = [
    "cluster",
    "placement.tolerations",
    "addons",
    "addons.app",
    "addons.app.dependsOn",
    "edge",
    "edge.gateway",
    "https",
    "https.hosts",
    "https.acme",
    "https.routes",
  ];
  const property = fc.property(fc.constantFrom(...paths), fc.jsonValue({ maxDepth: 2 }), (path, value) => {
    const keys = path.split(".");
    try {
      parse(mergeAt(https(), keys.slice(0, -1), { [keys.at(-1)]: value }));
    } catch (error) {
      expect(error).toBeInstanceOf(Failure);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 150 });
});

describe("a secret is never shown", () => {
  const manifest = (url) => ({ addons: { app: { manifest: url, sha256: SHA256 } } });

  test.each([
    ["in the kubeconfig", { kubeconfig: "token: s3cret" }],
    ["under a misspelt key", { kubeconfg: "token: s3cret" }],
    ["among the issuer's secrets", acme({ secrets: { cloudflare: "s3cret" } })],
    ["in the account binding", acme({ externalAccountBinding: "s3cret" })],
    ["as a private key in a bundle", https({ trustBundle: "-----BEGIN PRIVATE KEY-----s3cret" })],
    ["inside a map that is wrong as a whole", https({ acme: [{ secrets: { cloudflare: { token: "s3cret" } } }] })],
    ["as a URL's password", manifest("https://ci:s3cret@example.test/a.yaml")],
    ["as a URL's signature", manifest("ftp://example.test/a.yaml?sig=s3cret")],
  ])("%s", async (_, settings) => {
    expect(await refusalOf(settings)).not.toContain("s3cret");
  });

  test.each(["@", "/"])("as a URL's password that holds %s", async (sign) => {
    expect(await refusalOf(manifest(`https://ci:p${sign}s3cret@example.test/a.yaml`))).not.toContain("s3cret");
  });
});

test.each([
  [{ pool: "system" }, [{ key: "CriticalAddonsOnly", operator: "Exists" }], { "kubernetes.azure.com/mode": "system" }],
  [{ pool: "tools", nodeSelector: { zone: "a" } }, [], { "kubernetes.azure.com/agentpool": "tools", zone: "a" }],
  [
    { tolerations: ["workload=blast:NoSchedule"] },
    [{ key: "workload", operator: "Equal", value: "blast", effect: "NoSchedule" }],
    {},
  ],
  [{ tolerations: ["gpu:NoExecute"] }, [{ key: "gpu", operator: "Exists", effect: "NoExecute" }], {}],
])("the placement %j is spelt out", (placement, tolerations, nodeSelector) => {
  expect(parse({ placement }).placement).toEqual({ tolerations, nodeSelector });
});

test.each([
  ["PEM", (pem) => pem],
  ["PEM that YAML has folded", (pem) => pem.replaceAll("\n", " ")],
  ["PEM in base64", btoa],
])("a trust bundle may be %s", (_, written) => {
  const { cert } = selfSigned(["ca.example.test"]);
  expect(parse(https({ trustBundle: written(cert) })).https.trustBundle).toBe(cert);
});

test("a stack's config gives our keys alone, decoded from the text that Pulumi hands over", () => {
  const config = {
    "cluster-addons:cluster": '{"context":"dev"}',
    "cluster-addons:preflight": "false",
    "cluster-addons:kubeconfig": '{"clusters":[]}',
    "cluster-addons:edge": "",
    "azure-native:location": "westeurope",
  };
  expect(settingsIn(config)).toEqual({ cluster: { context: "dev" }, preflight: false, kubeconfig: '{"clusters":[]}' });
});

describe("a setting in another namespace", () => {
  test.each(["cluster-addon", "clusteraddons", "cluster_addons", "my-platform"])(
    "such as %s is refused",
    async (namespace) => {
      const { message } = await failureOf(() => settingsIn({ [`${namespace}:https`]: "{}" }, "my-platform"));
      expect(message).toBe(
        `${namespace}:https would be ignored. Nothing was changed.\nFix: write cluster-addons:https.`,
      );
    },
  );

  test("is left alone where it is a provider's, or the project's own", () => {
    const config = { "kubernetes:cluster": "a", "my-platform:region": "b", "cluster-addons:preflight": "true" };
    expect(settingsIn(config, "my-platform")).toEqual({ preflight: true });
    expect(settingsIn(config, "cluster-addons")).toEqual({ preflight: true });
  });
});

describe("a natural mistake is the one problem:", () => {
  const aks = { cluster: { aks: { name: "aks", resourceGroup: "rg" } } };
  test.each([
    ["hosts as text", https({ hosts: "example.test, a.test", routes: [ROUTE] }), "written as [a, b]"],
    [
      "Let's Encrypt's host for its directory",
      acme({ server: "https://acme-v02.api.letsencrypt.org" }),
      "use production",
    ],
    ["Traefik as a controller", { edge: { controller: "traefik" } }, "set gatewayClass or ingressClass"],
    [
      "an address for an IP's name",
      { ...aks, edge: { publicIp: { name: "20.50.1.2", resourceGroup: "rg" } } },
      "not its address",
    ],
    [
      "a registry's role on storage",
      { ...aks, grants: [{ to: "kubelet", storageAccount: "stdata", storageResourceGroup: "rg", role: "AcrPull" }] },
      "nothing on a storage account",
    ],
    [
      "a storage role on a registry",
      {
        ...aks,
        grants: [{ to: "kubelet", registry: "acrprod", registryResourceGroup: "rg", role: "Storage Blob Data Reader" }],
      },
      "nothing on a registry",
    ],
    [
      "a JSON Patch",
      { addons: { hnc: { patches: [{ target: { kind: "Deployment" }, patch: [{ op: "add" }] }] } } },
      "JSON Patch",
    ],
  ])("%s", async (_, settings, words) => {
    const message = await refusalOf(settings);
    expect(message).toContain("1 setting is wrong");
    expect(message).toContain(words);
  });
});

describe("the edges of a setting", () => {
  const tolerating = (toleration) => ({ placement: { tolerations: [toleration] } });
  const hosts = (count) => https({ hosts: Array.from({ length: count }, (_, index) => `h${index}.example.test`) });
  const inZone = (more) => ({
    cluster: { aks: { name: "aks", resourceGroup: "rg" } },
    ...https({ azureDns: { zone: "example.test", resourceGroup: "rg" }, ...more }),
  });

  test.each([
    ["placement.tolerations[0]", tolerating({ value: "a" })],
    ["placement.tolerations[0]", tolerating({ key: "a", operator: "Exists", value: "b" })],
    ["placement.tolerations[0]", tolerating({ key: "a", effect: "NoSchedule", tolerationSeconds: 5 })],
    ["placement.tolerations[0]", tolerating("a b=c:NoSchedule")],
    ["timeoutSeconds", { timeoutSeconds: 1.5 }],
    ["https.hosts", hosts(101)],
    ["https.acme.challenge", acme({ challenge: "http-01", dns01: {} })],
    ["https.trustBundle", https({ trustBundle: `${selfSigned(["a"]).cert}-----BEGIN PRIVATE KEY-----` })],
    ["https.azureDns.zone", inZone({ hosts: ["other.test"] })],
    ["addons.hnc.gatewayApi", { addons: { hnc: { gatewayApi: true } } }],
    ["addons.app.manifest", { addons: { app: { manifest: " " } } }],
  ])("%s is refused (%#)", async (path, settings) => {
    expect((await refusalOf(settings)).split("\n").slice(0, 2)).toEqual([
      expect.stringMatching(/^1 setting/),
      expect.stringContaining(`  ${path} is`),
    ]);
  });

  test.each([
    tolerating({ operator: "Exists" }),
    tolerating({ key: "a", operator: "Equal", value: "b", effect: "NoExecute", tolerationSeconds: 5 }),
    hosts(100),
    { addons: { hnc: { namespace: "hnc-system" } } },
  ])("is taken (%#)", (settings) => {
    expect(() => parse(settings)).not.toThrow();
  });

  test("what is pasted is tidied", () => {
    const {
      addons,
      imageRegistry,
      https: parsed,
    } = parse({
      addons: { app: { manifest: "a.yaml", sha256: "A".repeat(64) } },
      imageRegistry: "acr.example.test/",
      ...https({ routes: [{ ...ROUTE, path: "/api/" }] }),
    });
    expect([addons.app.sha256, imageRegistry, parsed.routes[0].path]).toEqual([
      "a".repeat(64),
      "acr.example.test",
      "/api",
    ]);
  });

  test("the defaults probe, wait for DNS, and give the cluster its roles", () => {
    const settings = parse({ ...inZone(), edge: { publicIp: { resourceGroup: "rg" } } });
    expect(settings).toMatchObject({
      cluster: { aks: { grantSubnetRole: true } },
      edge: { probe: true, publicIp: { existing: false, grantRole: true } },
      https: { waitForDns: true },
    });
  });
});

test("a named site cannot ask for the default Secret of https, which the plan would read as no name", () => {
  const shop = { hosts: ["shop.example.test"], issuerRef: { name: "ca" }, secretName: "cluster-addons-tls" };
  expect(() => parseSettings({ cluster: { context: "dev" }, sites: { shop } })).toThrow(
    /sites.shop.secretName .*\n.*reuseSecret/,
  );
});
