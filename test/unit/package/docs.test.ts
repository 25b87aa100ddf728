// Keeps the manual in step with the product.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { load } from "js-yaml";
import { describe, expect, test } from "vitest";
import { parseSettings } from "../../../config/settings";
import { settingsIn } from "../../../config/stack-config";
import schema from "../../../settings.schema.json";
import { checkout } from "../../sandbox/checkout";

const read = (file) => readFileSync(join(checkout, file), "utf8");
const filesIn = (folder) => readdirSync(join(checkout, folder), { recursive: true }).map((name) => join(folder, name));
const PAGES = ["README.md", ...filesIn("docs")];
const codeIn = (text) => [...text.matchAll(/`([^`\n]+)`/g)].map(([, code]) => code);
const firstColumnOf = (page) => [...read(page).matchAll(/^\| (`.*?) +\|/gm)].flatMap(([, cell]) => codeIn(cell));

/** The keys of a schema, at any depth. */
function keysOf(node) {
  if (typeof node !== "object" || node === null) return [];
  const { properties = {}, ...rest } = node;
  return [...Object.keys(properties), ...[...Object.values(properties), ...Object.values(rest)].flatMap(keysOf)];
}

describe("the settings", () => {
  const keys = new Set(keysOf(schema.properties.config).map((key) => key.replace("cluster-addons:", "")));
  const pages = ["settings", "addons", "https", "azure"].map((name) => `docs/${name}.md`);

  test("are all in the docs", () => {
    const words = new Set(
      [...pages, ...["charts", "routes", "identities"].map((name) => `docs/${name}.md`)]
        .flatMap((page) => codeIn(read(page)))
        .flatMap((code) => code.match(/\w+/g)),
    );
    expect([...keys].filter((key) => !words.has(key))).toEqual([]);
  });

  test.each(pages)("that %s lists all exist", (page) => {
    const listed = firstColumnOf(page).filter((code) => /^[a-z][\w.]*$/.test(code) && code !== "hnc");
    expect(listed.length).toBeGreaterThan(5);
    expect(listed.flatMap((path) => path.split(".")).filter((key) => !keys.has(key))).toEqual([]);
  });

  const examples = PAGES.flatMap((page) =>
    [...read(page).matchAll(/```yaml\n((?:config:|cluster-addons:).*?)```/gs)].map(([, text]) => [page, text]),
  );
  test.each(examples)("of an example in %s are valid", (_, text) => {
    const given = load(text.replace('sha256: "…"', `sha256: ${"a".repeat(64)}`).replace("//…/", "//example.org/"));
    const config = { "cluster-addons:cluster": { context: "dev" }, ...(given.config ?? given) };
    const asText = Object.entries(config).map(([key, value]) => [key, JSON.stringify(value)]);
    expect(parseSettings(settingsIn(Object.fromEntries(asText)))).toHaveProperty("cluster");
  });
});

test("each message under troubleshooting is one that the product has", () => {
  const folders = JSON.parse(read("tsconfig.json")).include.filter((entry) => !entry.endsWith(".ts"));
  const files = folders.flatMap(filesIn).filter((file) => file.endsWith(".ts"));
  const source = files.map(read).join();
  const messages = firstColumnOf("docs/troubleshooting.md");
  expect(messages.length).toBeGreaterThan(20);
  expect(messages.filter((message) => !source.includes(message))).toEqual([]);
});

test("each link, and each path of a source file, leads somewhere", () => {
  const anchorsIn = (file) =>
    [...read(file).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replaceAll(" ", "-")
        .replace(/[^-\w]/g, ""),
    );
  const broken = PAGES.flatMap((page) => [
    ...[...read(page).matchAll(/\]\((?!http)([^)#]*)#?([^)]*)\)/g)]
      .map(([, path, anchor]) => ({ file: path ? join(dirname(page), path) : page, anchor }))
      .filter(({ file, anchor }) => !existsSync(join(checkout, file)) || (anchor && !anchorsIn(file).includes(anchor))),
    ...codeIn(read(page)).filter(
      (code) => /^[-\w/.]+\/[-\w.]+\.(ts|cjs)$/.test(code) && !existsSync(join(checkout, code)),
    ),
  ]);
  expect(broken).toEqual([]);
});
