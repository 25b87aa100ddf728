import { describe, expect, test } from "vitest";
import { NOT_KNOWN_YET } from "../../../config/azure/values";
import { object } from "../fixtures/objects";
import { reviewed, step } from "../fixtures/previews";

const BINDING = "kubernetes:rbac.authorization.k8s.io/v1:RoleBinding";
const FIELDS = "cluster-addons/fields";
const FIELDS_PATH = `metadata.annotations.${FIELDS}`;

const binding = (annotations?, role = "view", rest = {}) =>
  object("rbac.authorization.k8s.io/v1", "RoleBinding", "shop/web", {
    metadata: { annotations },
    ...rest,
    roleRef: { name: role },
  });
const reporting = (...paths) => ({ detailedDiff: Object.fromEntries(paths.map((path) => [path, { kind: "update" }])) });
const linesOf = (...steps) => reviewed({ steps }).markdown.split("\n").filter(Boolean).slice(1);

/** The steps of a replacement that deletes first, in Pulumi's order. */
function replacement(before, after, more = {}, name = "x") {
  return [
    step("delete-replaced", BINDING, before, undefined, { name }),
    ...["replace", "create-replacement"].map((op) => ({ ...step(op, BINDING, before, after, { name }), ...more })),
  ];
}

const REPLACED = [
  "1 to replace.",
  "### `shop`",
  "- Replaces `RoleBinding shop/web`",
  "  - `roleRef.name`: `view` → `edit`",
];

describe.each([
  ["changes", { [FIELDS]: "a" }, { [FIELDS]: "b" }, FIELDS_PATH],
  ["is quoted in Pulumi's paths", { [FIELDS]: "a" }, { [FIELDS]: "b" }, `metadata.annotations["${FIELDS}"]`],
  ["is new", { team: "web" }, { team: "web", [FIELDS]: "b" }, FIELDS_PATH],
  ["is the first annotation", undefined, { [FIELDS]: "b" }, "metadata.annotations"],
  ["is unknown", { [FIELDS]: "a" }, { [FIELDS]: NOT_KNOWN_YET }, FIELDS_PATH],
  ["is secret", { [FIELDS]: "[secret]" }, { [FIELDS]: "[secret]" }, FIELDS_PATH],
  ["is secret, and Pulumi names only metadata", { [FIELDS]: "[secret]" }, { [FIELDS]: "[secret]" }, "metadata"],
  ["comes with a component's mark", {}, { [FIELDS]: "b", "cluster-addons/component": "platform" }, FIELDS_PATH],
])("where the fingerprint %s", (_, was, is, path) => {
  test("a replacement is one entry, with the other fields", () => {
    const reasons = { ...reporting(path, "roleRef.name"), replaceReasons: [path] };
    expect(linesOf(...replacement(binding(was), binding(is, "edit"), reasons))).toEqual(REPLACED);
  });

  test("updates of nothing else are one line", () => {
    const updates = ["a", "b"].map((name) => ({
      ...step("update", BINDING, binding(was), binding(is), { name }),
      ...reporting(path),
    }));
    expect(linesOf(...updates)).toEqual(["Only our own bookkeeping annotations change on 2 objects."]);
  });
});

test.each([
  ["a secret field", { subjects: "[secret]" }, {}, "subjects"],
  ["another secret annotation", {}, { note: "[secret]" }, "metadata.annotations.note"],
  ["another secret annotation, where Pulumi names only metadata", {}, { note: "[secret]" }, "metadata"],
])("a change to %s is not taken for bookkeeping", (_, rest, annotations, path) => {
  const inputs = binding({ [FIELDS]: "[secret]", ...annotations }, "view", rest);
  expect(linesOf({ ...step("update", BINDING, inputs, inputs), ...reporting(FIELDS_PATH, path) })).toEqual([
    "1 to change.",
    "### `shop`",
    "- Changes `RoleBinding shop/web`",
    `  - \`${path}\`: changed (hidden)`,
  ]);
});

test("a cause that Pulumi knows is named, and listed ahead of any number of other fields", () => {
  const annotations = Object.fromEntries(Array.from({ length: 30 }, (_, at) => [`note-${at}`, "new"]));
  const steps = replacement(binding(), binding(annotations, "edit"), { replaceReasons: [FIELDS_PATH, "roleRef.name"] });
  expect(linesOf(...steps).slice(2, 4)).toEqual([`${REPLACED[2]}, because of \`roleRef.name\``, REPLACED[3]]);
});

test("each replacement is named though no field explains it, unless a new provider replaces them all", () => {
  const nine = (more) =>
    Array.from({ length: 9 }, (_, name) => replacement(binding(), binding({ [FIELDS]: "b" }), more, `${name}`)).flat();
  expect(linesOf(...nine({})).slice(2)).toEqual(Array(9).fill(REPLACED[2]));
  expect(linesOf(...nine({ replaceReasons: ["provider"] })).slice(2)).toEqual([
    "- Replaces 9 objects: `9 RoleBinding`",
  ]);
});

test("a replacement under a new URN is no removal of the old one", () => {
  const [deletion] = replacement(binding(), undefined, {}, "former");
  const [, ...rest] = replacement(binding(), binding({}, "edit"));
  const renamed = rest.map((one) => ({ ...one, oldState: { ...one.oldState, urn: deletion.urn } }));
  expect(linesOf(deletion, ...renamed)).toEqual(REPLACED);
});
