import { expect, test } from "vitest";
import { mergeValues, valuesOf } from "../../../../sources/chart/values";
import { failureOf } from "../../fixtures/failures";
import { folderWith } from "../../fixtures/files";

const from = (files, settings = {}) =>
  valuesOf("shop", { valuesFiles: Object.keys(files), ...settings }, { folder: folderWith(files) });

test("maps merge, and lists, scalars and nulls replace", () => {
  const first = { map: { a: 1, b: 1 }, list: [1, 2], gone: { a: 1 }, back: null };
  expect(mergeValues(first, { map: { b: null, c: 2 }, list: [3], gone: null, back: { a: 2 } })).toEqual({
    map: { a: 1, b: null, c: 2 },
    list: [3],
    gone: null,
    back: { a: 2 },
  });
  expect(first.map).toEqual({ a: 1, b: 1 });
});

test("keys that JavaScript's objects have are ordinary keys", () => {
  const text = '{"__proto__":{"a":1},"constructor":{"b":2}}';
  expect(JSON.stringify(mergeValues({}, JSON.parse(text)))).toBe(text);
});

test("files merge in their order, then values, and secret values stay apart", async () => {
  const files = { "z.yaml": "a: 1\nb: 1\nc: 1", "a.json": '{"b": 2, "c": 2}', "empty.yaml": "", "note.yaml": "# none" };
  expect(await from(files, { values: { c: 3 }, secretValues: { d: 4 } })).toEqual({
    plain: { a: 1, b: 2, c: 3 },
    secret: { d: 4 },
  });
});

test.each([
  ["a byte order mark and CRLF", Buffer.from("\uFEFFa: |\r\n  é\r\n")],
  ["UTF-16", Buffer.from("\uFEFFa: |\r\n  é\r\n", "utf16le")],
])("a file with %s means the same", async (_what, bytes) => {
  expect((await from({ "v.yaml": bytes })).plain).toEqual({ a: "é\n" });
});

test("every bad file is named at once", async () => {
  const files = { "list.yaml": "- a", "broken.yaml": "a: 1\nb: [", "folder/v.yaml": "" };
  const { message } = await failureOf(
    from(files, { valuesFiles: ["list.yaml", "broken.yaml", "folder", "absent.yaml"] }),
  );
  for (const words of [
    /list.yaml:1 is not a map/,
    /broken.yaml:\d is not valid YAML/,
    /folder is not a plain file/,
    /absent.yaml.*\nFix: check addons.shop.valuesFiles/,
  ]) {
    expect(message).toMatch(words);
  }
});
