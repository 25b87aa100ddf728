// From a cluster to a stack file that previews cleanly, and files of settings as the real Pulumi hands them over.

import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { load } from "js-yaml";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startSandbox } from "../sandbox";
import { hasReleases } from "../upstream";
import { cli } from "./commands";
import { errorOf, expectQuiet, manifestIn, succeeded } from "./scenario";

let sandbox;
const fileOf = (stack) => join(stack.dir, `Pulumi.${stack.name}.yaml`);

/** A stack whose file is as `pulumi stack init` leaves it. */
async function freshStack(name) {
  const stack = await sandbox.stack(name, {});
  writeFileSync(fileOf(stack), `encryptionsalt: ${load(readFileSync(fileOf(stack), "utf8")).encryptionsalt}\n`);
  return stack;
}

beforeAll(async () => {
  sandbox = await startSandbox();
});
afterAll(() => sandbox?.stop());

describe("a stack that extends a file", () => {
  test("gets the objects that render shows, with dates, octal numbers, flags and nulls as they were meant", async () => {
    const stack = await freshStack("layers");
    const map = (name) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data: { old: "a" } });
    const addons = Object.fromEntries(
      ["kept", "dropped"].map((name) => [
        name,
        { manifest: manifestIn(stack, name, [map(name)]), namespace: "default" },
      ]),
    );
    const base = join(stack.dir, "platform.yaml");
    writeFileSync(base, JSON.stringify({ cluster: { context: "sandbox" }, addons, edge: { gatewayClass: "none" } }));
    const own = `config:
  cluster-addons:extends: [./platform.yaml]
  cluster-addons:edge: null
  cluster-addons:addons:
    dropped: null
    kept:
      patches:
        - target: { kind: ConfigMap }
          patch: { data: { day: 2024-03-01, mode: 0440, old: null } }
`;
    writeFileSync(fileOf(stack), readFileSync(fileOf(stack), "utf8") + own);
    const rendered = async () => JSON.parse(succeeded(await cli(stack, "render", fileOf(stack), "--json")).stdout);
    succeeded(await stack.up());
    const { data } = await sandbox.get("configmap", "kept");
    expect(data).toEqual({ day: "2024-03-01", mode: "0440" });
    expect((await rendered()).map((object) => object.data)).toEqual([data]);
    await expectQuiet(stack);

    // Pulumi now writes the whole file again, in its own spelling.
    succeeded(
      await stack.run(["config", "set", "--path", "addons.kept.patches[0].patch.metadata.annotations.on", "true"]),
    );
    succeeded(await stack.up());
    const live = await sandbox.get("configmap", "kept");
    expect([live.metadata.annotations.on, live.data.day]).toEqual(["true", "2024-03-01"]);
    expect((await rendered()).map((object) => object.data)).toEqual([live.data]);

    writeFileSync(base, readFileSync(base, "utf8").replaceAll('"default"', '"Bad"'));
    const told = "addons.kept.namespace (in ./platform.yaml) is";
    expect(errorOf(await stack.preview())).toContain(told);
    expect((await cli(stack, "render", fileOf(stack))).output).toContain(told);
  });
});

describe.skipIf(!hasReleases)("init writes a file that previews cleanly, unedited but for the hosts,", () => {
  async function initialised(name, ...options) {
    const stack = await freshStack(name);
    succeeded(await cli(stack, "init", "--stack", name, ...options));
    const text = readFileSync(fileOf(stack), "utf8").replaceAll("app.example.org", "shop.example.net");
    writeFileSync(fileOf(stack), text);
    expect(succeeded(await stack.preview()).output).toMatch(/\d+ to create/);
    return { stack, text, config: load(text).config };
  }

  test("on a tainted AKS-like cluster, and overwrites nothing", async () => {
    const { stack, text, config } = await initialised("aks");
    expect(config["cluster-addons:placement"]).toEqual({ pool: "system" });
    expect(await cli(stack, "init", "--stack", "aks")).toMatchObject({
      code: 2,
      output: expect.stringContaining("overwrites nothing"),
    });
    expect(readFileSync(fileOf(stack), "utf8")).toBe(text);
    rmSync(fileOf(stack));
    expect(succeeded(await cli(stack, "init", "--stack", "aks")).stdout).toContain("pulumi stack init aks");
  });

  test("on one that has cert-manager already", async () => {
    const other = await sandbox.stack("other", {
      cluster: { context: "sandbox" },
      placement: { pool: "system" },
      addons: { "cert-manager": true },
    });
    succeeded(await other.up());
    const { config } = await initialised("second", "--context", "sandbox");
    expect(config["cluster-addons:addons"]).toEqual({ "cert-manager": { existing: true } });
    succeeded(await other.destroy());
  });

  test("on a stock k3s-like one with Traefik", async () => {
    await sandbox.installTraefik();
    for (const { metadata } of await sandbox.list("nodes"))
      await sandbox.kubectl(["patch", "node", metadata.name, "-p", '{"spec":{"taints":null}}']);
    await sandbox.kubectl(["label", "nodes", "--all", "kubernetes.azure.com/mode-", "kubernetes.azure.com/agentpool-"]);
    const { config } = await initialised("k3s");
    expect(Object.keys(config)).toEqual(["cluster-addons:cluster", "cluster-addons:edge", "cluster-addons:https"]);
    expect(config["cluster-addons:edge"]).toEqual({ ingressClass: "traefik" });
  });
});
