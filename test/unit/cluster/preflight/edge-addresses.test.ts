import { describe, expect, test } from "vitest";
import { inspectEdgeAddresses } from "../../../../cluster/preflight/edge-addresses";
import { readYaml } from "../../../../kube/yaml";
import { dnsRecordsFor, formatRecords } from "../../../../plan/edge/dns-records";
import { crd, ESTABLISHED, object } from "../../fixtures/objects";
import { HTTPS, planOf } from "../../fixtures/plans";
import { GATEWAY_API_KINDS } from "../../stand-ins/served-kinds";
import { standInSession } from "../../stand-ins/session";

const [K3S, EKS, PLAIN] = ["v1.34.1+k3s1", "v1.34.1-eks-3cfe0ce", "v1.34.1"];

async function warningsOf(gitVersion, objects, settings = {}, dns = {}) {
  const session = standInSession();
  session.api.serve(GATEWAY_API_KINDS).intercept = ({ path }) =>
    path === "/version" ? { status: 200, body: JSON.stringify({ gitVersion }) } : undefined;
  for (const one of objects) session.api.put(one);
  for (const [name, addresses] of Object.entries(dns)) session.network.dns.set(name, addresses);
  return (await inspectEdgeAddresses(session, await planOf({ https: HTTPS, ...settings }))).warnings;
}

describe("on k3s", () => {
  const server = (name, external, args = ["server"]) =>
    object("v1", "Node", name, {
      metadata: { annotations: { "k3s.io/node-args": JSON.stringify(args) } },
      status: {
        addresses: [
          { type: "InternalIP", address: "10.0.0.2" },
          ...(external ? [{ type: "ExternalIP", address: external }] : []),
        ],
      },
    });
  const behindNat = [server("one", "203.0.113.7")];
  const patchIn = (warning) => readYaml(/Fix: add (\{.*\}) to/.exec(warning)[1], "fix")[0].value;

  test("a node behind NAT is named, and the patch in the fix ends the warning", async () => {
    const [warning] = await warningsOf(K3S, behindNat);
    expect(warning).toMatch(/behind NAT.*: one\.\nFix: .* to edge\.patches/);
    expect(await warningsOf(K3S, behindNat, { edge: { patches: [patchIn(warning)] } })).toEqual([]);
  });

  test("ingress-nginx gets a patch for its own Service", async () => {
    const withPatch = (patch) => ({
      edge: { controller: "ingress-nginx" },
      addons: { "ingress-nginx": { patches: [patch] } },
    });
    const local = { target: { kind: "Service" }, patch: { spec: { externalTrafficPolicy: "Local" } } };
    const [warning] = await warningsOf(K3S, behindNat, withPatch(local));
    expect(warning).toContain("to addons.ingress-nginx.patches");
    expect(await warningsOf(K3S, behindNat, withPatch(patchIn(warning)))).toEqual([]);
  });

  test("an address that would move with the proxy is named", async () => {
    expect(await warningsOf(K3S, [server("one"), server("two")])).toEqual([
      expect.stringContaining("the address changes when a proxy moves"),
    ]);
  });

  test.each([
    ["one node with no external address", K3S, [server("one")]],
    ["one node whose external address is its own", K3S, [server("one", "10.0.0.2")]],
    ["ServiceLB turned off", K3S, [server("one", "203.0.113.7", ["server", "--disable", "traefik,servicelb"])]],
    ["another distribution", PLAIN, behindNat],
  ])("nothing is said of %s", async (_, version, nodes) => {
    expect(await warningsOf(version, nodes)).toEqual([]);
  });
});

describe("an apex on a load balancer with a host name", () => {
  const gatewayAt = (value) => [
    object("gateway.networking.k8s.io/v1", "Gateway", "cluster-addons/cluster-addons", {
      status: { addresses: [{ value }] },
    }),
  ];
  const NAMED = [expect.stringMatching(/cannot hold a CNAME: example\.test\.\nFix: .*ALIAS/)];

  test("is named on EKS before the load balancer exists, and anywhere once it does", async () => {
    expect(await warningsOf(EKS, [])).toEqual(NAMED);
    expect(await warningsOf(PLAIN, gatewayAt("lb.cloud.test"))).toEqual(NAMED);
  });

  test("is not named once it resolves, or where the edge has an IP address or none yet", async () => {
    expect(await warningsOf(EKS, gatewayAt("lb.cloud.test"), {}, { "example.test": ["203.0.113.7"] })).toEqual([]);
    expect(await warningsOf(EKS, gatewayAt("203.0.113.7"))).toEqual([]);
    expect(await warningsOf(PLAIN, [])).toEqual([]);
  });

  test.each([
    ["example.org", true],
    ["example.co.uk", true],
    ["www.example.org", false],
    ["*.example.org", false],
  ])("the record for %s says what to use in place of a CNAME: %s", (host, says) => {
    expect(formatRecords(dnsRecordsFor([host], ["lb.cloud.test"])).includes("ALIAS")).toBe(says);
    expect(formatRecords(dnsRecordsFor([host], ["203.0.113.7"]))).toBe(`${host} A 203.0.113.7`);
  });
});

test("AWS's load balancer controller is warned of until the scheme is given", async () => {
  const controller = [
    { ...crd("TargetGroupBinding", "elbv2.k8s.aws", { versions: ["v1beta1"] }), status: ESTABLISHED },
  ];
  const https = { ...HTTPS, hosts: ["www.example.test"] };
  expect(await warningsOf(EKS, controller, { https })).toEqual([expect.stringContaining("an internal load balancer")]);
  const serviceAnnotations = { "service.beta.kubernetes.io/aws-load-balancer-scheme": "internet-facing" };
  expect(await warningsOf(EKS, controller, { https, edge: { serviceAnnotations } })).toEqual([]);
  expect(await warningsOf(EKS, [], { https })).toEqual([]);
});
