// Runs every `sh` block of the getting-started pages, unedited and in one shell, in a copy of the checkout.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { load } from "js-yaml";
import { afterEach, beforeAll, describe, expect, test } from "vitest";
import { startSandbox } from "../sandbox";
import { checkout } from "../sandbox/checkout";
import { putCluster } from "../sandbox/stand-ins/azure/estate";
import { hasReleases } from "../upstream";
import { expectOnSystemNode, figure } from "./scenario";

const HOST = "hello.example.org";

/** Stand-ins for the two things that need the internet: npm's registry, and Let's Encrypt, whose place Pebble takes. */
const STAND_INS = `
npm() {
  [ "$*" = ci ] && ln -sfn "$INSTALLED_MODULES" node_modules
}
pulumi() {
  if [ "$1" = up ]; then
    [ "$(command pulumi config get --path https.acme.server)" = production ]
    command pulumi config set-all --path --plaintext "https.acme.server=$CA_URL" \\
      --plaintext "https.acme.caBundle=$CA_BUNDLE" --plaintext "https.trustBundle=$CA_ROOT"
  fi
  command pulumi "$@"
}`;

let sandbox, folder;
const clone = () => join(folder, "clone");

beforeAll(() => {
  folder = mkdtempSync(join(tmpdir(), "getting-started-"));
  const filter = (path) => !/^(node_modules|dist|test|\.git)$/.test(relative(checkout, path));
  cpSync(checkout, clone(), { recursive: true, filter });
});
afterEach(() => sandbox?.stop());

/** `onOutput` gets all that was printed so far. */
async function follow(page, onOutput = (_output) => {}) {
  const blocks = [...readFileSync(join(checkout, "docs", page), "utf8").matchAll(/^```sh\n(.*?)^```/gms)];
  const { url, caBundle, root } = sandbox.acme;
  writeFileSync(join(folder, "root.pem"), root);
  const env = {
    ...sandbox.env,
    INSTALLED_MODULES: join(checkout, "node_modules"),
    CA_URL: url,
    CA_BUNDLE: caBundle,
    CA_ROOT: root,
    CURL_CA_BUNDLE: join(folder, "root.pem"),
    // The reader's "yes".
    PULUMI_SKIP_CONFIRMATIONS: "true",
    npm_config_cache: join(folder, "npm"),
    npm_config_offline: "true",
    npm_config_update_notifier: "false",
  };
  const script = [STAND_INS, "set -v", ...blocks.map(([, commands]) => commands)].join("\n");
  const started = performance.now();
  const shell = spawn("bash", ["-euo", "pipefail", "-c", script], {
    cwd: clone(),
    env,
    stdio: ["ignore", "pipe", "pipe"],
  });
  let output = "";
  for (const stream of [shell.stdout, shell.stderr]) {
    stream.setEncoding("utf8").on("data", (text) => {
      output += text;
      onOutput(output);
    });
  }
  const [code] = await once(shell, "close");
  expect(code, output).toBe(0);
  figure(`seconds for all of ${page}`, Math.round((performance.now() - started) / 1000));

  expect(output, "the app's answer to curl").toContain(`{"host":"${HOST}","path":"/"`);
  expect(output, "the report of status").toMatch(/ok +HTTPS +the chain and the name verify/);
  expect(await sandbox.list("deployments", "hello")).toEqual([]);
  expect(await sandbox.list("deployments", "cert-manager")).toEqual([]);
  expect(await sandbox.get("secret", "cluster-addons-tls", "cluster-addons")).toBeDefined();
}

const configOf = (stack) => load(readFileSync(join(clone(), `Pulumi.${stack}.yaml`), "utf8")).config;

describe.skipIf(!hasReleases)("a reader who follows the page gets the app over HTTPS, and can remove it", () => {
  test("on AKS", async () => {
    sandbox = await startSandbox({ https: true, azure: true });
    putCluster(sandbox.arm, "aks-dev", "rg-cluster");
    sandbox.arm.put("dns:Zone", { zoneName: "example.org", resourceGroupName: "rg-dns" });
    await follow("getting-started-aks.md");
    expectOnSystemNode(sandbox, ["hello", "cert-manager", "envoy-gateway"]);
    expect(sandbox.arm.all("dns:RecordSet")).toEqual([]);
  });

  test("on k3s", async () => {
    sandbox = await startSandbox({ https: true });
    await sandbox.installTraefik();
    for (const { metadata } of await sandbox.list("nodes"))
      await sandbox.kubectl(["patch", "node", metadata.name, "-p", '{"spec":{"taints":null}}']);
    await sandbox.kubectl(["label", "nodes", "--all", "kubernetes.azure.com/mode-", "kubernetes.azure.com/agentpool-"]);
    await follow("getting-started-k3s.md", (output) => {
      const address = new RegExp(`DNS records to create:\\s+${HOST} A ([\\d.]+\\d)\\s`).exec(output)?.[1];
      if (address) sandbox.dns.set(HOST, { a: [address] });
    });
    expect(configOf("k3s")["cluster-addons:edge"]).toEqual({ ingressClass: "traefik" });
    expect(await sandbox.get("deployment", "traefik", "traefik")).toBeDefined();
  });
});
