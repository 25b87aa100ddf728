import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { solverImageIn } from "../../../addons/cert-manager";
import { BUILT_INS } from "../../../addons/table";
import { parseSettings } from "../../../config/settings";
import { finishedObjects } from "../../../plan/addon/addon-plan";
import { loadPlan } from "../../../plan/stack";
import { readManifest } from "../../../sources/manifest";
import { place } from "../../../transforms/placement";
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
  const pinned = [...BUILT_INS.values()].flatMap(({ name, pins }) =>
    [...pins.keys()].map((version) => [name, version]),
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

test.skipIf(!hasCorpus)("other projects' manifests are read, and have every pod placed", () => {
  const { placement } = parseSettings(BASE);
  const files = readdirSync(corpus).filter((name) => name.endsWith(".yaml"));
  const objects = files.flatMap((name) => readManifest(readFileSync(join(corpus, name)), name));
  expectPlaced(objects.map(({ object }) => place(object, placement)));
});
