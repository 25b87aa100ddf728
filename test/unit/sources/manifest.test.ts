import { describe, expect, test } from "vitest";
import { settleObjects } from "../../../plan/namespaces";
import { readManifest } from "../../../sources/manifest";
import { failureOf } from "../fixtures/failures";
import { crd, object, workload } from "../fixtures/objects";

const OBJECTS = [
  object("v1", "ConfigMap", "app/first", { data: { text: "grüße\nzwei\n" } }),
  object("v1", "ConfigMap", "app/second"),
];
const FIRST =
  "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: first, namespace: app }\ndata:\n  text: |\n    grüße\n    zwei\n";
const SECOND = "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: second, namespace: app }\n";
const CLEAN = `${FIRST}---\n${SECOND}`;
const WINDOWS = `\uFEFF${CLEAN.replaceAll("\n", "\r\n")}`;

const manifest = (content) => readManifest(Buffer.from(content), "a.yaml");
const settled = (content, namespace, crds = []) => settleObjects("app", manifest(content), namespace, crds);

test.each([
  ["a clean file", CLEAN],
  ["a byte order mark and CRLF", WINDOWS],
  ["joined files, each with its byte order mark", `\uFEFF${FIRST}\uFEFF---\n${SECOND}`],
  ["UTF-16, as PowerShell's > writes it", Buffer.from(WINDOWS, "utf16le")],
  ["big-endian UTF-16", Buffer.from(WINDOWS, "utf16le").swap16()],
  ["a JSON array, indented with tabs", JSON.stringify(OBJECTS, null, "\t")],
  ["kind: List", JSON.stringify({ apiVersion: "v1", kind: "List", items: OBJECTS })],
  ["comment-only documents", `# one\n---\n${FIRST}---\n# two\n---\n${SECOND}---\n`],
  ["an object given twice", `${CLEAN}---\n${FIRST}`],
])("%s gives the same objects", (_, content) => {
  expect(settled(content)).toEqual(OBJECTS);
});

test.each([
  ["Latin-1", Buffer.from(CLEAN, "latin1"), "a.yaml:6 is not UTF-8"],
  ["UTF-16 with no byte order mark", Buffer.from(SECOND, "utf16le"), "a.yaml:1 is not UTF-8"],
  ["a saved web page", "<html><body>Not Found", "a.yaml is a web page"],
  [
    "a document with no kind",
    `${SECOND}---\napiVersion: v1`,
    "a.yaml:5 is not a Kubernetes object: it has no kind, metadata.name",
  ],
  [
    "a kustomization",
    "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization",
    "a.yaml:1 is a kustomization",
  ],
  [
    "twins that differ",
    `${SECOND}---\n${SECOND}data: { a: b }`,
    "a.yaml:5 ConfigMap app/second differs from its twin at a.yaml:1",
  ],
  [
    "a number too large to keep",
    `${SECOND}size: 9007199254740993`,
    "a.yaml:1 ConfigMap app/second: a number is too large",
  ],
  [
    "tolerations that placement would overwrite",
    JSON.stringify(workload("Job", "app/it", { pod: { tolerations: { key: "a" } } })),
    "spec.template.spec.tolerations must be a list",
  ],
  [
    "no namespace",
    JSON.stringify(object("v1", "Secret", "it")),
    "a.yaml:1 Secret it has no namespace.\nFix: set addons.app.namespace",
  ],
])("%s is refused with its place", async (_, content, words) => {
  expect((await failureOf(() => settled(content))).message).toContain(words);
});

test("a custom resource whose kind ends in List is no list", () => {
  const allowList = object("example.test/v1", "AllowList", "app/it");
  expect(settled(JSON.stringify(allowList))).toEqual([allowList]);
});

describe("the add-on's namespace", () => {
  const crds = [crd("Widget", "example.test"), crd("Zone", "example.test", { scope: "Cluster" })];

  test.each([
    ["is given to an object with none", object("v1", "Secret", "it"), "app"],
    ["does not replace an object's own", object("v1", "Secret", "kube-system/it"), "kube-system"],
    ["is kept off a cluster-wide object", object("rbac.authorization.k8s.io/v1", "ClusterRole", "stray/it"), undefined],
    ["is given to a namespaced custom resource", object("example.test/v1", "Widget", "it"), "app"],
    ["is kept off a cluster-wide custom resource", object("example.test/v1", "Zone", "it"), undefined],
  ])("%s", (_, given, namespace) => {
    expect(settled(JSON.stringify(given), "app", crds).at(-1).metadata.namespace).toBe(namespace);
  });

  test.each([
    ["app", ["Namespace", "ConfigMap"]],
    ["kube-system", ["ConfigMap"]],
  ])("%s gives the kinds %j", (namespace, kinds) => {
    expect(settled(SECOND, namespace).map(({ kind }) => kind)).toEqual(kinds);
  });
});
