// What others build on: the installed package, the template, the outputs, the review and the workflows.

import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { load } from "js-yaml";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { readOutputs } from "../../config/outputs";
import { visit } from "../demo/visitor";
import { SYSTEM_NODE, SYSTEM_PLACEMENT, startSandbox } from "../sandbox";
import { checkout } from "../sandbox/checkout";
import { execute } from "../sandbox/processes";
import { tool } from "../sandbox/tools/catalog";
import { recorded, recordedText, reviewed } from "../unit/fixtures/previews";
import { hasReleases } from "../upstream";
import { INSTALLS_VARIABLE } from "./library-installs";
import { APP, CLUSTER, figure, HOSTS, manifestIn, point, succeeded } from "./scenario";

const installs = process.env[INSTALLS_VARIABLE];
const modulesOf = (way) => join(installs, way, "node_modules");
const scratch = () => mkdtempSync(join(tmpdir(), "library-"));

let sandbox;

beforeAll(async () => {
  sandbox = await startSandbox();
});
afterAll(() => sandbox?.stop());

/** A project that has nothing of the checkout's but what npm installed. */
async function projectWith(way, source, settings = {}) {
  const stack = await sandbox.stack(way, settings, { source: join(checkout, source) });
  unlinkSync(join(stack.dir, "node_modules"));
  symlinkSync(modulesOf(way), join(stack.dir, "node_modules"));
  return stack;
}

/** The installed command, with a real preview on its standard input. */
function reviewOf({ stdout }, way) {
  return execute(join(modulesOf(way), ".bin/cluster-addons"), ["review"], { input: stdout });
}

describe.each(["tarball", "git"])("the package, installed from %s", (way) => {
  test("installs an add-on in another project, which places and checks a workload of its own", async () => {
    const stack = await projectWith(way, "test/e2e/library-program");
    cpSync(APP.manifest, join(stack.dir, "site.yaml"));
    expect(succeeded(await stack.up()).output).toMatch(/site: ready \(after.*the app: ready \(after/s);
    const pods = await sandbox.list("pods", way);
    expect(Object.fromEntries(pods.map(({ metadata, spec }) => [metadata.labels.app, spec.nodeName]))).toEqual({
      site: SYSTEM_NODE,
      app: expect.stringMatching(/^workload-/),
    });
    expect(await stack.outputs()).toEqual({ addons: { site: { namespace: way, version: "v1" } } });
  });

  test("has its licence and schema, no sources, one Pulumi SDK and no Azure SDK", () => {
    const files = readdirSync(join(modulesOf(way), "cluster-addons"));
    expect(files).toEqual(expect.arrayContaining(["LICENSE", "settings.schema.json", "dist"]));
    expect(files).not.toContain("components");
    const { packages } = JSON.parse(readFileSync(join(installs, way, "package-lock.json"), "utf8"));
    expect(Object.keys(packages).filter((path) => /@pulumi\/(pulumi|azure-native)$/.test(path))).toEqual([
      "node_modules/@pulumi/pulumi",
    ]);
  });
});

test("the installed types accept that project, and refuse a grant with no resource group", async () => {
  const folder = scratch();
  symlinkSync(modulesOf("tarball"), join(folder, "node_modules"));
  const files = ["e2e/library-program/index.ts", "types/grants.ts"].map((file, index) => {
    cpSync(join(checkout, "test", file), join(folder, `${index}.ts`));
    return `${index}.ts`;
  });
  const options = ["--strict", "--noEmit", "--skipLibCheck", "--module", "nodenext", "--types", "node"];
  expect(await execute(join(checkout, "node_modules/.bin/tsc"), [...options, ...files], { cwd: folder })).toBe("");
});

test("the example workflows pass actionlint and ShellCheck, and put no expression in a script", async () => {
  const folder = scratch();
  cpSync(join(checkout, "examples/github"), join(folder, ".github"), { recursive: true });
  mkdirSync(join(folder, ".git"));
  expect(await execute(tool("actionlint"), ["-shellcheck", tool("shellcheck")], { cwd: folder })).toBe("");
  const files = readdirSync(join(folder, ".github"), { recursive: true }).filter((name) => name.endsWith(".yml"));
  const scripts = files.flatMap((name) => {
    const { jobs = {}, runs } = load(readFileSync(join(folder, ".github", name), "utf8"));
    return [...Object.values(jobs), runs].flatMap((job) => job?.steps ?? []).flatMap(({ run }) => run ?? []);
  });
  expect(scripts).toContainEqual(expect.stringContaining("cluster-addons review"));
  expect(scripts.filter((script) => script.includes("${{"))).toEqual([]);
});

test("the preview workflow posts a review with Markdown, HTML and shell syntax in it as it is", async () => {
  const { jobs } = load(readFileSync(join(checkout, "examples/github/workflows/preview.yml"), "utf8"));
  const { run } = jobs.preview.steps.find(({ name }) => name === "Comment");
  const folder = scratch();
  symlinkSync(modulesOf("tarball"), join(folder, "node_modules"));
  writeFileSync(join(folder, "preview.json"), recordedText("upgrade"));
  // Stands in for GitHub's CLI: it finds no earlier comment, and keeps the body that it is given.
  const gh = 'for word; do case $word in body=@*) cp "$(echo "$word" | cut -c7-)" posted.md ;; esac; done';
  writeFileSync(join(folder, "gh"), `#!/bin/sh\n${gh}\n`, { mode: 0o755 });
  const env = { ...sandbox.env, PATH: `${folder}:${sandbox.env.PATH}`, STACK: "prod", NUMBER: "1" };
  await execute("bash", ["-eo", "pipefail", "-c", run], { cwd: folder, env });
  const { markdown } = reviewed(recorded("upgrade"));
  expect(markdown).toContain("$(id)");
  expect(readFileSync(join(folder, "posted.md"), "utf8")).toBe(`<!-- cluster-addons prod -->\n${markdown}`);
});

describe.skipIf(!hasReleases)("a platform that pulumi new made", () => {
  const HOST = "app.test";
  const issuer = (kind, name, spec) => ({ apiVersion: "cert-manager.io/v1", kind, metadata: { name }, spec });
  const PRIVATE_CA = [
    issuer("Issuer", "root", { selfSigned: {} }),
    issuer("Certificate", "ca", { isCA: true, commonName: "CA", secretName: "ca", issuerRef: { name: "root" } }),
    issuer("ClusterIssuer", "ca", { ca: { secretName: "ca" } }),
  ];
  let platform, app;

  beforeAll(async () => {
    const source = scratch();
    const args = ["new", join(installs, "repository"), "--name", "platform", "--generate-only", "--yes"];
    await execute(tool("pulumi"), ["--non-interactive", ...args], { cwd: source, env: sandbox.env });
    platform = await sandbox.stack("dev", {}, { source });
  });
  // The settings keep their namespace whatever the project is called.
  const configure = (settings) =>
    platform.configure(
      Object.fromEntries(Object.entries(settings).map(([key, value]) => [`cluster-addons:${key}`, value])),
    );

  test("a first install of every built-in is reviewed in under 8,000 characters", async () => {
    const addons = { "cert-manager": true, "envoy-gateway": true, "ingress-nginx": true, hnc: true };
    configure({ ...CLUSTER, addons, https: { hosts: HOSTS, acme: { server: "staging" } } });
    const review = await reviewOf(succeeded(await platform.preview(["--json"])), "tarball");
    figure("the review of a first install of every built-in", `${review.length} characters`);
    expect(review).toMatch(/^## Preview of `dev`: nothing destructive/);
    for (const name of Object.keys(addons)) expect(review).toContain(`### \`${name}\`: new, `);
    expect(review).toContain("`certificates.cert-manager.io`");
    expect(review.length).toBeLessThan(8000);
  });

  test("while its endpoint is pending, the example app answers 503 and says when to come back", async () => {
    await sandbox.installTraefik();
    const ca = {
      manifest: manifestIn(platform, "ca", PRIVATE_CA),
      namespace: "cert-manager",
      dependsOn: ["cert-manager"],
    };
    const https = { hosts: [HOST], issuerRef: { name: "ca" }, waitForDns: false };
    configure({ ...CLUSTER, addons: { ca }, edge: { gatewayClass: "traefik" }, https });
    succeeded(await platform.up());
    app = await projectWith("tarball", "examples/app", {
      platform: "organization/platform/dev",
      context: sandbox.context,
      image: "sandbox.invalid/example-app",
      tolerations: SYSTEM_PLACEMENT.tolerations,
    });
    succeeded(await app.up());

    const { spec } = await sandbox.get("service", "app", "example-app");
    const ask = () => fetch(`http://${spec.clusterIP}/`);
    await expect.poll(async () => (await ask()).status).toBe(503);
    const reply = await ask();
    expect(reply.headers.get("retry-after")).toBe("15");
    expect((await reply.json()).retry_after_seconds).toBe(15);
  });

  test("once it is ready, the app's own route serves over verified HTTPS", async () => {
    const { edge } = readOutputs(succeeded(await platform.run(["stack", "output", "--json"])).stdout);
    point(sandbox, [HOST], edge.addresses[0]);
    succeeded(await platform.up());
    succeeded(await app.up());
    const root = atob((await sandbox.get("secret", "ca", "cert-manager")).data["ca.crt"]);
    await expect
      .poll(() => visit(`https://${HOST}/`, root))
      .toMatchObject({ status: 200, body: JSON.stringify({ url: `https://${HOST}` }) });
  });

  test("a change that removes its load balancer, certificate and add-ons is flagged at the top of review", async () => {
    configure(CLUSTER);
    // As the drift workflow asks.
    const preview = await platform.preview(["--json", "--expect-no-changes"]);
    expect(preview.code).not.toBe(0);
    const [, top] = (await reviewOf(preview, "git")).split("\n### ");
    expect(top).toMatch(/^Destructive\n\n- \*\*Load balancer removed:\*\* `Gateway cluster-addons\/cluster-addons`/);
    expect(top).toContain("**Certificate removed:** `Certificate cluster-addons/cluster-addons`");
    expect(top).toContain("**Add-on removed:** `cert-manager`");
  });
});
