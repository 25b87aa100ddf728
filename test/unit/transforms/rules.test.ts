// The small rules of Kubernetes and of the provider that the transforms hold.
import { describe, expect, test } from "vitest";
import { digestOf } from "../../../kube/digest";
import { scopeOf } from "../../../kube/kinds";
import { tolerates } from "../../../kube/tolerations";
import { leaveWaitingToChecks } from "../../../transforms/annotations";
import { mergePatch } from "../../../transforms/merge";
import { replicate } from "../../../transforms/replicas";
import { crd, object, workload } from "../fixtures/objects";
import { BUILT_IN_KINDS } from "../stand-ins/served-kinds";

test("a digest follows the content, and not the order of its keys", () => {
  const orders = [
    { a: 1, b: { c: 2, d: 3 }, e: 4 },
    { e: 4, b: { d: 3, c: 2 }, a: 1 },
    { b: { c: 2, d: 3 }, e: 4, a: 1 },
  ];
  expect(new Set(orders.map(digestOf)).size).toBe(1);
  expect(digestOf([1, 2])).not.toBe(digestOf([2, 1]));
});

test("a kind's scope is the API server's, or its CRD's, or unknown", () => {
  // A review is a question, and no object that a manifest could hold.
  const stored = BUILT_IN_KINDS.filter(({ kind }) => !kind.endsWith("Review"));
  const wrong = stored.filter((kind) => scopeOf(kind, []) !== (kind.namespaced ? "namespace" : "cluster"));
  expect(wrong).toEqual([]);
  const widget = object("example.test/v1", "Widget", "one");
  const crds = [[], [crd("Widget", "example.test")], [crd("Widget", "example.test", { scope: "Cluster" })]];
  expect(crds.map((known) => scopeOf(widget, known))).toEqual(["unknown", "namespace", "cluster"]);
});

describe("the provider's own waiting", () => {
  test.each([
    object("v1", "Service", "app/one"),
    object("v1", "PersistentVolumeClaim", "app/one"),
    object("networking.k8s.io/v1", "Ingress", "app/one"),
    workload("Deployment", "app/one"),
  ])("is off for $kind", (given) => {
    expect(leaveWaitingToChecks(given).metadata.annotations).toEqual({
      "pulumi.com/waitFor": "jsonpath={.metadata.uid}",
    });
  });

  test("needs no annotation on other kinds, and a Job no longer deletes itself", () => {
    expect(leaveWaitingToChecks(object("v1", "ConfigMap", "app/one")).metadata).not.toHaveProperty("annotations");
    const job = workload("Job", "app/one", { spec: { ttlSecondsAfterFinished: 0 } });
    expect(leaveWaitingToChecks(job).spec).toEqual(workload("Job", "app/one").spec);
  });
});

test.each([
  ["Gt", ["6"]],
  ["Lt", ["4"]],
  ["Equal", ["5"]],
  ["Near", []],
])("a toleration with %s 5 takes the values %j of 4, 5 and 6", (operator, expected) => {
  const taken = (value) => tolerates({ key: "sla", operator, value: "5" }, { key: "sla", value, effect: "NoSchedule" });
  expect(["4", "5", "6"].filter(taken)).toEqual(expected);
});

test("replicas keep a Deployment's own spreading, and one replica gets no budget", () => {
  const topologySpreadConstraints = [{ topologyKey: "zone" }];
  const given = workload("Deployment", "app/one", { pod: { topologySpreadConstraints } });
  expect(replicate(given, 2)[0].spec.template.spec.topologySpreadConstraints).toEqual(topologySpreadConstraints);
  expect(replicate(given, 1)).toEqual([{ ...given, spec: { ...given.spec, replicas: 1 } }]);
});

describe("a patch of a list", () => {
  const merged = (before, patch) => {
    const withEnv = (env) => ({ spec: { containers: [{ name: "main", env }] } });
    return mergePatch(object("v1", "Pod", "app/one", withEnv(before)), withEnv(patch)).spec.containers[0].env;
  };
  const named = (names) => [...names].map((name) => ({ name }));

  test.each([
    ["keeps kubectl's order", named("xc"), "xabcd"],
    ["moves only what it names", named("db"), "acdb"],
    ["deletes the first item", [{ name: "a", $patch: "delete" }], "bcd"],
    ["replaces them all", [{ name: "x" }, { $patch: "replace" }], "x"],
  ])("%s", (_, patch, expected) => {
    expect(merged(named("abcd"), patch)).toEqual(named(expected));
  });

  test("may replace one item whole, and needs every item's name", () => {
    const before = [{ name: "a", value: "1" }, { name: "b" }];
    expect(merged(before, [{ name: "a", $patch: "replace" }])).toEqual(named("ab"));
    expect(() => merged(before, [{ name: "a" }, { value: "2" }])).toThrow("needs its name");
  });

  test.each([
    ["ports", "containerPort"],
    ["volumeMounts", "mountPath"],
    ["volumeDevices", "devicePath"],
  ])("merges a container's %s by %s", (list, key) => {
    const having = (item) => ({ spec: { containers: [{ name: "main", [list]: [item] }] } });
    const pod = object("v1", "Pod", "app/one", having({ [key]: 1, a: 1 }));
    expect(mergePatch(pod, having({ [key]: 1, b: 2 })).spec).toEqual(having({ [key]: 1, a: 1, b: 2 }).spec);
  });
});
