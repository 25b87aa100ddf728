import * as pulumi from "@pulumi/pulumi";
import { expect, test } from "vitest";
import { markChartSecrets } from "../../../components/chart-secrets";
import { FIELDS_ANNOTATION } from "../../../kube/fingerprint";
import { workload } from "../fixtures/objects";
import { COMMAND, isSecret, runProgram } from "../stand-ins/engine";

const of = { kind: "Deployment", name: "web" };
const MAIN = ["spec", "template", "spec", "containers", 0];
const FIELDS = [
  { of, path: [...MAIN, "args", 0], value: "--token=hunter2" },
  { of, path: [...MAIN, "image"], value: "a.test/hunter2:1" },
  { of, path: [...MAIN, "ports", 0, "containerPort"], value: 4711 },
];

async function marked(name, containers) {
  const metadata = { annotations: { [FIELDS_ANNOTATION]: "digest" } };
  const opts = { transformations: [markChartSecrets(FIELDS)] };
  const { named } = await runProgram(() => {
    const props = workload("Deployment", name, { metadata, pod: { containers } });
    new pulumi.CustomResource("kubernetes:apps/v1:Deployment", "object", props, opts);
    new pulumi.CustomResource(COMMAND, "check", { triggers: ["digest"] }, opts);
  });
  const shown = (inputs) => JSON.parse(JSON.stringify(inputs, (_, item) => (isSecret(item) ? "[secret]" : item)));
  return { object: shown(named("object").inputs), check: shown(named("check").inputs) };
}

test("a field stays secret where a patch has moved it or a registry has changed it, and its neighbours stay readable", async () => {
  const { object, check } = await marked("web", [
    { name: "added", args: ["--plain"] },
    { name: "main", args: ["--first", "--token=hunter2"], image: "b.test/hunter2:1", ports: [{ containerPort: 4711 }] },
  ]);
  expect(object.spec.template.spec.containers).toEqual([
    { name: "added", args: ["--plain"] },
    { name: "main", args: ["--first", "[secret]"], image: "[secret]", ports: [{ containerPort: "[secret]" }] },
  ]);
  expect([object.metadata.annotations[FIELDS_ANNOTATION], ...check.triggers]).toEqual(Array(3).fill("[secret]"));
});

test("another object of the chart has no secret", async () => {
  const { object } = await marked("other", [{ name: "main", image: "app:1" }]);
  expect(JSON.stringify(object)).not.toContain("[secret]");
});
