import { expect, test } from "vitest";
import { sha256 } from "../../../../kube/digest";
import { carryOver } from "../../../../plan/chart/carry-over";
import { withoutSecretsOf } from "../../../../plan/chart/landings";
import { decoysFor, secretFieldsOf } from "../../../../plan/chart/secret-fields";
import { issue } from "../../fixtures/certificates";
import { object } from "../../fixtures/objects";
import { app, base64, configMap, drawsOf, random, renderingOf, secret } from "../../fixtures/renderings";

function fieldsOf(chart, values, { decoy = true, earlier = [] } = {}) {
  const draws = drawsOf(() => chart(values));
  const { rendering } = carryOver(draws, earlier, { namespace: "app", now: new Date() });
  return secretFieldsOf(rendering, draws, decoy ? renderingOf(chart(decoysFor(values))) : undefined, values);
}
const placesOf = (fields) => fields.map(({ of, path }) => `${of.name} ${path.slice(-2).join(".")}`);

test("a decoy is another value of the same shape", () => {
  const given = { url: "https://a.test/Z9", hex: ["00ff"], pin: 1, signs: "!!", on: true, empty: "", none: null };
  expect(decoysFor(given)).toEqual({ ...given, url: "https://b.uftu/G1", hex: ["11aa"], pin: 2, signs: "!!x" });
});

const landing = ({ token }) => [
  configMap("file", { ini: `token=${token}`, upper: token.toUpperCase(), plain: "web" }),
  secret("login", { token, user: "web" }),
  app("web", { args: ["--name=web", `--token=${base64(token)}`], annotations: { checksum: sha256(token) } }),
];

test("the decoy shows each field that is made from a secret value, and no other", () => {
  const expected = ["file data.ini", "file data.upper", "login data.token", "web annotations.checksum", "web args.1"];
  expect(placesOf(fieldsOf(landing, { token: "hunter2-token" })).sort()).toEqual(expected);
  expect(placesOf(fieldsOf(landing, { token: "web" })).sort()).toEqual(expected);
});

test("without a decoy, a value is found by its text, and any checksum counts", () => {
  const found = placesOf(fieldsOf(landing, { token: "hunter2-token" }, { decoy: false }));
  expect(found.sort()).toEqual(["file data.ini", "login data.token", "web annotations.checksum", "web args.1"]);
});

test("a generated value outside a Secret counts, with the value that it keeps, and a CA's certificate does not", () => {
  const chart = (_, password = random()) => [
    secret("login", { password }),
    configMap("file", { password, ca: issue("ca", []).cert }),
  ];
  expect(fieldsOf(chart, {}, { decoy: false, earlier: chart({}, "the earlier one") })).toEqual([
    { of: { kind: "ConfigMap", name: "file" }, path: ["data", "password"], value: "the earlier one" },
  ]);
});

test.each([
  ["the name of a ConfigMap", ({ a }) => configMap(`for-${a.b}`, {})],
  ["a map's key in a ConfigMap", ({ a }) => configMap("users", { [a.b]: "admin" })],
  ["metadata.annotations.note of a Secret", ({ a }) => secret("s", {}, { metadata: { annotations: { note: a.b } } })],
  ["is not a label's value", ({ a }) => object("v1", "Service", "s", { metadata: { labels: { a: `${a.b}!` } } })],
])("a value that cannot be hidden is refused, unquoted: %s", (words, make) => {
  for (const decoy of [true, false]) {
    const find = () => fieldsOf((values) => [make(values)], { a: { b: "hunter2-x" } }, { decoy });
    expect(find).toThrow(new RegExp(`^secretValues.a.b cannot stay secret(?!.*hunter2).*${words}`, "s"));
  }
});

test("a name may end with a digest of a secret value, and not with the value in another form", () => {
  const named = (form) => () => fieldsOf(({ token }) => [configMap(`for-${form(token)}`, {})], { token: "HUNTER2-X" });
  expect(named((token) => sha256(token).slice(0, 8))()).toEqual([]);
  expect(named((token) => token.toLowerCase())).toThrow("A value under secretValues cannot stay secret");
});

test("a key of a Secret's data may be secret", () => {
  expect(fieldsOf(({ user }) => [secret("users", { [user]: "x" })], { user: "hunter2-x" })).toHaveLength(1);
});

test("a message loses the secret fields and the Secrets' data, and keeps short public data", () => {
  const chart = ({ pin, token }) => [
    secret("login", { pin, user: "admin", drawn: "drawn-password" }),
    app("web", { args: [`--token="${token}"`] }),
  ];
  const values = { pin: "4711", token: "hunter2" };
  const revision = { ...renderingOf(chart(values)), secretFields: fieldsOf(chart, values) };
  expect(withoutSecretsOf(revision, String.raw`admin 4711 drawn-password: Invalid value: "--token=\"hunter2\""`)).toBe(
    'admin [secret] [secret]: Invalid value: "[secret]"',
  );
});
