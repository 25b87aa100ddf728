// Users' machines and logins: credentials that rotate, a login with few rights, and a company's network.

import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer as createHttpsServer } from "node:https";
import { join } from "node:path";
import { connect, createServer } from "node:tls";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { sha256 } from "../../kube/digest";
import { startSandbox } from "../sandbox";
import { NODE_ADDRESS } from "../sandbox/addresses";
import { selfSigned } from "../unit/fixtures/certificates";
import { folderWith } from "../unit/fixtures/files";
import { onLoopback } from "../unit/stand-ins/loopback";
import { serveProxy } from "../unit/stand-ins/proxy";
import { hasReleases } from "../upstream";
import { status } from "./commands";
import { configMap, deployment, service, viewerBinding, WIDGET_CRD } from "./objects";
import { APP, CLUSTER, errorOf, expectSite, httpsFrom, manifestIn, point, startUp, succeeded } from "./scenario";

const RBAC = "rbac.authorization.k8s.io";
const OUR_FIX = /then pulumi up once, without --refresh\. Do not set PULUMI_K8S_DELETE_UNREACHABLE/;
/** What a check or an action prints when it has run. */
const RAN = /\(after [\d.]+ s\)/;

let sandbox, cluster;

beforeAll(async () => {
  sandbox = await startSandbox({ https: true });
  cluster = JSON.parse(await sandbox.kubectl(["config", "view", "--raw", "-o", "json"])).clusters[0].cluster;
});
afterAll(() => sandbox?.stop());

function kubeconfigOf(user, server = cluster) {
  const name = sandbox.context;
  return JSON.stringify({
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name, cluster: server }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name } }],
  });
}

function useFile(stack, kubeconfig) {
  stack.env.KUBECONFIG = join(stack.dir, "kubeconfig");
  writeFileSync(stack.env.KUBECONFIG, kubeconfig);
}

function configure(stack, objects, more = {}) {
  const addon = { manifest: manifestIn(stack, "addon", objects), namespace: stack.name };
  stack.configure({ ...CLUSTER, addons: { app: addon }, ...more });
}

async function adminToken(name) {
  await sandbox.kubectl(["create", "serviceaccount", name]);
  await sandbox.kubectl([
    "create",
    "clusterrolebinding",
    name,
    "--clusterrole=cluster-admin",
    `--serviceaccount=default:${name}`,
  ]);
  return (await sandbox.kubectl(["create", "token", name])).trim();
}

/** The API server remembers a good token for some seconds. */
async function revoke(name, token) {
  await sandbox.kubectl(["delete", "serviceaccount", name]);
  await expect.poll(() => sandbox.kubectl(["get", "nodes", "--token", token]).catch(String)).toContain("Unauthorized");
}

/** Stands in for an API server whose CA can rotate: a TLS relay in front of the real one. */
async function rotatingFront() {
  const ca = atob(cluster["certificate-authority-data"]);
  const front = createServer((client) => {
    const upstream = connect({ host: NODE_ADDRESS, port: 6443, ca });
    for (const socket of [client, upstream]) socket.on("error", () => socket.destroy());
    client.on("close", () => upstream.destroy());
    client.pipe(upstream).pipe(client);
  });
  const server = `https://127.0.0.1:${await onLoopback(front)}`;
  return () => {
    const { cert, key } = selfSigned(["127.0.0.1"]);
    front.setSecureContext({ cert, key });
    return { server, "certificate-authority-data": btoa(cert) };
  };
}

/** A mount, since no mode keeps root out. It exists in the sandbox's namespace only. */
function readOnlyFolder() {
  const folder = folderWith();
  execFileSync("mount", ["-t", "tmpfs", "-o", "ro", "tmpfs", folder]);
  onTestFinished(() => void execFileSync("umount", [folder]));
  return folder;
}

const urnsIn = (stack) =>
  JSON.parse(stack.stateText())
    .checkpoint.latest.resources.map(({ urn }) => urn)
    .sort();

test("when the token and the CA of the kubeconfig setting rotate, every command gives our fix, and the fix reruns nothing", async () => {
  const rotateCa = await rotatingFront();
  const [first, second] = [await adminToken("first"), await adminToken("second")];
  const stack = await sandbox.stack("stored", {});
  stack.env.KUBECONFIG = "/nonexistent";
  configure(stack, [deployment("app"), service("app")]);
  await stack.setSecret("kubeconfig", kubeconfigOf({ token: first }, rotateCa()));
  expect(succeeded(await stack.up()).output).toMatch(RAN);
  const before = urnsIn(stack);

  await revoke("first", first);
  expect(await status(stack)).toMatchObject({ code: 3, output: expect.stringMatching(OUR_FIX) });
  const destroyed = errorOf(await stack.destroy());
  expect(destroyed).toMatch(/answered 401/);
  expect(destroyed).toMatch(OUR_FIX);
  expect(destroyed).not.toContain("unreachable cluster");

  await stack.setSecret("kubeconfig", kubeconfigOf({ token: second }, rotateCa()));
  const refreshed = errorOf(await stack.up(["--refresh"]));
  expect(refreshed).toContain("If the cluster's CA has rotated");
  expect(refreshed).toMatch(OUR_FIX);
  expect(urnsIn(stack)).toEqual(before);

  configure(stack, [deployment("app"), service("app")], { timeoutSeconds: 321 });
  const { output } = succeeded(await stack.up());
  expect(output).not.toMatch(RAN);
  expect(output).not.toMatch(/replac|creat|Command main-(claim|app-ready) updat/);
  succeeded(await status(stack));

  // A check that does run again gets the new token and its new task.
  configure(stack, [deployment("app"), service("app"), deployment("more")], { timeoutSeconds: 321 });
  expect(succeeded(await stack.up(["--refresh"])).output).toMatch(RAN);
  const { resources } = JSON.parse(stack.stateText()).checkpoint.latest;
  const check = resources.find(({ urn }) => urn.endsWith("Command::main-app-ready"));
  expect(check.inputs.environment.CLUSTER_ADDONS_TASK).toMatch(/"timeoutSeconds":321.*"name":"more"/);
  expect(stack.stateText()).not.toContain(second);
  succeeded(await stack.destroy());
  expect(await sandbox.list("deployments", "stored")).toEqual([]);
});

test("with this machine's kubeconfig, a plugin's token may end in a wait, and a new CA changes nothing", async () => {
  const rotateCa = await rotatingFront();
  const [early, late] = [await adminToken("early"), await adminToken("late")];
  const stack = await sandbox.stack("ambient", {});
  const apiVersion = "client.authentication.k8s.io/v1";
  const issue = (token) => {
    const credential = JSON.stringify({ apiVersion, kind: "ExecCredential", status: { token } });
    writeFileSync(join(stack.dir, "login"), `#!/bin/sh\necho '${credential}'\n`, { mode: 0o700 });
  };
  const user = { exec: { apiVersion, command: "./login", interactiveMode: "Never" } };
  issue(early);
  useFile(stack, kubeconfigOf(user, rotateCa()));
  configure(stack, [deployment("app", { pod: { volumes: [{ name: "a", configMap: { name: "awaited" } }] } })]);
  const up = startUp(stack);
  await up.says(/Waiting for app/);
  issue(late);
  await revoke("early", early);
  await sandbox.apply(configMap("awaited", { namespace: "ambient" }));
  succeeded(await up.done);

  useFile(stack, kubeconfigOf(user, rotateCa()));
  expect(succeeded(await stack.up(["--refresh"])).output).toMatch(/Resources:\s+\d+ unchanged\s+Duration/);
  succeeded(await status(stack));
  succeeded(await stack.destroy());
});

test("a login that may read everything is told every right that it lacks, and those are enough", async () => {
  const grant = (...rules) =>
    sandbox.apply({ apiVersion: `${RBAC}/v1`, kind: "ClusterRole", metadata: { name: "narrow" }, rules });
  const rule = (verbs, ...resources) => ({ apiGroups: ["*"], resources, verbs });
  const held = [rule(["get", "list", "watch"], "*"), rule(["create", "patch"], "namespaces", "configmaps")];
  await grant(...held);
  await sandbox.kubectl(["create", "clusterrolebinding", "narrow", "--clusterrole=narrow", "--group=narrow"]);
  const stack = await sandbox.stack("narrow", {});
  useFile(stack, kubeconfigOf({ token: sandbox.token, as: "jo", "as-groups": ["narrow"] }));
  const role = { apiVersion: `${RBAC}/v1`, kind: "Role", metadata: { name: "app" }, rules: [rule(["delete"], "pods")] };
  const widget = { apiVersion: "example.test/v1", kind: "Widget", metadata: { name: "one" } };
  configure(stack, [deployment("app"), configMap("app"), role, viewerBinding("app"), WIDGET_CRD, widget]);

  const refusal = errorOf(await stack.up());
  const lines = [...refusal.matchAll(/^ +([a-z, ]+) on (\w+) \(.*$/gm)];
  expect(lines.map(([line]) => line.trim()).sort()).toEqual([
    `create, patch on clusterrolebindings (${RBAC})`,
    "create, patch on customresourcedefinitions (apiextensions.k8s.io)",
    "create, patch on deployments (apps) in narrow",
    "create, patch on widgets (example.test) in narrow",
    `create, patch, escalate on roles (${RBAC}) in narrow`,
  ]);
  expect(await sandbox.get("namespace", "narrow")).toBeUndefined();

  await grant(...held, ...lines.map(([, verbs, resource]) => rule(verbs.split(", "), resource)));
  succeeded(await stack.up());
});

test.skipIf(!hasReleases)(
  "behind a proxy, with a company's CA and a home that cannot be written, only the download takes the proxy",
  async () => {
    const company = selfSigned(["files.corp.test"]);
    const manifest = readFileSync(APP.manifest);
    const files = await onLoopback(createHttpsServer(company, (_, response) => response.end(manifest)));
    const proxy = await serveProxy({ "files.corp.test": files }, "me:s3cret");
    const hosts = ["shop.test"];
    point(sandbox, hosts, sandbox.loadBalancer.nextAddress);
    const site = { ...APP, manifest: "https://files.corp.test/app.yaml", sha256: sha256(manifest) };
    const stack = await sandbox.stack("company", {
      ...CLUSTER,
      addons: { site },
      https: httpsFrom(sandbox.acme, hosts),
    });
    const caFile = join(stack.dir, "company.pem");
    writeFileSync(caFile, company.cert);
    const url = `http://me:s3cret@${proxy.host}`;
    // The API server and the CA are in that range, and the edge is not.
    const env = { HTTPS_PROXY: url, HTTP_PROXY: url, NO_PROXY: `${NODE_ADDRESS}/32`, HOME: readOnlyFolder() };

    expect(errorOf(await stack.preview([], { env: { ...env, NODE_EXTRA_CA_CERTS: "" } }))).toContain(
      "set NODE_EXTRA_CA_CERTS",
    );
    const { output } = succeeded(await stack.up([], { env: { ...env, NODE_EXTRA_CA_CERTS: caFile } }));
    expect(output).toContain("cannot be written, so downloads are kept in");
    expect(output + stack.stateText()).not.toContain("s3cret");
    expect(proxy.asked).toEqual(Array(2).fill("CONNECT files.corp.test:443"));
    await expectSite(hosts, sandbox.acme.root);
  },
);
