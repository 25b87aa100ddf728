import { expect, test } from "vitest";
import { applyCrds } from "../../../cluster/tasks/apply-crds";
import { mergePatch } from "../../../transforms/merge";
import { failureOf } from "../fixtures/failures";
import { manifestOf } from "../fixtures/files";
import { crd, ESTABLISHED, object, workload } from "../fixtures/objects";
import { emptyStore, HTTPS, planOf, renderedFrom, SYSTEM_POOL } from "../fixtures/plans";
import { assignmentOf, runClusterAddons } from "../stand-ins/engine";
import { standInSession } from "../stand-ins/session";

const sidecar = { name: "side", image: "side:1", env: [{ name: "A", value: "1" }] };
const APP = workload("Deployment", "app/web", { pod: { containers: [{ name: "main", image: "app:1" }, sidecar] } });
const WIDGET = object("example.test/v1", "Widget", "app/one", { spec: { containers: [{ name: "a" }], size: 1 } });
const WEB = { kind: "Deployment", name: "web" };

const inPod = (spec) => ({ spec: { template: { spec } } });
const app = (...patches) => ({
  ...SYSTEM_POOL,
  addons: { app: { manifest: manifestOf(APP, WIDGET, crd("Widget", "example.test")), namespace: "app", patches } },
});

test("containers and their variables are merged by name, patch after patch, and a patched selector wins over placement", async () => {
  const { find } = await renderedFrom(
    app(
      { target: WEB, patch: inPod({ containers: [{ name: "side", env: [{ name: "B", value: "2" }] }] }) },
      { target: WEB, patch: inPod({ nodeSelector: { "kubernetes.azure.com/mode": "user" } }) },
    ),
  );
  const pod = find("Deployment", "web").spec.template.spec;
  expect(pod.containers.find(({ name }) => name === "side")).toEqual({
    ...sidecar,
    env: [{ name: "B", value: "2" }, ...sidecar.env],
  });
  expect(pod.containers).toHaveLength(2);
  expect(pod.nodeSelector).toEqual({ "kubernetes.azure.com/mode": "user" });
});

test("in a custom resource a list is replaced, and YAML text can remove a field", async () => {
  const { find } = await renderedFrom(
    app({ target: { kind: "Widget" }, patch: "spec: { containers: [{ name: b }], size: null }" }),
  );
  expect(find("Widget", "one").spec).toEqual({ containers: [{ name: "b" }] });
});

test("$patch: delete drops the object", async () => {
  const { objects } = await renderedFrom(app({ target: WEB, patch: { $patch: "delete" } }));
  expect(objects.map(({ kind }) => kind)).toEqual(["Namespace", "CustomResourceDefinition", "Widget"]);
});

test.each([
  [
    { kind: "Deployment", name: "wbe" },
    {},
    "matches nothing: there is no Deployment wbe.\nFix: name one of Deployment app/web",
  ],
  [{ ...WEB, namespace: "other" }, {}, "matches nothing: there is no Deployment other/web"],
  [{ kind: "deployment" }, {}, "did you mean the kind Deployment?"],
  [WEB, inPod({ containers: [{ name: "mian", args: [] }] }), "it has no container mian, only main, side"],
  [WEB, inPod({ containers: [{ image: "app:2" }] }), "each of Deployment.spec.template.spec.containers needs its name"],
  [WEB, inPod({ containers: { name: "main" } }), "containers must be a list"],
  [WEB, inPod({ containers: [{ name: "gone", $patch: "delete" }] }), "has no name gone to delete"],
  [WEB, inPod({ tolerations: [{ key: "a", $patch: "delete" }] }), "tolerations is replaced whole"],
  [WEB, inPod({ nodeSelector: { gpu: true } }), "nodeSelector.gpu must be text"],
  [WEB, inPod({ tolerations: "all" }), "tolerations must be a list"],
  [WEB, { spec: { $retainKeys: ["template"] } }, "$retainKeys is not supported"],
  [WEB, { metadata: { name: "other" } }, "may not change the kind, the name or the namespace"],
  [WEB, "a: [", "correct it: line 1 is not valid YAML"],
  [WEB, "- op: add", "give one YAML map"],
])("a patch that cannot do what it says is refused: %j %j", async (target, patch, words) => {
  const { message } = await failureOf(planOf(app({ target, patch })));
  expect(message).toContain("addons.app.patches[0]");
  expect(message).toContain(words);
});

test("a patch cannot take away what the stack needs, even with a sidecar ahead of cert-manager's controller", async () => {
  const containers = [
    sidecar,
    { name: "cert-manager-controller", image: "controller:1", env: [{ name: "A", value: "1" }] },
  ];
  const patches = [{ target: { kind: "Deployment", name: "cert-manager" }, patch: inPod({ containers }) }];
  const { find } = await renderedFrom({ https: HTTPS, addons: { "cert-manager": { patches } } });
  const [first, second] = find("Deployment", "cert-manager").spec.template.spec.containers;
  expect([first.args, second.args.at(-1)]).toEqual([undefined, "--enable-gateway-api"]);
});

test.each([
  ["cert-manager", "cert-manager", "main", "--acme-http01-solver-image="],
  ["hnc", "hnc-controller-manager", "manager", "--excluded-namespace=cert-manager"],
])("a patch that replaces %s's arguments is told which ones to keep", async (addon, name, container, flag) => {
  const patches = [
    { target: { kind: "Deployment", name }, patch: inPod({ containers: [{ name: container, args: ["--v=4"] }] }) },
  ];
  expect((await failureOf(planOf({ addons: { [addon]: { patches } } }))).message).toMatch(new RegExp(`Fix: .*${flag}`));
});

test("the edge's own objects take patches too", async () => {
  const kubernetes = { envoyService: { externalTrafficPolicy: "Cluster" } };
  const {
    edges: [edge],
  } = await planOf({
    edge: { patches: [{ target: { kind: "EnvoyProxy" }, patch: { spec: { provider: { kubernetes } } } }] },
  });
  expect(edge.steps.flat().map(({ kind }) => kind)).toEqual(["EnvoyProxy", "GatewayClass", "Namespace", "Gateway"]);
  expect(edge.steps[0][0].spec.provider.kubernetes.envoyService).toMatchObject({
    type: "LoadBalancer",
    externalTrafficPolicy: "Cluster",
  });
});

test("ingressAnnotations go on the routes, and never on the canary, which they could hide", async () => {
  const routes = [{ host: "example.test", namespace: "web", service: "site", port: 80 }];
  const plan = await planOf({
    edge: { ingressClass: "traefik", ingressAnnotations: { redirect: "yes" } },
    https: { ...HTTPS, routes },
  });
  expect(plan.sites[0].routesOn(plan.edges[0])[0].metadata.annotations.redirect).toBe("yes");
  expect(JSON.stringify(plan.edges[0].hostObjects("marker"))).not.toContain("redirect");
});

test("the runner, which reads the CRDs again, applies them patched", async () => {
  const patch = { metadata: { labels: { patched: "yes" } }, status: ESTABLISHED };
  const run = await runClusterAddons(
    app({ target: { kind: "CustomResourceDefinition" }, patch }, { target: WEB, patch: {} }),
  );
  const { task } = assignmentOf(run.named("main-app-crds"));
  const session = standInSession({ timeoutSeconds: 1 });
  await applyCrds(session, emptyStore(), task).catch((error) => expect(error.message).toMatch(/^Gave up/));
  expect(session.api.writes().map(({ body }) => body.metadata.labels)).toEqual([{ patched: "yes" }]);
});

const [UDP, TCP] = [
  { name: "dns", port: 53, protocol: "UDP" },
  { name: "dns-tcp", port: 53 },
];
const moved = (port) => ({ ...port, targetPort: 1053 });

test.each([
  ["the first, where it names no protocol", [moved({ port: 53 })], [moved(UDP), TCP]],
  ["the one that it names", [moved({ port: 53, protocol: "TCP" })], [UDP, moved({ ...TCP, protocol: "TCP" })]],
  ["only the one that it deletes", [{ port: 53, protocol: "UDP", $patch: "delete" }], [TCP]],
  ["both, where it deletes the number", [{ port: 53, $patch: "delete" }], []],
])("of a port with two protocols, a patch changes %s", (_, ports, expected) => {
  const service = object("v1", "Service", "app/dns", { spec: { ports: [UDP, TCP] } });
  expect(mergePatch(service, { spec: { ports } }).spec.ports).toEqual(expected);
});

test.each([
  ["changes the protocol of a port that has one", [{ port: 53, protocol: "UDP" }], [{ ...TCP, protocol: "UDP" }]],
  ["adds a second protocol beside the first", [TCP, UDP], [TCP, UDP]],
])("a patch %s", (_, ports, expected) => {
  const service = object("v1", "Service", "app/dns", { spec: { ports: [TCP] } });
  expect(mergePatch(service, { spec: { ports } }).spec.ports).toEqual(expected);
});

test("a disruption budget's selector is replaced, and a ConfigMap's key may be named like a list", () => {
  const selecting = (matchLabels) => ({ spec: { selector: { matchLabels } } });
  const budget = object("policy/v1", "PodDisruptionBudget", "app/web", selecting({ a: "1" }));
  expect(mergePatch(budget, selecting({ b: "2" })).spec).toEqual(selecting({ b: "2" }).spec);
  expect(mergePatch(object("v1", "ConfigMap", "app/web"), { data: { webhooks: "x" } }).data).toEqual({ webhooks: "x" });
});
