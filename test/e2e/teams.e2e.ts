// A team brings a host from its own stack, with a login that has rights only in its namespace.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { load } from "js-yaml";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { parsePreview } from "../../review/preview";
import { reviewOf } from "../../review/review";
import { visit } from "../demo/visitor";
import { SYSTEM_PLACEMENT, startSandbox } from "../sandbox";
import { checkout } from "../sandbox/checkout";
import { execute } from "../sandbox/processes";
import { hasReleases } from "../upstream";
import { faultsOf } from "./commands";
import { programIn } from "./linked-package";
import {
  APP,
  CLUSTER,
  errorOf,
  expectQuiet,
  expectRedirects,
  expectSite,
  httpsFrom,
  point,
  startUp,
  succeeded,
} from "./scenario";

const HOST = "app.a.test";
const TEAMS = { "team-a": ["*.a.test"], "team-b": ["b.test"] };
const API = "gateway.networking.k8s.io/v1";

describe.skipIf(!hasReleases)("hosts that teams own", () => {
  let sandbox, platform, app, address;
  const gateway = { name: "cluster-addons-public", namespace: "cluster-addons" };

  // The issuer of `https` solves through another edge than the teams', and one of its routes is in a team's namespace.
  const configure = (teams = TEAMS) =>
    platform.configure({
      ...CLUSTER,
      addons: { site: { ...APP, namespace: "team-a" } },
      edges: { public: { teams } },
      https: httpsFrom(sandbox.acme, ["shop.test"], { routes: [] }),
      sites: {
        blog: {
          hosts: ["blog.test"],
          edges: ["public"],
          routes: [{ host: "blog.test", namespace: "team-a", service: "site", port: 80 }],
        },
      },
    });
  const configureApp = (host = HOST) =>
    app.configure({
      platform: "organization/cluster-addons/dev",
      context: sandbox.context,
      image: "sandbox.invalid/example-app",
      tolerations: SYSTEM_PLACEMENT.tolerations,
      namespace: "team-a",
      host,
    });
  const bind = (role) =>
    sandbox.kubectl(["-n", "team-a", "create", "rolebinding", role.split("=")[1], role, "--serviceaccount=team-a:ci"]);
  const command = (...args) =>
    execute("node", [join(checkout, "cli/bin.cjs"), ...args], { cwd: app.dir, env: app.env });

  beforeAll(async () => {
    sandbox = await startSandbox({ https: true });
    platform = await sandbox.stack("dev", {});
    configure();
    const run = startUp(platform);
    for (const [name, host] of [
      ["cluster-addons", "shop.test"],
      [gateway.name, "blog.test"],
    ]) {
      const read = () =>
        sandbox.get("gateway", name, "cluster-addons").then(
          (found) => found?.status?.addresses?.[0]?.value,
          () => undefined,
        );
      await vi.waitUntil(async () => run.hasEnded() || (await read()), { timeout: 400_000, interval: 2000 });
      address = await read();
      point(sandbox, [host], address);
    }
    succeeded(await run.done);

    app = await programIn(sandbox, "examples/app", {}, "team");
    await sandbox.kubectl(["create", "namespace", "team-b"]);
    await sandbox.kubectl(["-n", "team-a", "create", "serviceaccount", "ci"]);
    await bind("--clusterrole=edit");
    const kubeconfig = load(readFileSync(sandbox.env.KUBECONFIG, "utf8"));
    const token = (await sandbox.kubectl(["-n", "team-a", "create", "token", "ci"])).trim();
    for (const user of kubeconfig.users) user.user = { token };
    app.env.KUBECONFIG = join(app.dir, "kubeconfig");
    writeFileSync(app.env.KUBECONFIG, JSON.stringify(kubeconfig));
  });
  afterAll(() => sandbox?.stop());

  test("a missing right, and a host that is not the team's, are named in the preview", async () => {
    configureApp();
    expect(errorOf(await app.preview())).toMatch(
      /get, list, watch, create, patch, delete on listenersets .* in team-a/,
    );
    await sandbox.kubectl(["-n", "team-a", "apply", "-f", join(checkout, "examples/app/team-role.yaml")]);
    await bind("--role=site");
    configureApp("b.test");
    expect(errorOf(await app.preview())).toContain("use a host within *.a.test");
  });

  test("the example app's host is gated, recovers from a failed validation, and is served with its own certificate", async () => {
    configureApp();
    sandbox.acme.failValidation(HOST, 1);
    const run = startUp(app);
    await run.says(/app\.a\.test is not in DNS yet/);
    expect(await sandbox.list("certificates", "team-a")).toEqual([]);
    point(sandbox, [HOST], address);
    succeeded(await run.done);

    const url = `https://${HOST}`;
    expect(await app.outputs()).toEqual({ url });
    await expect
      .poll(() => visit(url, sandbox.acme.root))
      .toMatchObject({ status: 200, body: JSON.stringify({ url }) });
    await expectRedirects([HOST]);
    await expectSite(["blog.test"], sandbox.acme.root);
    expect(sandbox.acme.validations().filter(({ ok }) => !ok)).toHaveLength(1);
  });

  test("both stacks are then quiet, and the team's status sees its deleted listener, which a refresh puts back", async () => {
    await expectQuiet(app);
    await expectQuiet(platform);
    expect(await command("status")).toContain("HTTPS of site.app");
    await command("retry-certificate");
    await sandbox.kubectl(["-n", "team-a", "delete", "listenersets", "--all"]);
    await expect(command("status")).rejects.toThrow(/ListenerSet team-a/);
    succeeded(await app.up(["--refresh"]));
    expect((await visit(`https://${HOST}`, sandbox.acme.root)).status).toBe(200);
  });

  const listener = (hostname, more = {}) => ({
    kind: "ListenerSet",
    spec: {
      parentRef: gateway,
      listeners: [
        { name: "https", protocol: "HTTPS", port: 443, hostname, tls: { certificateRefs: [{ name: "tls" }] }, ...more },
      ],
    },
  });
  const route = (hostnames, parent = gateway, kind = "HTTPRoute") => ({
    kind,
    spec: { parentRefs: [parent], hostnames },
  });
  const dryRun = (namespace, object, annotations = {}, ...flags) =>
    sandbox.kubectl(
      ["create", "--dry-run=server", "-f", "-", ...flags],
      JSON.stringify({ apiVersion: API, metadata: { name: "claim", namespace, annotations }, ...object }),
    );

  test.each([
    ["a listener for the platform's host", "team-a", listener("blog.test"), "may not claim blog.test"],
    ["a listener for another team's host", "team-a", listener("b.test"), "may not claim b.test"],
    ["a listener for a wider wildcard", "team-a", listener("*.test"), "may not claim *.test"],
    ["a listener for a name that only ends alike", "team-a", listener("xa.test"), "may not claim xa.test"],
    ["a listener for every host", "team-a", listener(undefined), "may not claim every host"],
    ["a listener on another port", "team-a", listener("x.a.test", { port: 8443 }), "the port 443"],
    ["a listener from no team", "default", listener("free.test"), "may not claim free.test"],
    ["a route for the platform's host", "team-a", route(["x.a.test", "blog.test"]), "may not claim blog.test"],
    ["a gRPC route for another team's host", "team-b", route([HOST], gateway, "GRPCRoute"), "may not claim app.a.test"],
    ["a route for every host", "team-a", route(undefined), "may not claim every host"],
    ["a route from no team for a team's host", "default", route([HOST]), "may not claim app.a.test"],
    [
      "a route on the platform's ListenerSet",
      "team-b",
      route([], { ...gateway, kind: "ListenerSet", name: "any" }),
      "every host",
    ],
  ])("the API server refuses %s", async (_what, namespace, object, message) => {
    await expect(dryRun(namespace, object)).rejects.toThrow(message);
  });

  test("it admits a team's own hosts and an app's route for the platform's, and the platform's mark is no way around it", async () => {
    await dryRun("team-a", listener("*.x.a.test"));
    await dryRun("team-b", route(["b.test"]));
    await dryRun("default", route(["blog.test"]));
    const marked = { "cluster-addons/owner": "cluster-addons/dev/sites.blog" };
    await expect(
      dryRun("team-a", route(["blog.test"]), marked, "--as=system:serviceaccount:team-a:ci"),
    ).rejects.toThrow("may not claim");
  });

  test("the platform cannot take away a host that a team still serves, and its status sees the policy go", async () => {
    configure({ ...TEAMS, "team-a": ["other.a.test"] });
    expect(errorOf(await platform.preview())).toMatch(/ListenerSet team-a\/\S+: app\.a\.test/);
    configure();
    await sandbox.kubectl(["delete", "validatingadmissionpolicybinding", "cluster-addons-public.teams"]);
    await expect
      .poll(() => faultsOf(platform), { timeout: 60_000 })
      .toContainEqual(expect.stringContaining("is not in force"));
  });

  test("the team's destroy leaves only the certificate's Secret, and the platform may then end teams", async () => {
    const review = reviewOf(
      parsePreview(succeeded(await app.run(["destroy", "--preview-only", "--json"])).stdout, "preview"),
    );
    expect(review.markdown).toContain(HOST);
    succeeded(await app.destroy());
    const left = await sandbox.kubectl(["-n", "team-a", "get", "listenersets,certificates,secrets", "-o", "name"]);
    expect(left.trim()).toBe("secret/cluster-addons-app-tls");
    configure({});
    succeeded(await platform.up(["--refresh"]));
    expect(await sandbox.get("validatingadmissionpolicy", "cluster-addons-public.teams")).toBeUndefined();
    await expectSite(["blog.test"], sandbox.acme.root);
  });
});
