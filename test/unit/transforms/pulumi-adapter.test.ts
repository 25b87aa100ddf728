import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { expect, test } from "vitest";
import { annotate } from "../../../kube/object";
import { objectTransformation, placementTransformation } from "../../../transforms/pulumi-adapter";
import { object } from "../fixtures/objects";
import { runProgram } from "../stand-ins/engine";

const PLACEMENT = {
  tolerations: [{ key: "CriticalAddonsOnly", operator: "Exists" }],
  nodeSelector: { pool: "system" },
};
const SPEC = { template: { spec: { containers: [] } } };

/** The inputs of the resource `it`, which `create` makes under a component with the transformation. */
async function inputsUnder(transformation, create) {
  const run = await runProgram(() => {
    create({
      parent: new pulumi.ComponentResource("test:index:App", "app", {}, { transformations: [transformation] }),
    });
  });
  return run.named("it").inputs;
}

test("placement reaches a program's own Deployment, whose spec holds Outputs", async () => {
  const spec = { template: pulumi.output({ spec: { nodeSelector: { zone: pulumi.output("a") } } }) };
  const inputs = await inputsUnder(
    placementTransformation(PLACEMENT),
    (opts) => new k8s.apps.v1.Deployment("it", { spec }, opts),
  );
  expect(inputs.spec.template.spec).toEqual({ ...PLACEMENT, nodeSelector: { pool: "system", zone: "a" } });
});

test("placement reaches a Pod, in the core group", async () => {
  const create = (opts) => new pulumi.CustomResource("kubernetes:core/v1:Pod", "it", { spec: {} }, opts);
  expect((await inputsUnder(placementTransformation(PLACEMENT), create)).spec).toEqual(PLACEMENT);
});

test.each(["kubernetes:batch.example.test/v1:Job", "kubernetes:apps/v1:DeploymentPatch", "other:apps/v1:Deployment"])(
  "placement leaves a %s alone",
  async (type) => {
    const create = (opts) => new pulumi.CustomResource(type, "it", { spec: SPEC }, opts);
    expect(await inputsUnder(placementTransformation(PLACEMENT), create)).toEqual({ spec: SPEC });
  },
);

test.each([
  ["kubernetes:core/v1:ConfigMap", { seen: "yes" }],
  ["other:index:Thing", undefined],
])("an object transformation gives a %s the annotations %j", async (type, annotations) => {
  const mark = objectTransformation((given) => annotate(given, { seen: "yes" }));
  const create = (opts) => new pulumi.CustomResource(type, "it", object("v1", "ConfigMap", "app/it"), opts);
  expect((await inputsUnder(mark, create)).metadata.annotations).toEqual(annotations);
});

test("placement is refused for a Helm release, whose objects Pulumi never sees", () => {
  const release = { type: "kubernetes:helm.sh/v3:Release", name: "app", props: {}, opts: {} };
  expect(() => placementTransformation(PLACEMENT)(release)).toThrow(/cannot place the Helm release app/);
});
