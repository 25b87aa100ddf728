import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { mergeAt, valueAt } from "../../../kube/fields";
import { tolerates } from "../../../kube/tolerations";
import { readManifest } from "../../../sources/manifest";
import { place } from "../../../transforms/placement";
import { object, workload } from "../fixtures/objects";

const TEMPLATE = ["spec", "template", "spec"];
const POD_CARRIERS = [
  ["v1", "Pod", ["spec"]],
  ["v1", "ReplicationController", TEMPLATE],
  ["apps/v1", "Deployment", TEMPLATE],
  ["apps/v1", "DaemonSet", TEMPLATE],
  ["apps/v1", "StatefulSet", TEMPLATE],
  ["apps/v1", "ReplicaSet", TEMPLATE],
  ["batch/v1", "Job", TEMPLATE],
  ["batch/v1", "CronJob", ["spec", "jobTemplate", ...TEMPLATE]],
];
const CRITICAL = { key: "CriticalAddonsOnly", operator: "Exists" };
const SYSTEM = { tolerations: [CRITICAL], nodeSelector: { "kubernetes.azure.com/mode": "system" } };

// So few words that a pod's own entries and the placement's often meet.
const KEYS = ["CriticalAddonsOnly", "workload"];
const VALUES = ["true", "blast"];
const EFFECTS = ["NoSchedule", "NoExecute"];
const TAINTS = KEYS.flatMap((key) => VALUES.flatMap((value) => EFFECTS.map((effect) => ({ key, value, effect }))));
const [key, value, effect] = [KEYS, VALUES, EFFECTS].map((words) => fc.constantFrom(...words));
const record = (shape, requiredKeys) => fc.record(shape, { requiredKeys, noNullPrototype: true });

const toleration = fc.oneof(
  record({ key, operator: fc.constant("Equal"), value, effect }, ["key", "value"]),
  record({ key, operator: fc.constant("Exists"), effect }, ["operator"]),
  record({ key, value, effect: fc.constant("NoExecute"), tolerationSeconds: fc.nat(2) }),
);
const tolerations = fc.array(toleration, { maxLength: 3 });
const nodeSelector = fc.dictionary(fc.constantFrom("os", "pool", "zone"), value, { noNullPrototype: true });
const placements = record({ tolerations, nodeSelector });
const pods = record(
  {
    tolerations: fc.option(tolerations),
    nodeSelector: fc.option(nodeSelector),
    containers: fc.constant([{ name: "a" }]),
  },
  ["containers"],
);
const carriers = fc.tuple(fc.constantFrom(...POD_CARRIERS), pods).map(([[apiVersion, kind, path], pod]) => ({
  given: mergeAt(object(apiVersion, kind, "app/it"), path, pod),
  path,
  pod,
}));

const always = (...parts) => fc.assert(fc.property(...parts), { seed: 1, numRuns: 200 });
const podOf = (placed) => placed.spec.template.spec;

test.each(POD_CARRIERS)("places the pod of a %s %s", (apiVersion, kind, path) => {
  const given = mergeAt(object(apiVersion, kind, "app/it"), path, { containers: [] });
  expect(place(given, SYSTEM)).toEqual(mergeAt(given, path, SYSTEM));
});

describe("for any pod and any placement", () => {
  test("the pod tolerates exactly what it or the placement did", () => {
    always(carriers, placements, ({ given, path, pod }, placement) => {
      const tolerated = (list) => TAINTS.filter((taint) => list.some((one) => tolerates(one, taint)));
      expect(tolerated(valueAt(place(given, placement), ...path).tolerations ?? [])).toEqual(
        tolerated([...(pod.tolerations ?? []), ...placement.tolerations]),
      );
    });
  });

  test("existing tolerations stay, in order, and an existing selector key wins", () => {
    always(carriers, placements, ({ given, path, pod }, placement) => {
      const placed = valueAt(place(given, placement), ...path);
      expect((placed.tolerations ?? []).slice(0, pod.tolerations?.length ?? 0)).toEqual(pod.tolerations ?? []);
      expect(placed.nodeSelector ?? {}).toEqual({ ...placement.nodeSelector, ...pod.nodeSelector });
    });
  });

  test("nothing else changes", () => {
    always(carriers, placements, ({ given, path }, placement) => {
      const rest = (whole) => mergeAt(whole, path, { tolerations: undefined, nodeSelector: undefined });
      expect(rest(place(given, placement))).toEqual(rest(given));
    });
  });

  test("placing twice is placing once", () => {
    always(carriers, placements, ({ given }, placement) => {
      const once = place(given, placement);
      expect(place(once, placement)).toEqual(once);
    });
  });

  test("the inputs are never mutated", () => {
    always(carriers, placements, ({ given }, placement) => {
      // On copies: fast-check cannot shrink values that were changed under it.
      const copies = structuredClone([given, placement]);
      place(...copies);
      expect(copies).toEqual([given, placement]);
    });
  });

  test("another API group's kind of the same name is left alone", () => {
    always(carriers, placements, ({ given }, placement) => {
      const foreign = { ...given, apiVersion: "batch.example.test/v1" };
      expect(place(foreign, placement)).toBe(foreign);
    });
  });

  test("empty documents are dropped, wherever they stand", () => {
    const empty = fc.constantFrom("", "# a comment", "null", "~", "{}", "  \n");
    always(fc.array(fc.oneof(empty, carriers), { maxLength: 4 }), (documents) => {
      const text = documents.map((one) => (one.given ? JSON.stringify(one.given) : one)).join("\n---\n");
      expect(readManifest(Buffer.from(text), "a.yaml").map(({ object }) => object)).toEqual(
        documents.flatMap(({ given }) => given ?? []),
      );
    });
  });
});

const withTolerations = (tolerations) => workload("Deployment", "app/it", { pod: { tolerations } });

test.each([[null], [[]]])("tolerations of %j count as none", (none) => {
  expect(podOf(place(withTolerations(none), SYSTEM)).tolerations).toEqual([CRITICAL]);
});

test("nothing is added beside a bare Exists", () => {
  expect(podOf(place(withTolerations([{ operator: "Exists" }]), SYSTEM)).tolerations).toEqual([{ operator: "Exists" }]);
});

test.each([
  ["one effect", { ...CRITICAL, effect: "NoSchedule" }],
  ["one value", { key: "CriticalAddonsOnly", value: "" }],
  ["a limited time", { ...CRITICAL, tolerationSeconds: 60 }],
])("a toleration for %s does not stand in for a wider one", (_, narrow) => {
  expect(podOf(place(withTolerations([narrow]), SYSTEM)).tolerations).toEqual([narrow, CRITICAL]);
});
