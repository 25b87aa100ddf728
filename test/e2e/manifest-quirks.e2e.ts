// Manifests that kubectl installs without a word, and that need care here.
import { afterAll, beforeAll, expect, test } from "vitest";
import { parsePreview } from "../../review/preview";
import { reviewOf } from "../../review/review";
import { startSandbox } from "../sandbox";
import { crdWith, fields, TEXT } from "../unit/fixtures/crd-schemas";
import { crd, object } from "../unit/fixtures/objects";
import { faultsOf, status } from "./commands";
import { configMap, deployment } from "./objects";
import { CLUSTER, errorOf, expectQuiet, manifestIn, phasesOf, succeeded } from "./scenario";

const READY_COLUMN = { name: "Ready", type: "string", jsonPath: '.status.conditions[?(@.type=="Ready")].status' };

function clusterWide(kind, more = {}) {
  const made = crd(kind, "outside.test", { scope: "Cluster" });
  const openAPIV3Schema = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
  Object.assign(made.spec.versions[0], { schema: { openAPIV3Schema }, ...more });
  return made;
}

const variables = (...pairs) => pairs.map((pair) => ({ name: pair.split("=")[0], value: pair.split("=")[1] }));
const TWICE = deployment("twice", {
  pod: {
    imagePullSecrets: [{ name: "pull" }, { name: "pull" }],
    hostAliases: ["a.test", "b.test"].map((host) => ({ ip: "192.0.2.1", hostnames: [host] })),
    containers: [
      {
        name: "main",
        image: "sandbox.invalid/idle:1",
        env: variables("LEVEL=info", "FIRST=$(LEVEL)", "LEVEL=debug"),
        ports: ["metrics", "http"].map((name) => ({ name, containerPort: 8080 })),
      },
    ],
  },
});

let sandbox, stack;
const read = async (...args) => JSON.parse(await sandbox.kubectl(["get", ...args, "-o", "json"]));

function configure({ basket = fields({ coupon: TEXT, owner: TEXT }), zones = {} } = {}) {
  const extras = [
    clusterWide("Extra", { additionalPrinterColumns: [READY_COLUMN] }),
    object("outside.test/v1", "Extra", "spare"),
  ];
  const addons = {
    shop: { manifest: manifestIn(stack, "shop", [TWICE, crdWith({ v1: basket })]), namespace: "shop" },
    extras: { manifest: manifestIn(stack, "extras", extras), timeoutSeconds: 20 },
    zones: {
      manifest: manifestIn(stack, "zones", [object("outside.test/v1", "Zone", "north"), configMap("zones")]),
      namespace: "zones",
      ...zones,
    },
  };
  stack.configure({ ...CLUSTER, addons });
}

let installed;

beforeAll(async () => {
  sandbox = await startSandbox();
  await sandbox.apply(clusterWide("Zone"));
  stack = await sandbox.stack("dev", CLUSTER);
  configure();
  installed = phasesOf(succeeded(await stack.up()).output).update;
});
afterAll(() => sandbox?.stop());

test("repeated keys are installed as kubectl would, with a warning that has file and line", async () => {
  expect(installed).toMatch(/warning: \S*shop.yaml:1 Deployment twice: the container main sets LEVEL more than once/);
  const [{ env, ports }] = (await read("deployment", "twice", "-n", "shop")).spec.template.spec.containers;
  expect(env).toEqual(variables("FIRST=info", "LEVEL=debug"));
  expect(ports).toEqual([{ name: "http", containerPort: 8080, protocol: "TCP" }]);
});

test("a resource that no controller reports on is a warning, and a second up and status agree", async () => {
  expect(installed).toMatch(/warning: No controller has written a status.*\s+Extra spare/);
  await expectQuiet(stack);
  expect(succeeded(await status(stack)).stdout).toContain("no controller has written a status for Extra spare");
});

test("review flags a field that a CRD loses, until the CRD is applied", async () => {
  const review = async () =>
    reviewOf(parsePreview(succeeded(await stack.preview(["--json"])).stdout, "the preview")).markdown;
  configure({ basket: fields({ owner: TEXT }, { required: ["owner"] }) });
  const before = await review();
  expect(before).toContain("**CRD field removed:** `spec.coupon` from `baskets.shop.test` `v1`");
  expect(before).toContain("- CRD `baskets.shop.test` `v1` now requires `spec.owner`");
  succeeded(await stack.up(["--skip-preview"]));
  const after = await review();
  expect(after).toContain("no changes");
  expect(after).not.toContain("baskets");
});

test("a cluster-wide kind from outside the stack gets no namespace, and survives a plan that gives it one", async () => {
  const planned = () =>
    JSON.parse(stack.stateText()).checkpoint.latest.resources.find(({ type }) => type.endsWith(":Zone"));
  const { uid } = (await read("zone", "north")).metadata;
  expect(planned().inputs.metadata.namespace).toBeUndefined();
  for (const [zones, name] of [
    [{ dependsOn: ["shop"] }, "Zone/zones/north"],
    [{}, "Zone/north"],
  ]) {
    configure({ zones });
    succeeded(await stack.up(["--skip-preview"]));
    expect(planned().urn).toContain(name);
    expect((await read("zone", "north")).metadata.uid).toBe(uid);
  }
});

test("a failure that the controller reports later is seen by status and by up", async () => {
  const conditions = [{ type: "Ready", status: "False", reason: "NoQuota" }];
  const patch = JSON.stringify({ status: { conditions } });
  await sandbox.kubectl(["patch", "extra", "spare", "--type=merge", "--field-manager=operator", "-p", patch]);
  expect(await faultsOf(stack)).toEqual([expect.stringContaining("Extra spare: not Ready: NoQuota")]);
  expect(errorOf(await stack.up(["--skip-preview"]))).toContain("Extra spare: not Ready: NoQuota");
});
