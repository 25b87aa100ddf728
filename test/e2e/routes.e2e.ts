// What a route can ask for, through the real Envoy Gateway and Traefik, with real gRPC, WebSocket and HTTPS clients.

import { once } from "node:events";
import https from "node:https";
import { Client, credentials } from "@grpc/grpc-js";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import WebSocket from "ws";
import { startSandbox } from "../sandbox";
import { hasReleases } from "../upstream";
import { faultsOf } from "./commands";
import { CLUSTER, errorOf, expectQuiet, httpsFrom, manifestIn, point, succeeded } from "./scenario";

/** Longer than Envoy's default timeout of 15 s. */
const SLOW = 17;

function app(webPort) {
  const labels = { app: "app" };
  const containers = [
    { name: "app", image: "sandbox.invalid/protocols", readinessProbe: { httpGet: { path: "/", port: 8080 } } },
  ];
  const ports = [
    { name: "web", port: webPort, targetPort: 8080 },
    { name: "rpc", port: 9090 },
  ];
  return [
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata: { name: "app" },
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } },
    },
    { apiVersion: "v1", kind: "Service", metadata: { name: "app" }, spec: { selector: labels, ports } },
  ];
}

describe.skipIf(!hasReleases)("route features", () => {
  let sandbox, stack, ca;
  const to = (host, more = {}) => ({ host, namespace: "web", service: "app", port: "web", ...more });
  const grpc = (host, more = {}) => to(host, { port: "rpc", protocol: "grpc", ...more });
  const redirect = (host, redirectTo) => ({ host, redirectTo });

  function configure({ webPort = 80, onTraefik = {} } = {}) {
    const routes = [
      to("shop.test"),
      to("shop.test", { path: "/patient", timeoutSeconds: 60 }),
      to("shop.test", { path: "/hasty", timeoutSeconds: 1 }),
      to("shop.test", { path: "/chat", protocol: "websocket" }),
      grpc("shop.test", { path: "/shop.Orders" }),
      redirect("www.shop.test", "shop.test"),
    ];
    stack.configure({
      ...CLUSTER,
      addons: { app: { manifest: manifestIn(stack, "app", app(webPort)), namespace: "web" } },
      edges: { traefik: { gatewayClass: "traefik" } },
      https: httpsFrom(sandbox.acme, ["shop.test", "www.shop.test"], { routes, hsts: true }),
      sites: {
        api: { hosts: ["api.test"], routes: [grpc("api.test", { timeoutSeconds: 2 })] },
        other: {
          hosts: ["other.test", "www.other.test", "rpc.other.test"],
          edges: ["traefik"],
          hsts: true,
          routes: [
            to("other.test", onTraefik),
            to("other.test", { path: "/chat", protocol: "websocket" }),
            redirect("www.other.test", "other.test"),
            grpc("rpc.other.test"),
          ],
        },
      },
    });
  }

  async function get(url, seconds = 0) {
    const [reply] = await once(https.get(url, { ca, agent: false, headers: { "x-seconds": seconds } }), "response");
    reply.resume();
    return { status: reply.statusCode, ...reply.headers };
  }

  function call(host, seconds) {
    const client = new Client(`${host}:443`, credentials.createSsl(Buffer.from(ca)));
    return new Promise((done) =>
      client.makeUnaryRequest("/shop.Orders/List", Buffer.from, String, String(seconds), (error, reply) => {
        client.close();
        done(error?.details ?? reply);
      }),
    );
  }

  async function chat(host, seconds) {
    const socket = new WebSocket(`wss://${host}/chat`, { ca });
    await once(socket, "open");
    socket.send(String(seconds));
    const [reply] = await Promise.race([once(socket, "message"), once(socket, "close")]);
    socket.terminate();
    return String(reply);
  }

  beforeAll(async () => {
    sandbox = await startSandbox({ https: true });
    ca = sandbox.acme.root;
    stack = await sandbox.stack("dev", {});
    await sandbox.installTraefik();
    point(
      sandbox,
      ["other.test", "www.other.test", "rpc.other.test"],
      sandbox.loadBalancer.addressOf("traefik", "traefik"),
    );
    point(sandbox, ["shop.test", "www.shop.test", "api.test"], sandbox.loadBalancer.nextAddress);
    configure();
    succeeded(await stack.up());
  });
  afterAll(() => sandbox?.stop());

  test.each(["shop.test", "other.test"])(
    "www.%s redirects with its path and query, and both send HSTS",
    async (host) => {
      const hsts = { "strict-transport-security": "max-age=31536000" };
      const moved = await get(`https://www.${host}/a/b?c=d`);
      expect(moved).toMatchObject({ status: 301, ...hsts });
      expect(new URL(moved.location).href).toBe(`https://${host}/a/b?c=d`);
      expect(await get(`https://${host}/`)).toMatchObject({ status: 200, ...hsts });
    },
  );

  test("a slow reply, a gRPC call and a WebSocket each last as long as their route allows", async () => {
    const [usual, patient, hasty, ...others] = await Promise.all([
      get("https://shop.test/", SLOW),
      get("https://shop.test/patient", SLOW),
      get("https://shop.test/hasty", 5),
      call("shop.test", SLOW),
      call("api.test", 0),
      call("api.test", 6),
      chat("shop.test", SLOW),
      call("rpc.other.test", 0),
      chat("other.test", 0),
    ]);
    expect([usual.status, patient.status, hasty.status]).toEqual([504, 200, 504]);
    const timedOut = expect.stringContaining("timeout");
    expect(others).toEqual(["after 17 s", "after 0 s", timedOut, "after 17 s", "after 0 s", "after 0 s"]);
  });

  test("a named port follows its Service to another number, and the next run is quiet", async () => {
    configure({ webPort: 81 });
    succeeded(await stack.up());
    await expect.poll(async () => (await get("https://shop.test/")).status).toBe(200);
    await expectQuiet(stack);
  });

  test("a port that the Service lacks, and a timeout that Traefik would ignore, are refused in the preview", async () => {
    configure({ webPort: 81, onTraefik: { port: "www", timeoutSeconds: 5 } });
    const error = errorOf(await stack.preview());
    expect(error).toMatch(/sites\.other\.routes\[0\]\.port is www.*one of the names web, rpc/s);
    expect(error).toContain("does not list HTTPRouteRequestTimeout");
  });

  test("status sees that somebody's more exact route has taken a redirect's place", async () => {
    const parentRefs = [(await stack.outputs()).edge.parentRef];
    const rules = [{ matches: [{ path: { type: "Exact", value: "/" } }], backendRefs: [{ name: "app", port: 81 }] }];
    await sandbox.apply({
      apiVersion: "gateway.networking.k8s.io/v1",
      kind: "HTTPRoute",
      metadata: { name: "theirs", namespace: "web" },
      spec: { parentRefs, hostnames: ["www.shop.test"], rules },
    });
    await expect.poll(async () => (await get("https://www.shop.test/")).status).toBe(200);
    expect(await faultsOf(stack)).toEqual([expect.stringContaining("not a redirect to https://shop.test/")]);
  });
});
