// Seeded properties of the YAML reader and the settings: any input ends in a result or a Failure.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { neededAddons, parseSettings } from "../../../config/settings";
import { Failure } from "../../../errors/failure";
import { readYaml, writeYaml } from "../../../kube/yaml";
import { partsOf, planStack } from "../../../plan/stack";
import { readManifest } from "../../../sources/manifest";
import { OWNER } from "../fixtures/plans";

const SEEDED = { seed: 20_260_301, numRuns: Number(process.env.PROPERTY_RUNS ?? 400) };
const textOf = (name) => readFileSync(join(__dirname, "../fixtures/manifests", `${name}.yaml`));
const BUILT_IN = ["cert-manager", "envoy-gateway", "hnc", "ingress-nginx"];
const MANIFESTS = new Map(BUILT_IN.map((name) => [name, readManifest(textOf(name), name)]));

const SETTINGS = {
  cluster: { context: "dev" },
  placement: {
    pool: "system",
    tolerations: ["a=b:NoSchedule", { key: "c", operator: "Exists" }],
    nodeSelector: { d: "e" },
  },
  addons: {
    hnc: { replicas: 2, excludedNamespaces: ["ci"], dependsOn: ["cert-manager"], timeoutSeconds: 5, placement: false },
    "cert-manager": {
      patches: [
        {
          target: { kind: "Deployment" },
          patch: { spec: { template: { spec: { containers: [{ name: "x", image: "x" }] } } } },
        },
      ],
    },
  },
  edge: { controller: "envoy-gateway", serviceAnnotations: { a: "b" }, allowedRouteNamespaces: ["web"], probe: true },
  https: {
    hosts: ["example.test"],
    acme: { server: "staging", email: "ops@example.test" },
    routes: [{ host: "example.test", path: "/", namespace: "web", service: "site", port: 80 }],
  },
  imageRegistry: "acr.test",
};

function planned(input, manifests = MANIFESTS) {
  const settings = parseSettings(input);
  const listed = Object.keys(settings.addons).filter((name) => settings.addons[name]);
  const loaded = [...new Set([...listed, ...neededAddons(settings)])].map((name) => ({
    name,
    settings: typeof settings.addons[name] === "object" ? settings.addons[name] : {},
    source: { addon: name, path: name },
    manifest: manifests.get(name) ?? [],
  }));
  return partsOf(planStack(settings, OWNER, loaded));
}

/** Runs the property, and shows that its inputs fell on both sides. */
function expectResultOrFailure(inputs, work) {
  const outcomes = new Set();
  fc.assert(
    fc.property(inputs, (input) => {
      try {
        work(input);
        outcomes.add("result");
      } catch (error) {
        if (!(error instanceof Failure) || error.exitCode !== 2) throw error;
        outcomes.add("failure");
      }
    }),
    SEEDED,
  );
  expect([...outcomes].sort()).toEqual(["failure", "result"]);
}

function pathsIn(value) {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, item]) => [[key], ...pathsIn(item).map((path) => [key, ...path])]);
}

const odd = fc.oneof(
  fc.jsonValue({ maxDepth: 2 }),
  fc.constantFrom(undefined, null, true, false, "", 0, [], {}, [null], "__proto__", "a"),
);
const withOneValueChanged = (whole) =>
  fc.tuple(fc.constantFrom(...pathsIn(whole)), odd).map(([path, value]) => {
    const copy = structuredClone(whole);
    path.slice(0, -1).reduce((holder, key) => holder[key], copy)[path.at(-1)] = value;
    return copy;
  });

test("what we write as YAML, we read back the same", () => {
  const tricky = fc.constantFrom(
    "yes",
    "on",
    "n",
    "0644",
    "1e3",
    "1_0",
    "~",
    "null",
    "<<",
    "=",
    "1:30",
    "2001-12-14",
    ".inf",
    "---",
    "a\n---\nb",
  );
  const text = fc.oneof(tricky, fc.string(), fc.string({ unit: "grapheme" }));
  const { map } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      text,
      fc.integer(),
      fc.boolean(),
      fc.array(tie("value"), { maxLength: 3 }),
      tie("map"),
    ),
    map: fc.dictionary(text, tie("value"), { maxKeys: 4, noNullPrototype: true }),
  }));
  fc.assert(
    fc.property(map, (value) => {
      for (const written of [writeYaml(value), JSON.stringify(value)])
        expect(readYaml(written, "file")[0].value).toEqual(value);
    }),
    SEEDED,
  );
});

test("a manifest with damaged bytes ends in a plan or a clear error", () => {
  const clean = textOf("hnc");
  const piece = fc.oneof(
    fc.uint8Array({ maxLength: 3 }),
    fc.constantFrom(..."\t\n\r:-[]{}&*!|>%'\"#", "\n---\n", "<<: ", "!!set ", "? "),
  );
  const damaged = fc
    .array(fc.tuple(fc.nat(clean.length), fc.nat(20), piece), { minLength: 1, maxLength: 3 })
    .map((edits) =>
      edits.reduce(
        (bytes, [at, cut, added]) =>
          Buffer.concat([bytes.subarray(0, at), Buffer.from(added), bytes.subarray(at + cut)]),
        clean,
      ),
    );
  expectResultOrFailure(damaged, (bytes) =>
    planned(SETTINGS, new Map([...MANIFESTS, ["hnc", readManifest(bytes, "hnc.yaml")]])),
  );
});

test.each(["hnc", "cert-manager"])(
  "%s's manifest with any value of a wrong type ends in a plan or a clear error",
  (name) => {
    expectResultOrFailure(withOneValueChanged(MANIFESTS.get(name).map(({ object }) => object)), (objects) =>
      planned(SETTINGS, new Map([...MANIFESTS, [name, readManifest(Buffer.from(JSON.stringify(objects)), name)]])),
    );
  },
);

test("settings with any value changed end in a plan or a clear error", () => {
  expectResultOrFailure(withOneValueChanged(SETTINGS), planned);
});

test("a misspelt key is always refused by its path", () => {
  const fixedKeys = pathsIn(SETTINGS).filter(
    (path) => !/nodeSelector\.|Annotations\.|patch\.|\.\d+$/.test(path.join(".")),
  );
  fc.assert(
    fc.property(fc.constantFrom(...fixedKeys.filter((path) => path.length !== 2 || path[0] !== "addons")), (path) => {
      const copy = structuredClone(SETTINGS);
      const holder = path.slice(0, -1).reduce((value, key) => value[key], copy);
      holder[`${path.at(-1)}x`] = holder[path.at(-1)];
      expect(() => parseSettings(copy)).toThrow(`${path.join(".").replace(/\.(\d+)/g, "[$1]")}x is not a setting`);
    }),
    { ...SEEDED, numRuns: 100 },
  );
});
