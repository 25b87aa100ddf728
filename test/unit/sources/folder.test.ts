import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadManifest } from "../../../sources/source";
import { failureOf } from "../fixtures/failures";
import { folderWith } from "../fixtures/files";
import { emptyStore } from "../fixtures/plans";

const yamlOf = (name) => `apiVersion: v1\nkind: Namespace\nmetadata:\n  name: ${name}\n`;

function loadWith(links, folders = []) {
  const project = folderWith({
    "app/a.yaml": yamlOf("a"),
    "app/sub/b.yaml": yamlOf("b"),
    "shared/c.yaml": yamlOf("c"),
  });
  for (const folder of folders) mkdirSync(join(project, folder));
  for (const [path, target] of Object.entries(links)) symlinkSync(target, join(project, path));
  return loadManifest({ addon: "app", path: "app" }, emptyStore(project));
}

test("links to a folder are followed, and hidden ones and those to nothing do no harm", async () => {
  const manifest = await loadWith({ "app/more": "../shared", "app/.up": "..", "app/notes": "nowhere" });
  expect(manifest.map(({ object }) => object.metadata.name)).toEqual(["a", "c", "b"]);
});

test.each([
  ["its own folder, twice", { "app/x": ".", "app/y": "." }, "app/x"],
  ["a parent", { "app/sub/up": ".." }, "app/sub/up"],
  ["itself", { "app/x.yaml": "x.yaml" }, "app/x.yaml"],
  ["a folder that links back", { "app/out": "../shared", "shared/in": "../app" }, "app/out/in"],
])("a link to %s is refused by name", async (_, links, path) => {
  expect((await failureOf(loadWith(links))).message).toContain(`${path} is a link that leads in a circle`);
});

test("links that multiply a few folders into a billion paths are refused", async () => {
  const levels = Array.from({ length: 30 }, (_, level) => `level${level}`);
  const links = levels.flatMap((to, at) =>
    ["x", "y"].map((name) => [`${levels[at - 1] ?? "app"}/${name}`, `../${to}`]),
  );
  expect((await failureOf(loadWith(Object.fromEntries(links), levels))).message).toContain("more than 10000 files");
});
