// One cluster's life: installed by kubectl, adopted, upgraded, and watched. ingress-nginx's programs are stand-ins.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { visit } from "../demo/visitor";
import { startSandbox } from "../sandbox";
import { selfSigned } from "../sandbox/certificates";
import { tool } from "../sandbox/tools/catalog";
import { hasReleases, releases } from "../upstream";
import { APP, CLUSTER, errorOf, expectOnSystemNode, expectSite, httpsFrom, point, succeeded } from "./scenario";

const HOST = "shop.test";
const OLD = { "cert-manager": { version: "v1.17.2" }, "ingress-nginx": { version: "controller-v1.11.3" } };

describe.skipIf(!hasReleases)("day two", () => {
  let sandbox, acme, stack, theirs, balancer;
  const service = () => sandbox.get("service", "ingress-nginx-controller", "ingress-nginx");
  const jobs = () => sandbox.list("jobs", "ingress-nginx");
  const certificate = () => sandbox.get("certificate", "cluster-addons", "cluster-addons");
  const resources = () => JSON.parse(stack.stateText()).checkpoint.latest.resources;

  function configure(addons, more = {}) {
    const https = httpsFrom(acme, [HOST], { trustBundle: acme.root + theirs.cert, reuseSecret: "default/old-tls" });
    stack.configure({
      ...CLUSTER,
      addons: { site: APP, ...addons },
      edge: { controller: "ingress-nginx" },
      https,
      ...more,
    });
  }

  const cli = (...args) =>
    new Promise((done) => {
      execFile(
        "node",
        ["cli/bin.cjs", ...args, "--stack", "dev"],
        { cwd: stack.dir, env: sandbox.env },
        (error, stdout, stderr) => done({ code: error?.code ?? 0, stdout, output: stdout + stderr }),
      );
    });

  /** Both Jobs are new and complete, the load balancer is the same, and their certificate is still served. */
  async function expectSeamless(earlierJobs) {
    const now = await jobs();
    expect(now.map(({ status }) => status.succeeded)).toEqual([1, 1]);
    for (const { metadata } of earlierJobs) expect(now.map((job) => job.metadata.uid)).not.toContain(metadata.uid);
    expect(await service()).toMatchObject({ metadata: { uid: balancer.metadata.uid }, status: balancer.status });
    await expectSite([HOST], theirs.cert);
    expect(acme.orders()).toBe(0);
  }

  beforeAll(async () => {
    sandbox = await startSandbox({ https: true });
    acme = sandbox.acme;
    point(sandbox, [HOST], sandbox.loadBalancer.addressOf("ingress-nginx", "ingress-nginx-controller"));
    for (const file of ["cert-manager/v1.17.2/cert-manager.yaml", "ingress-nginx/controller-v1.11.3/deploy.yaml"]) {
      await sandbox.kubectl(["apply", "-f", join(releases, file)]);
    }
    theirs = await selfSigned(tool("openssl"), HOST, [HOST], ["rsa:2048"]);
    const stringData = { "tls.crt": theirs.cert, "tls.key": theirs.key };
    const metadata = { name: "old-tls", annotations: { "cert-manager.io/issuer-name": "another" } };
    await sandbox.apply({ apiVersion: "v1", kind: "Secret", metadata, stringData });
    await vi.waitUntil(async () => (await service()).status.loadBalancer.ingress, { timeout: 60_000 });
    balancer = await service();
    stack = await sandbox.stack("dev", {});
  });
  afterAll(() => sandbox?.stop());

  test("add-ons that kubectl installed are refused, with a list of what exists", async () => {
    configure(OLD);
    const error = errorOf(await stack.up());
    expect(error).toMatch(/ingress-nginx cannot be installed: \d+ of its objects exist/);
    expect(error).toContain("ServiceAccount cert-manager/cert-manager (written by kubectl");
    expect(error).toContain("set addons.cert-manager.adopt to true");
  });

  test("with adopt, their Pending pods and Jobs are healed on the same address, and the certificate that is there is reused", async () => {
    const pending = await jobs();
    expect(sandbox.kubelet.placements()).toEqual([]);
    configure(Object.fromEntries(Object.entries(OLD).map(([name, old]) => [name, { ...old, adopt: true }])));
    succeeded(await stack.up());
    await expectSeamless(pending);
    expectOnSystemNode(sandbox, ["cert-manager-webhook", "ingress-nginx-controller", "ingress-nginx-admission-patch"]);
  });

  test("an upgrade with a new toleration replaces the Jobs, keeps the address and orders nothing", async () => {
    const earlier = await jobs();
    configure({}, { placement: { pool: "system", tolerations: ["spot=true:NoSchedule"] } });
    succeeded(await stack.up());
    await expectSeamless(earlier);
    const versionOf = async (...object) => (await sandbox.get(...object)).metadata.labels["app.kubernetes.io/version"];
    expect(await versionOf("crd", "certificates.cert-manager.io")).toBe("v1.21.2");
    expect(await versionOf("deployment", "ingress-nginx-controller", "ingress-nginx")).toBe("1.15.1");
  });

  test("status passes on a healthy stack, with no colour in a pipe, and retry-certificate leaves it alone", async () => {
    const { stdout } = succeeded(await cli("status"));
    expect(stdout).toMatch(/^Stack dev: all \d+ checks pass\./);
    expect(stdout).toMatch(/^ok +the certificate +\d+ days left$/m);
    expect(stdout).toMatch(/^ok +HTTPS +the chain and the name verify/m);
    expect(stdout).not.toContain("\u001b");
    succeeded(await cli("retry-certificate"));
    expect(acme.orders()).toBe(0);
  });

  test("a renewal fails while the old certificate is valid: status has the reason and the days left, and retry-certificate mends it", async () => {
    acme.failValidation(HOST, 1);
    const { conditions } = (await certificate()).status;
    const issuing = {
      ...conditions[0],
      type: "Issuing",
      reason: "Renewing",
      lastTransitionTime: new Date().toISOString(),
    };
    const patch = JSON.stringify({ status: { conditions: [...conditions, issuing] } });
    await sandbox.kubectl([
      "-n",
      "cluster-addons",
      "patch",
      "certificate",
      "cluster-addons",
      "--subresource=status",
      "--type=merge",
      "-p",
      patch,
    ]);
    await expect.poll(async () => (await certificate()).status.failedIssuanceAttempts).toBe(1);
    await expectSite([HOST], theirs.cert);

    const { code, stdout } = await cli("status", "--json");
    expect(code).toBe(1);
    expect(JSON.parse(stdout).checks.filter(({ ready }) => !ready)).toEqual([
      {
        check: "the certificate",
        ready: false,
        daysLeft: expect.toSatisfy((days) => days > 0),
        detail: expect.stringMatching(/days left, and the last attempt failed\nshop\.test: .*acme:error:connection/),
        remedy: expect.stringContaining("retry-certificate"),
      },
    ]);
    succeeded(await cli("retry-certificate"));
    expect(acme.orders()).toBe(2);
    await expect.poll(async () => (await visit(`https://${HOST}/`, acme.root)).status).toBe(200);
  });

  test("status reports a missing CRD, with a command that brings it back", async () => {
    await sandbox.kubectl(["delete", "crd", "issuers.cert-manager.io"]);
    const { code, stdout } = await cli("status");
    expect(code).toBe(1);
    expect(stdout).toMatch(
      /^NOT READY +the CRDs of cert-manager +CustomResourceDefinition issuers\.cert-manager\.io: missing/m,
    );
    expect(stdout).toContain("Fix: run pulumi up --refresh");
    succeeded(await stack.up(["--refresh"]));
    expect(await sandbox.get("crd", "issuers.cert-manager.io")).toBeDefined();
  });

  test("with the API server down, preview, refresh and status each say so, and the state is unchanged", async () => {
    const before = resources();
    await sandbox.stopApiServer();
    const [preview, status, refresh] = await Promise.all([
      stack.preview(),
      cli("status"),
      stack.run(["refresh", "--yes"]),
    ]);
    expect(errorOf(preview)).toMatch(/cannot reach the API server at \S+: .*ECONNREFUSED/);
    expect(status).toMatchObject({
      code: 3,
      stdout: "",
      output: expect.stringContaining("cannot reach the API server"),
    });
    expect(errorOf(refresh)).toContain("cluster is unreachable");
    expect(resources()).toEqual(before);
  });
});
