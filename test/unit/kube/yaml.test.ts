import fc from "fast-check";
import { expect, test } from "vitest";
import { readYaml, writeYaml } from "../../../kube/yaml";
import { failureOf } from "../fixtures/failures";

const read = (text) => readYaml(text, "a.yaml").map(({ value }) => value);

const TYPED = [
  ["0644", 420],
  ["0o644", 420],
  ["0x1F", 31],
  ["0b101", 5],
  ["1_000", 1000],
  ["-12", -12],
  ["089", 89],
  ["1e3", 1000],
  [".5", 0.5],
  ["yes", true],
  ["On", true],
  ["y", true],
  ["NO", false],
  ["off", false],
  ["~", null],
];
const TEXTS = ["2026-03-01", "2026-03-01T12:00:00Z", "1:30", "=", ".", "e1", "1.2.3", "yEs", "0x", "100m", "1e999"];

test.each(TYPED)("a plain %s is %j", (text, value) => {
  expect(read(`a: ${text}`)).toEqual([{ a: value }]);
});

test.each(TEXTS)("a plain %s stays text", (text) => {
  expect(read(`a: ${text}`)).toEqual([{ a: text }]);
});

test("<< merges, and the map's own key wins", () => {
  expect(read("base: &base { a: 1, b: 1 }\nown: { <<: *base, b: 2 }")[0].own).toEqual({ a: 1, b: 2 });
});

test("the last of two equal keys wins", () => {
  expect(read("a: 1\na: 2")).toEqual([{ a: 2 }]);
});

test("a separator inside a block scalar splits nothing", () => {
  expect(read("a: |\n  x\n  ---\n  z\n--- # next\nb: 1")).toEqual([{ a: "x\n---\nz\n" }, { b: 1 }]);
});

test("each document knows its first line", () => {
  const origins = readYaml("# head\na: 1\n---\n---\n\n# why\nb: 1\n", "a.yaml").map(({ origin }) => origin);
  expect(origins).toEqual(["a.yaml:2", "a.yaml:7"]);
});

test("a syntax error has its file and line, and does not quote the file", async () => {
  const { message } = await failureOf(() => read("a: 1\n---\npassword: s3cret\n\tb: 1\n"));
  expect(message).toMatch(/^a.yaml:4 is not valid YAML/);
  expect(message).not.toContain("s3cret");
});

const levels = Array.from({ length: 8 }, (_, at) => `l${at + 1}: &l${at + 1} [${Array(9).fill(`*l${at}`)}]`);
test.each([
  ["aliases that multiply", ["l0: &l0 x", ...levels].join("\n"), "expand past the limit"],
  ["an alias that contains itself", "a: &a [*a]", "a.yaml:1"],
  ["a Markdown fence", "```yaml\na: 1\n```", "remove the Markdown fence"],
  ["a non-breaking space", "a:\u00a01\nb: 2", "non-breaking spaces"],
  ["a number that JSON lacks", "a: .inf", "holds .inf or .nan"],
])("refuses %s", async (_, text, words) => {
  expect((await failureOf(() => read(text))).message).toContain(words);
});

test("text that is written is read back as the same text", () => {
  const lookalikes = fc.constantFrom(...TYPED.map(([text]) => text), ...TEXTS, "<<", "a\n---\nb", ".nan", "");
  const roundTrip = fc.property(fc.oneof(lookalikes, fc.string()), (text) => {
    expect(read(writeYaml({ value: text, [`${text}`]: [text] }))).toEqual([{ value: text, [`${text}`]: [text] }]);
  });
  fc.assert(roundTrip, { seed: 1, numRuns: 200 });
});

test.each([
  ['a:\n  b: [\n    "x",\n  y1\n  ]\n  c: 1', { b: ["x", "y1"], c: 1 }],
  ["a:\n  b: {\nc: 1 }", { b: { c: 1 } }],
  ['a:\n  b: "one\n  two"', { b: "one two" }],
])("indentation does not count inside brackets and quotes: %j", (text, a) => {
  expect(read(text)).toEqual([{ a }]);
});

test("a bracket that is never closed is reported where it starts to matter", async () => {
  const { message } = await failureOf(() => read("a: [x\nb: 1\nc: 2\n"));
  expect(message).toMatch(/^a.yaml:2 is not valid YAML.*\nFix: close the bracket/);
});

test("100 such lines in a document are read, and 101 are refused", async () => {
  const lists = (count) => Array.from({ length: count }, (_, index) => `k${index}: [a\n]`).join("\n");
  expect(Object.keys(read(lists(100))[0])).toHaveLength(100);
  expect((await failureOf(() => read(lists(101)))).message).toContain("indent this line further");
});
