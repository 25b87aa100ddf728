import { describe, expect, test } from "vitest";
import { parseSettings } from "../../../../config/settings";
import { GATEWAY_API } from "../../../../kube/kinds";
import { routesOf } from "../../../../plan/site/site-plan";
import { failureOf } from "../../fixtures/failures";
import { manifestOf } from "../../fixtures/files";
import { object } from "../../fixtures/objects";
import { HTTPS, planOf } from "../../fixtures/plans";
import { preflightOf } from "../../fixtures/preflight";
import { GATEWAY_API_KINDS } from "../../stand-ins/served-kinds";
import { standInSession } from "../../stand-ins/session";

const [HOST, WWW] = HTTPS.hosts;
const NGINX = { controller: "ingress-nginx" };
const to = (more = {}) => ({ host: HOST, namespace: "web", service: "app", port: 80, ...more });
const stackWith = (routes, edge = {}, more = {}) => ({ edge, https: { ...HTTPS, routes, ...more } });
const objectsOf = async (settings) => routesOf((await planOf(settings)).sites[0]);
const service = (port) => object("v1", "Service", "web/app", { spec: { ports: [{ name: "web", port }] } });

function ringOf(length) {
  const hosts = Array.from({ length }, (_, index) => `h${index}.example.test`);
  const routes = hosts.map((host, index) => ({ host, redirectTo: hosts[(index + 1) % length] }));
  return stackWith(routes, {}, { hosts });
}

test.each([
  ["a loop of 20 redirects", ringOf(20), /leads back to itself/],
  ["a longer loop", ringOf(21), /starts a chain of more than 20/],
  ["no target", stackWith([{ host: HOST }]), /routes\[0\]\.service is missing\s+Fix: .* or set redirectTo/],
  ["two targets", stackWith([to({ redirectTo: WWW })]), /routes\[0\]\.port is 80\s+Fix: remove it/],
  ["a redirect to itself", stackWith([{ host: HOST, redirectTo: HOST }]), /leads back to itself/],
  [
    "two redirects to each other",
    stackWith([
      { host: HOST, redirectTo: WWW },
      { host: WWW, path: "/a", redirectTo: HOST },
    ]),
    /1 setting is wrong.*routes\[1\]\.redirectTo/s,
  ],
  ["a number in quotes", stackWith([to({ port: "80" })]), /give a port number/],
  ["a gRPC path that is no method", stackWith([to({ protocol: "grpc", path: "/a/b/c" })]), /a gRPC service/],
  ["hsts without routes", stackWith([], {}, { hsts: true }), /https\.hsts is true\s+Fix: remove it, or add routes/],
  ["a redirect on ingress-nginx", stackWith([{ host: WWW, redirectTo: HOST }], NGINX), /keeps the request's path/],
  ["a timeout on an Ingress class", stackWith([to({ timeoutSeconds: 5 })], { ingressClass: "x" }), /has no field/],
  [
    "a gRPC timeout on another class",
    stackWith([to({ protocol: "grpc", timeoutSeconds: 5 })], { gatewayClass: "x" }),
    /no timeout for gRPC/,
  ],
])("%s is refused by the settings", async (_, settings, message) => {
  expect((await failureOf(() => parseSettings({ cluster: { context: "dev" }, ...settings }))).message).toMatch(message);
});

test("a redirect that a longer path of the other host answers is no loop", async () => {
  const routes = [{ host: HOST, redirectTo: WWW }, { host: WWW, path: "/a", redirectTo: HOST }, to({ path: "/a" })];
  expect(await objectsOf(stackWith(routes))).toHaveLength(3);
});

test("on ingress-nginx the features are annotations, which win over the edge's, and a port keeps its name", async () => {
  const timeout = "nginx.ingress.kubernetes.io/proxy-read-timeout";
  const routes = [
    to({ protocol: "grpc", timeoutSeconds: 90, port: "rpc" }),
    to({ path: "/ws", protocol: "websocket" }),
  ];
  const [grpc, socket] = await objectsOf(stackWith(routes, { ...NGINX, ingressAnnotations: { [timeout]: "5" } }));
  expect(grpc.metadata.annotations).toMatchObject({
    "nginx.ingress.kubernetes.io/backend-protocol": "GRPC",
    [timeout]: "90",
  });
  expect(grpc.spec.rules[0].http.paths[0].backend.service.port).toEqual({ name: "rpc" });
  expect(socket.metadata.annotations[timeout]).toBe("3600");
});

describe("a port's name on a Gateway", () => {
  test("has the number that the add-on's Service has after its patches", async () => {
    const patches = [{ target: { kind: "Service" }, patch: { spec: { ports: [{ name: "web", port: 81 }] } } }];
    const addons = { app: { manifest: manifestOf(service(80)), patches } };
    const [route] = await objectsOf({ ...stackWith([to({ port: "web" })]), addons });
    expect(route.spec.rules[0].backendRefs).toEqual([{ name: "app", port: 81 }]);
  });

  test("is refused by the preflight where no Service has it", async () => {
    const { message } = await failureOf(preflightOf(stackWith([to({ port: "www" })]), [service(80)]));
    expect(message).toMatch(/https\.routes\[0\]\.port is www.*one of the names web/s);
  });
});

test.each([
  [["HTTPRoute"], /does not list HTTPRouteRequestTimeout/],
  [[], /not known whether/],
  [["HTTPRouteRequestTimeout"], /^$/],
])("a timeout on a class with the features %j gives %s", async (names, told) => {
  const session = standInSession({ timeoutSeconds: 30 });
  session.api.serve(GATEWAY_API_KINDS);
  const status = { supportedFeatures: names.map((name) => ({ name })) };
  const settings = stackWith([to({ timeoutSeconds: 5 })], { gatewayClass: "theirs" });
  const outcome = await preflightOf(settings, [object(GATEWAY_API, "GatewayClass", "theirs", { status })], {
    session,
  }).then(
    ({ warnings }) => warnings.join(),
    ({ message }) => message,
  );
  expect(outcome).toMatch(told);
});
