import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { solverImageIn } from "../../../addons/cert-manager";
import { BUILT_INS } from "../../../addons/table";
import { parseSettings } from "../../../config/settings";
import { finishedObjects } from "../../../plan/addon/addon-plan";
import { loadPlan } from "../../../plan/stack";
import { readManifest } from "../../../sources/manifest";
import { place } from "../../../transforms/placement";
import { ENVOY_GATEWAY } from "../../sandbox/manifests/releases";
import { goPins } from "../../sandbox/tools/go";
import { corpus, hasCorpus, hasReleases, releases } from "../../upstream";
import { emptyStore, OWNER, SYSTEM_POOL } from "../fixtures/plans";

const BASE = { cluster: { context: "dev" }, ...SYSTEM_POOL };

/** Found by their containers, so that a kind that placement does not know would show. */
function podSpecsIn(value) {
  if (typeof value !== "object" || value === null || value.kind === "CustomResourceDefinition") return [];
  return Array.isArray(value.containers) ? [value] : Object.values(value).flatMap(podSpecsIn);
}

function expectPlaced(objects) {
  const pods = podSpecsIn(objects);
  expect(pods.length).toBeGreaterThan(0);
  for (const { nodeSelector, tolerations } of pods) {
    expect(nodeSelector).toMatchObject({ "kubernetes.azure.com/mode": "system" });
    expect(tolerations.filter(({ key = "CriticalAddonsOnly" }) => key === "CriticalAddonsOnly")).not.toEqual([]);
  }
}

describe.skipIf(!hasReleases)("upstream's release", () => {
  // A release that the mirror lacks must fail the test, not start a download.
  beforeAll(() => {
    vi.stubGlobal("fetch", () => Promise.reject(new Error("unit tests download nothing")));
    return () => vi.unstubAllGlobals();
  });
  // Where the mirror lacks this one, the sandbox assembles it, and the end-to-end tests hold it to its pin and placement.
  const leftToSandbox = existsSync(join(releases, ENVOY_GATEWAY.path)) ? undefined : ENVOY_GATEWAY.sha256;
  const pinned = [...BUILT_INS.values()].flatMap(({ name, pins }) =>
    [...pins].filter(([, pin]) => pin !== leftToSandbox).map(([version]) => [name, version]),
  );

  async function planned(name, version) {
    const settings = parseSettings({ ...BASE, addons: { [name]: { version } } });
    const { addons } = await loadPlan(settings, OWNER, { ...emptyStore(), mirror: releases });
    return finishedObjects(addons.find((addon) => addon.name === name));
  }

  test.each(pinned)("%s %s matches its pin, and has every pod placed", async (name, version) => {
    expectPlaced(await planned(name, version));
  });

  test("cert-manager names the solver's image", async () => {
    expect(solverImageIn(await planned("cert-manager"))).toContain("cert-manager-acmesolver");
  });
});

test("Envoy Gateway's default is the release that the sandbox builds and serves", () => {
  const { defaultVersion: version, pins, url } = BUILT_INS.get("envoy-gateway");
  expect(ENVOY_GATEWAY).toMatchObject({ version, sha256: pins.get(version), url: url(version) });
  expect(goPins("envoy-gateway")).toContain(`github.com/envoyproxy/gateway ${version} `);
});

test.skipIf(!hasCorpus)("other projects' manifests are read, and have every pod placed", () => {
  const { placement } = parseSettings(BASE);
  const files = readdirSync(corpus).filter((name) => name.endsWith(".yaml"));
  const objects = files.flatMap((name) => readManifest(readFileSync(join(corpus, name)), name));
  expectPlaced(objects.map(({ object }) => place(object, placement)));
});
