// Keeps the manual in step with the product.

import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { load } from "js-yaml";
import { describe, expect, onTestFinished, test } from "vitest";
import { readStackFile } from "../../../cli/stack-file";
import { LETS_ENCRYPT } from "../../../config/https";
import { parseSettings } from "../../../config/settings";
import { settingsIn } from "../../../config/stack-config";
import schema from "../../../settings.schema.json";
import { checkout } from "../../sandbox/checkout";

const read = (file) => readFileSync(join(checkout, file), "utf8");
const filesIn = (folder) => readdirSync(join(checkout, folder), { recursive: true }).map((name) => join(folder, name));
const PAGES = ["README.md", ...filesIn("docs")];
const SOURCES = JSON.parse(read("tsconfig.json"))
  .include.filter((entry) => !entry.endsWith(".ts"))
  .flatMap(filesIn)
  .filter((file) => file.endsWith(".ts"));
const codeIn = (text) => [...text.matchAll(/`([^`\n]+)`/g)].map(([, code]) => code);
const firstColumnOf = (page) => [...read(page).matchAll(/^\| (`.*?) +\|/gm)].flatMap(([, cell]) => codeIn(cell));

/** The path of every setting below `path`, as the reference writes it. */
function pathsIn(node, path) {
  // Its one key, `secure`, is how a stack file holds a secret.
  if (typeof node !== "object" || node.$ref) return [];
  return [
    ...Object.entries(node.properties ?? {}).flatMap(([key, value]) => [
      `${path}.${key}`,
      ...pathsIn(value, `${path}.${key}`),
    ]),
    ...pathsIn(node.items, `${path}[]`),
    ...pathsIn(node.additionalProperties, `${path}.<name>`),
    ...(node.anyOf ?? []).flatMap((choice) => pathsIn(choice, path)),
  ];
}

/** The reference lists the keys of the second, and says that the first has the same. */
const SAME_KEYS = [
  ["edges.<name>", "edge"],
  ["sites.<name>", "https"],
  ["addons.<name>.placement", "placement"],
  ["edge.patches", "addons.<name>.patches"],
];

describe("the settings", () => {
  const paths = [...new Set(pathsIn(schema.properties.config, ""))].map((path) => path.replace(".cluster-addons:", ""));
  const isBelow = (parent, path) => path.startsWith(`${parent}.`) || path.startsWith(`${parent}[]`);
  const keysOf = (parent) => paths.filter((path) => isBelow(parent, path)).map((path) => path.slice(parent.length));
  const rows = [...read("docs/settings.md").matchAll(/^\| `(.*?)` +\|.*?\|(.*)\|$/gm)];

  test("have one row each in the reference, which has no other", () => {
    const own = paths.filter((path) => !SAME_KEYS.some(([twin]) => isBelow(twin, path)));
    expect(own).toContain("https.acme.externalAccountBinding.keySecretRef.key");
    expect(rows.map(([, path]) => path).sort()).toEqual(own.sort());
    expect(rows.filter(([, , meaning]) => !meaning.trim()).map(([, path]) => path)).toEqual([]);
  });

  test.each(SAME_KEYS)("under %s are those of %s, as the reference says", (twin, original) => {
    expect(keysOf(twin)).toEqual(keysOf(original));
    expect(rows.find(([, path]) => path === twin.replace(/\.<name>$/, ""))?.[2]).toContain(`keys of \`${original}\``);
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

  test("of the example of extends merge as its page says", async () => {
    const folder = mkdtempSync(join(tmpdir(), "docs-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    for (const [, name, text] of read("docs/stack-files.md").matchAll(/```yaml\n# (\S+\.yaml)\n(.*?)```/gs))
      writeFileSync(join(folder, name), text);
    const { addons, https } = parseSettings((await readStackFile(join(folder, "Pulumi.staging.yaml"))).settings);
    expect(addons).toEqual({ "cert-manager": { replicas: 2 } });
    expect(https).toMatchObject({ hosts: ["staging.example.org"], acme: { server: LETS_ENCRYPT.production } });
  });
});

/** Each file that writes to a cluster by itself, with words of the row that tells users so. */
const WRITERS = {
  "cluster/chart/hook-progress.ts": "notes the hooks' progress",
  "cluster/chart/hook-removal.ts": "deletes the objects of a chart's",
  "cluster/chart/hook-run.ts": "deletes the objects of a chart's",
  "cluster/chart/hooks.ts": "deletes the objects of a chart's",
  "cluster/chart/record.ts": "`cluster-addons.chart.<release>`",
  "cluster/edge/azure-retry.ts": "`cluster-addons/load-balancer-retried`",
  "cluster/edge/wake-controller.ts": "Deletes the pods of the stack's own Envoy Gateway",
  "cluster/grant/run-trial.ts": "Creates and deletes a pod",
  "cluster/objects/finalizers.ts": "Removes the finalizer",
  "cluster/objects/lending.ts": "webhooks, APIServices and custom resources [early]",
  "cluster/objects/signed-secrets.ts": "a copy of Envoy Gateway's certgen Job",
  "cluster/site/bought-copy.ts": "Copies a [bought certificate]",
  "cluster/site/issue-certificate.ts": "Sets the condition `Issuing`",
  "cluster/site/served-site.ts": "Applies the Certificate of a site",
  "cluster/site/standing-refusals.ts": "`cluster-addons/refusal-reported`",
  "cluster/site/unstick-challenges.ts": "`cluster-addons/presenting-retried`",
  "cluster/tasks/adopt.ts": "Deletes Jobs",
  "cluster/tasks/apply-crds.ts": "`cluster-addons/touched`",
  "cluster/tasks/await-issuer.ts": "`cluster-addons/registration-retried`",
  "cluster/tasks/claims.ts": "Creates a Lease",
  "cluster/tasks/hand-over.ts": "Starts a temporary controller pod",
  "cluster/tasks/hooks.ts": "Deletes it with the release",
  "cluster/tasks/prove-grants.ts": "a ServiceAccount if that is missing",
  "cluster/tasks/retire-helm-release.ts": "replaces Helm's release Secrets",
  "cluster/tasks/sites.ts": "Deletes it at teardown",
  "cluster/tasks/uninstall.ts": "Restores a [disarmed CRD]",
  "cluster/uninstall/operator.ts": "custom resources and workloads ahead of Pulumi",
  "cluster/uninstall/sweep.ts": "Removes webhooks, deletes APIServices",
  "components/chart.ts": "`cluster-addons.chart.<release>`",
};

test("each file that writes outside the plan has its row in docs/cluster-impact.md", () => {
  const writing = SOURCES.filter((file) => /\bclient\s*\.(apply|create|delete|patch|replaceStatus)\(/.test(read(file)));
  expect(writing.sort()).toEqual(Object.keys(WRITERS).sort());
  const page = read("docs/cluster-impact.md");
  expect(Object.values(WRITERS).filter((words) => !page.includes(words))).toEqual([]);
});

test("the README's index has every page", () => {
  const [, index] = read("README.md").split("\n## Docs\n");
  expect(filesIn("docs").filter((page) => !index.includes(`](${page})`))).toEqual([]);
});

test("each message under troubleshooting is one that the product has", () => {
  const source = SOURCES.map(read).join();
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
