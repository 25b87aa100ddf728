import { expect, test } from "vitest";
import { readManifest } from "../../../sources/manifest";
import { failureOf } from "../fixtures/failures";
import { manifestOf } from "../fixtures/files";
import { object } from "../fixtures/objects";
import { planOf } from "../fixtures/plans";

const HEAD = "# A comment.\napiVersion: v1\nkind: Secret\n";
const read = async (rest, metadata = "{ name: pin }") =>
  readManifest(Buffer.from(`${HEAD}metadata: ${metadata}\n${rest}`), "app.yaml");

test.each([
  ["a number", "stringData: { pin: 73519046 }", "stringData.pin must be text"],
  ["a number under data", "data: { pin: 73519046 }", "data.pin must be text"],
  ["a map", "stringData: { pin: { a: x73519046 } }", "stringData.pin must be text"],
  ["text in place of the map", "stringData: x73519046", "stringData must be a map"],
  ["a list in place of the map", "data: [x73519046]", "data must be a map"],
  ["plain text under data", "data: { pin: x73519046 }", "data.pin must be base64"],
  ["a misspelt field", "stringdata: { pin: x73519046 }", "no field stringdata"],
  ["a misspelt field after an empty one", "status: {}\npin: x73519046", "no field pin"],
  ["a missing space", "stringData: { pin:73519046 }", "each key of stringData"],
  ["a value that starts as an alias", "stringData:\n  pin: *73519046", "not valid YAML"],
  ["a value that starts as a tag", "stringData:\n  pin: !73519046", "not valid YAML"],
  ["a value that starts as a named tag", "stringData:\n  pin: !x73519046!a b", "not valid YAML"],
  ["a value that its tag does not fit", "stringData:\n  pin: !!int x73519046", "not valid YAML"],
])("a Secret with %s is refused with file and line, and without its value", async (_, text, words) => {
  const { message } = await failureOf(read(text));
  expect(message).toMatch(/^app\.yaml:\d /);
  expect(message).toContain(words);
  expect(message).not.toContain("73519046");
});

test("base64 over several lines, an empty value and a null are taken", async () => {
  expect(await read('data: { a: "aHVu\\ndGVyMg==\\n", b: "", c: null }\nstringData:')).toHaveLength(1);
});

test.each(["kubectl.kubernetes.io/last-applied-configuration", "kapp.k14s.io/original"])(
  "the copy of an exported Secret in %s is dropped",
  async (key) => {
    const [{ object }] = await read("", `{ name: a, annotations: { ${key}: hunter2, team: web } }`);
    expect(object.metadata.annotations).toEqual({ team: "web" });
  },
);

test("a patch that would put a number in a Secret is refused without it", async () => {
  const patches = [{ target: { kind: "Secret" }, patch: "stringData: { pin: 73519046 }" }];
  const app = { manifest: manifestOf(object("v1", "Secret", "app/pin")), patches };
  expect((await failureOf(planOf({ addons: { app } }))).message).toBe(
    "addons.app.patches[0] does not fit Secret app/pin: stringData.pin must be text, so put it in quotes.",
  );
});
