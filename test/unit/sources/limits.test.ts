import { truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readYaml } from "../../../kube/yaml";
import { failureOf } from "../fixtures/failures";
import { folderWith } from "../fixtures/files";
import { planOf } from "../fixtures/plans";

const doubling = (first, times) =>
  [`a0: &a0 ${first}`, ...Array.from({ length: times }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`)].join("\n");
const nested = (levels) => `a: ${"[".repeat(levels)}${"]".repeat(levels)}`;

test.each([
  ["aliases that multiply values", doubling("x", 60), "expand past the limit"],
  ["aliases that multiply a long text", doubling("x".repeat(100_000), 12), "expand past the limit"],
  ["aliases that multiply a long key", doubling(`{ ${"x".repeat(1000)}: 1 }`, 17), "expand past the limit"],
  ["an alias that contains itself", "a: &a [*a]", "an alias contains itself"],
  ["nesting", nested(200_000), "maxDepth (100)"],
  [
    "nesting through aliases",
    `x: &x ${"[".repeat(60)}${"]".repeat(60)}\n${nested(60).replace("[]", "[*x]")}`,
    "more than 100 levels",
  ],
])("%s past the limit is refused with file and line", async (_what, text, words) => {
  const { message } = await failureOf(() => readYaml(`---\n${text}\n`, "big.yaml"));
  expect(message).toMatch(/^big\.yaml:2 /);
  expect(message).toContain(words);
});

test("nesting three times as deep as a real CRD's is read", () => {
  expect(readYaml(nested(90), "deep.yaml")).toHaveLength(1);
});

test.each([
  ["a file", [33], "0.yaml"],
  ["a folder", [17, 17], "."],
])("%s of more than 32 MiB is refused unread", async (_what, sizes, path) => {
  const folder = folderWith(Object.fromEntries(sizes.map((_, index) => [`${index}.yaml`, ""])));
  for (const [index, size] of sizes.entries()) truncateSync(join(folder, `${index}.yaml`), size * 2 ** 20);
  const { message } = await failureOf(planOf({ addons: { app: { manifest: join(folder, path) } } }));
  expect(message).toContain("is larger than 32 MiB");
});

test("a device is refused, since reading it might never end", async () => {
  expect((await failureOf(planOf({ addons: { app: { manifest: "/dev/null" } } }))).message).toContain(
    "is not a plain file",
  );
});

test.each(["deployment", "DEPLOYMENT", "Deployment."])(
  "the kind %s is refused with its line, and not left unplaced",
  async (kind) => {
    const manifest = join(
      folderWith({ "app.yaml": `\napiVersion: apps/v1\nkind: ${kind}\nmetadata: { name: a }` }),
      "app.yaml",
    );
    expect((await failureOf(planOf({ addons: { app: { manifest } } }))).message).toMatch(
      /app\.yaml:2 .*has no such kind/,
    );
  },
);
