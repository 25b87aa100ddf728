import { load } from "js-yaml";
import { describe, expect, test } from "vitest";
import { starterFile, starterSections } from "../../../cli/init/stack-file";
import { parseSettings } from "../../../config/settings";
import { settingsIn } from "../../../config/stack-config";
import { node, taintedNodes } from "../fixtures/nodes";
import { condition, object } from "../fixtures/objects";

const EMPTY = {
  version: "v1.34.1",
  nodes: [node("a")],
  deployments: [],
  ingressClasses: [],
  gatewayClasses: [],
  clusterIssuers: [],
};

function settingsFor(survey, context = "dev") {
  const settings = settingsIn(load(starterFile(starterSections(context, { ...EMPTY, ...survey }))).config);
  parseSettings(settings);
  return settings;
}

const tainted = (...pools) => pools.map((taints, index) => node(`n${index}`, { taints }));
const running = (location, image, container = {}) =>
  object("apps/v1", "Deployment", location, {
    spec: { template: { spec: { containers: [{ image, ...container }] } } },
  });
const certManager = (tag, args = []) =>
  running("cert-manager/cert-manager", `mirror.test:5000/jetstack/cert-manager-controller:${tag}`, {
    name: "cert-manager-controller",
    args,
  });
const ingressClass = (name, annotations = {}) => ({ metadata: { name, annotations } });
const gatewayClass = (controllerName, status = "True") =>
  object("gateway.networking.k8s.io/v1", "GatewayClass", "theirs", {
    spec: { controllerName },
    status: { conditions: [condition("Accepted", status)] },
  });
const gatewayApi = (version) => ({
  metadata: { annotations: { "gateway.networking.k8s.io/bundle-version": version } },
});

describe("the placement", () => {
  const CRITICAL = "CriticalAddonsOnly=true:NoExecute";
  test.each([
    ["AKS", { nodes: taintedNodes() }, { pool: "system" }],
    ["AKS Automatic", { nodes: taintedNodes(), isAutomatic: true }, undefined],
    ["one free node", { nodes: tainted([CRITICAL], ["a=b:PreferNoSchedule"]) }, undefined],
    ["a cordoned node", { nodes: tainted(["node.kubernetes.io/unschedulable:NoSchedule"]) }, undefined],
    ["tainted k3s", { nodes: tainted(["team=a:NoSchedule"], [CRITICAL]) }, { tolerations: [CRITICAL] }],
    [
      "GPUs and others",
      { nodes: tainted(["nvidia.com/gpu:NoSchedule"], ["a:NoSchedule", "b:NoExecute"]) },
      { tolerations: ["a:NoSchedule", "b:NoExecute"] },
    ],
    [
      "a free Windows node",
      { nodes: [node("w", { labels: { "kubernetes.io/os": "windows" } }), ...tainted([CRITICAL])] },
      { tolerations: [CRITICAL] },
    ],
  ])("for %s", (_, survey, placement) => {
    expect(settingsFor(survey).placement).toEqual(placement);
  });
});

describe("the edge and the add-ons", () => {
  const existing = { existing: true };
  const isDefault = { "ingressclass.kubernetes.io/is-default-class": "true" };
  const older = { "envoy-gateway": { version: "v1.6.7" } };
  test.each([
    ["an empty cluster", {}, undefined, undefined],
    [
      "Ingress classes",
      { ingressClasses: [ingressClass("a"), ingressClass("traefik", isDefault)] },
      { ingressClass: "traefik" },
      undefined,
    ],
    [
      "a GatewayClass",
      { gatewayClasses: [gatewayClass("istio.io/gateway-controller")] },
      { gatewayClass: "theirs" },
      undefined,
    ],
    ["one that no controller accepts", { gatewayClasses: [gatewayClass("a.test/b", "Unknown")] }, undefined, undefined],
    ["an old Kubernetes", { version: "v1.31.4+k3s1" }, undefined, older],
    ["an old Gateway API", { gatewayApi: gatewayApi("v1.4.1") }, undefined, older],
    ["a very old one", { gatewayApi: gatewayApi("v1.1.0") }, { controller: "ingress-nginx" }, undefined],
    [
      "cert-manager for Gateways",
      { deployments: [certManager("v1.21.3", ["--enable-gateway-api"])] },
      undefined,
      { "cert-manager": existing },
    ],
    [
      "an older cert-manager without that",
      { deployments: [certManager("v1.18.0@sha256:abc")] },
      { controller: "ingress-nginx" },
      { "cert-manager": { ...existing, version: "v1.17.2" } },
    ],
    [
      "Envoy Gateway",
      {
        deployments: [running("envoy-gateway-system/envoy-gateway", "envoyproxy/gateway:v1.9.1")],
        ingressClasses: [ingressClass("a")],
      },
      undefined,
      { "envoy-gateway": existing },
    ],
  ])("for %s", (_, survey, edge, addons) => {
    const settings = settingsFor(survey);
    expect([settings.edge, settings.addons]).toEqual([edge, addons]);
  });
});

test.each(["arn:aws:eks:eu-west-1:1:cluster/a", "2024-03-01", "true", "a #b", "a\nb: c"])(
  "the context %j stays text",
  (context) => {
    expect(settingsFor({}, context).cluster).toEqual({ context });
  },
);

test("the route in its comment is valid once it is uncommented", () => {
  const text = starterFile(starterSections("dev", EMPTY)).replace(/^( {4})# /gm, "$1");
  expect(parseSettings(settingsIn(load(text).config)).https.routes).toHaveLength(1);
});
