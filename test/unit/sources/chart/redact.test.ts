import { expect, test } from "vitest";
import { withoutSecrets } from "../../../../sources/chart/redact";

const base64 = (text) => Buffer.from(text).toString("base64");

test.each([
  ["as it is", "hunter22", "hunter22"],
  ["in capitals", "hunter22", "HUNTER22"],
  ["cut short", "correct-horse-battery", "correct-h"],
  ["in Go's quotes", 'a"b\\c\n', 'a\\"b\\\\c\\n'],
  ["in the validator's quotes", `a'b"c`, `a\\'b"c`],
  ["in JSON", "a<b&c", "a\\u003cb\\u0026c"],
  ["in a URL", "a/b@c", "a%2Fb%40c"],
  ["in base64", "hunter22", base64("hunter22")],
  ["one line of several", "first\n  pin\nlast", "pin"],
  ["a number with separators", 4711, "4,711"],
  ["a large number", 12345678, "1.2345678e+07"],
  ["one letter", "t", "t"],
])("a secret is hidden %s", (_how, secret, shown) => {
  expect(withoutSecrets(`at /db: '${shown}' is wrong`, { db: [{ secret }] })).toBe("at /db: '[secret]' is wrong");
});

test.each(["", "u:", "user:", "usr:"])("a secret is hidden in base64 after %j", (before) => {
  const left = withoutSecrets(base64(`${before}correct-horse-battery@host`), { secret: "correct-horse-battery" });
  expect(left).toMatch(/^.{0,8}\[secret\].{0,12}$/);
});

test("empty values and nulls hide nothing", () => {
  expect(withoutSecrets("got null, want string", { a: "", b: null, c: {} })).toBe("got null, want string");
});
