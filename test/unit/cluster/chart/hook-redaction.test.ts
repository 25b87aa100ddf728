import { expect, test } from "vitest";
import { redactorOf } from "../../../../cluster/chart/hook-redaction";

const base64 = (text) => Buffer.from(text).toString("base64");
const secret = (fields) => ({ apiVersion: "v1", kind: "Secret", metadata: { name: "s" }, ...fields });
const redactor = ({ fields = [], objects = [], finishedHooks = [] }) =>
  redactorOf({
    revision: {
      secretFields: fields.map((value) => ({ of: {}, path: [], value })),
      objects: objects.map((object) => ({ object })),
      hooks: [],
      crds: [],
    },
    finishedHooks,
  });

test.each([
  ["a whole field", "hunter2", "hunter2"],
  ["a short field", "pw", "pw"],
  ["a number", 48151623, "48151623"],
  ["an argument's value", "--password=hunter2", "hunter2"],
  ["a value with separators", "--password=a=b/c:d@e f", "a=b/c:d@e f"],
  ["a URL's password", "postgres://app:hunter2@db:5432/app", "hunter2"],
  ["a value in a file", 'user: app\npassword: "hunter2"\n', "hunter2"],
  ["a value in JSON", '{"password":"hunter2","port":1}', "hunter2"],
  ["a token after its scheme", "Bearer abc.def.ghi", "abc.def.ghi"],
  ["one line of a key", "-----BEGIN KEY-----\nMIIEvQIBADAN\n-----END KEY-----", "MIIEvQIBADAN"],
  ["its base64", "hunter2", base64("hunter2")],
  ["its form in JSON", 'hun"ter\\2', 'hun\\"ter\\\\2'],
  ["its form in a URL", "hun ter&2", "hun%20ter%262"],
])("%s is hidden", (_, field, logged) => {
  expect(redactor({ fields: [field] })(`the password <${logged}> was refused`)).toBe(
    "the password <[secret]> was refused",
  );
});

test("the data of Secrets is hidden, whether they are hooks or not", () => {
  const objects = [secret({ data: { a: base64("first-one"), b: null, c: "/w==" } })];
  const redact = redactor({ objects, finishedHooks: [secret({ stringData: { a: "second-one" } })] });
  expect(redact(`first-one ${base64("first-one")} second-one.`)).toBe("[secret] [secret] [secret].");
});

test("secrets that overlap, and one that is cut off, leave nothing", () => {
  const redact = redactor({ fields: ["abcdefgh", "efghijklmnop"] });
  expect(redact("<abcdefghijklmnop> efghijkl")).toBe("<[secret]> [secret]");
});

test("a Secret's value that is too short to be a secret does not hide the exit code", () => {
  expect(redactor({ objects: [secret({ stringData: { a: "1", b: "", c: "on" } })] })("exit code 1 on 😀")).toBe(
    "exit code 1 on 😀",
  );
});
