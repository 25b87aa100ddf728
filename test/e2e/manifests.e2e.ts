// Our reading of manifests and patches, beside the real kubectl's.

import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { render } from "../../cli/render";
import { readYaml } from "../../kube/yaml";
import { mergePatch } from "../../transforms/merge";
import { startSandbox } from "../sandbox";
import { corpus, hasCorpus, hasReleases, releases } from "../upstream";

const POD = String.raw`^(\.spec\.jobTemplate)?(\.spec\.template)?\.spec`;
/** What docs/addons.md says that we change, as paths with + for an addition and - for a removal. */
const DOCUMENTED = [
  /^\.metadata\.annotations\.(cluster-addons\/(owner|release)|pulumi\.com\/(waitFor|patchFieldManager)) \+$/,
  /^\.metadata\.namespace [+-]$/,
  /^\.spec\.ttlSecondsAfterFinished -$/,
  new RegExp(String.raw`${POD}\.(tolerations\.\d+\.(key|operator)|nodeSelector\.kubernetes\.azure\.com/mode) \+$`),
];

function differences(theirs, ours, path = "") {
  if (isDeepStrictEqual(theirs, ours)) return [];
  const nested = (value) => value === undefined || typeof value === "object";
  const keys = nested(theirs) && nested(ours) ? Object.keys({ ...theirs, ...ours }) : [];
  if (keys.length > 0) return keys.flatMap((key) => differences(theirs?.[key], ours?.[key], `${path}.${key}`));
  return [`${path} ${theirs === undefined ? "+" : ours === undefined ? "-" : "changed"}`];
}

function podSpecsIn(value) {
  if (typeof value !== "object" || value === null) return [];
  return Array.isArray(value.containers) ? [value] : Object.values(value).flatMap(podSpecsIn);
}

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => name.endsWith(".yaml"))
    .map((name) => [name, join(folder, name)]);

describe("beside kubectl", () => {
  let sandbox, folder;
  const write = (name, text) => {
    writeFileSync(join(folder, name), text);
    return join(folder, name);
  };
  async function kubectlReads(file) {
    const json = await sandbox.kubectl(["patch", "--local", "-f", file, "-o", "json", "--type=json", "-p", "[]"]);
    return JSON.parse(`[${json.replace(/^\}\n\{/gm, "},{")}]`);
  }

  beforeAll(async () => {
    sandbox = await startSandbox();
    folder = mkdtempSync(join(tmpdir(), "manifests-"));
  });
  afterAll(() => sandbox?.stop());

  test
    .skipIf(!hasCorpus || !hasReleases)
    .each(hasCorpus && hasReleases ? [...filesIn(corpus), ...filesIn(releases)] : [["upstream's files"]])(
    "%s is rendered with only the documented changes, every pod placed, and the API server accepts it",
    async (_name, file) => {
      const config = {
        cluster: { context: "none" },
        placement: { pool: "system" },
        addons: { theirs: { manifest: file, namespace: "chosen" } },
      };
      const ours = JSON.parse(await render(write("Pulumi.dev.yaml", JSON.stringify({ config })), true, () => {}));
      const theirs = await kubectlReads(file);
      const rest = new Set(ours);
      for (const object of theirs) {
        const twin = [...rest].find(
          ({ kind, metadata: { name, namespace = object.metadata.namespace } }) =>
            kind === object.kind &&
            name === object.metadata.name &&
            namespace === (object.metadata.namespace ?? namespace),
        );
        const undocumented = differences(object, twin).filter(
          (change) => !DOCUMENTED.some((known) => known.test(change)),
        );
        expect(undocumented, `${object.kind} ${object.metadata.name}`).toEqual([]);
        rest.delete(twin);
      }
      expect([...rest]).toEqual([{ apiVersion: "v1", kind: "Namespace", metadata: { name: "chosen" } }]);

      for (const { nodeSelector, tolerations } of podSpecsIn(
        ours.filter(({ kind }) => kind !== "CustomResourceDefinition"),
      )) {
        expect(nodeSelector["kubernetes.azure.com/mode"]).toBe("system");
        expect(
          tolerations.some(
            ({ key = "CriticalAddonsOnly", operator }) => key === "CriticalAddonsOnly" && operator === "Exists",
          ),
        ).toBe(true);
      }
      await sandbox.apply(ours.filter(({ kind }) => kind === "Namespace" || kind === "ServiceAccount"));
      // This one Pod's account is in another of its project's files.
      await sandbox.apply({
        apiVersion: "v1",
        kind: "ServiceAccount",
        metadata: { name: "cloud-controller-manager", namespace: "kube-system" },
      });
      const list = JSON.stringify({ apiVersion: "v1", kind: "List", items: ours });
      const accepted = await sandbox.kubectl(
        ["apply", "--server-side", "--dry-run=server", "-o", "name", "-f", "-"],
        list,
      );
      expect(accepted.trim().split("\n")).toHaveLength(ours.length);
    },
  );

  test("scalars, merge keys and repeated keys are read as kubectl reads them", async () => {
    const scalars = `0644 0o644 0x1F 0b11 1_000 -0 +12 08 0.5 .5 1. 1e3 1E+3 1_0.5 e1 . = 1:30 190:20:30 2001-12-14
      2001-12-14T21:59:43Z y Y n N yes No ON off oN true TRUE tRue null Null ~ "yes" '0644' 1.2.3 +.5 0x 12e 100m 1Gi`;
    const values = scalars.split(/\s+/).map((scalar, index) => `  value${index}: ${scalar}`);
    const file = write(
      "scalars.yaml",
      [
        "apiVersion: example.test/v1\nkind: Sample\nmetadata: { name: sample }\nspec:",
        ...values,
        "  base: &base { a: 1, b: 2 }\n  more: &more { b: 3, c: 4 }\n  merged:\n    <<: [*base, *more]\n    a: 5",
        "  twice: 1\n  twice: 2\n  keys: { on: a, 1: b, 0644: c }",
      ].join("\n"),
    );
    expect(readYaml(readFileSync(file, "utf8"), file).map(({ value }) => value)).toEqual(await kubectlReads(file));
  });

  const named = (...names) => names.map((name) => ({ name, value: name }));
  const inPod = (spec) => ({ spec: { template: { spec } } });
  const main = {
    name: "main",
    image: "a",
    args: ["x"],
    env: named("A", "B", "C"),
    ports: [{ containerPort: 80, name: "http" }],
  };
  const deployment = {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: "app", labels: { a: "1", b: "2" } },
    ...inPod({
      containers: [
        { ...main, volumeMounts: [{ name: "v", mountPath: "/v" }] },
        { name: "side", image: "b" },
      ],
      tolerations: [{ key: "old", operator: "Exists" }],
      volumes: [{ name: "v", emptyDir: {} }],
    }),
  };
  const service = {
    apiVersion: "v1",
    kind: "Service",
    metadata: { name: "app" },
    spec: { ports: [{ port: 80 }, { port: 443 }] },
  };
  const role = {
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "Role",
    metadata: { name: "app" },
    rules: [{ verbs: ["get"] }],
  };

  test.each([
    ["a container by name", deployment, inPod({ containers: [{ name: "side", image: "c" }] })],
    ["a new container", deployment, inPod({ containers: [{ name: "new", image: "c" }] })],
    ["variables, new and reordered", deployment, inPod({ containers: [{ name: "main", env: named("C", "D", "B") }] })],
    [
      "a deleted variable",
      deployment,
      inPod({ containers: [{ name: "main", env: [{ name: "B", $patch: "delete" }] }] }),
    ],
    [
      "a replaced list",
      deployment,
      inPod({ containers: [{ name: "main", env: [{ $patch: "replace" }, ...named("Z")] }] }),
    ],
    [
      "ports and mounts",
      deployment,
      inPod({
        containers: [
          {
            name: "main",
            ports: [{ containerPort: 80, protocol: "UDP" }],
            volumeMounts: [{ mountPath: "/v", readOnly: true }],
          },
        ],
      }),
    ],
    [
      "arguments and tolerations",
      deployment,
      inPod({ containers: [{ name: "main", args: ["y"] }], tolerations: [{ key: "new" }] }),
    ],
    [
      "a volume's new source",
      deployment,
      inPod({ volumes: [{ name: "v", emptyDir: null, secret: { secretName: "s" } }] }),
    ],
    ["a removed label", deployment, { metadata: { labels: { a: null, c: "3" } } }],
    ["a replaced map", deployment, { metadata: { labels: { $patch: "replace", c: "3" } } }],
    ["a Service's port", service, { spec: { ports: [{ port: 443, name: "https" }] } }],
    ["a Role's rules", role, { rules: [{ verbs: ["list"] }] }],
  ])("a patch is merged as kubectl merges it: %s", async (_name, object, patch) => {
    const args = ["patch", "--local", "-f", "-", "-p", JSON.stringify(patch), "-o", "json"];
    expect(mergePatch(object, patch)).toEqual(JSON.parse(await sandbox.kubectl(args, JSON.stringify(object))));
  });
});
