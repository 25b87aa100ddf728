import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { BUILT_INS } from "../../../addons/table";
import { pin } from "../../../cli/pin";
import { sha256 } from "../../../kube/digest";
import { writeYaml } from "../../../kube/yaml";
import { failureOf } from "../fixtures/failures";
import { folderWith } from "../fixtures/files";
import { archiveOf, pinOf, serveRegistry, serveRepository, serveRoutes } from "../stand-ins/chart-servers";

const MANIFEST = "apiVersion: v1\nkind: Namespace\nmetadata: { name: app }\n";

function pinned(app, name = "app", lines = []) {
  const folder = folderWith({
    "Pulumi.dev.yaml": writeYaml({ config: { addons: { app, unfinished: { chart: 1 } } } }),
  });
  return pin(join(folder, "Pulumi.dev.yaml"), name, (line) => lines.push(line));
}

test.each([serveRepository, serveRegistry])(
  "a chart is pinned at its version, or the newest stable one",
  async (serve) => {
    const { chart, repo } = (await serve()).settings;
    const address = repo ? { chart, repo } : { chart };
    expect(await pinned({ ...address, sha256: "TODO" })).toBe(`version: 1.10.0\nsha256: "${pinOf("1.10.0")}"\n`);
    expect(await pinned({ ...address, version: "2.0.0-rc.1" })).toContain(pinOf("2.0.0-rc.1"));
  },
);

test("an archive's URL and a manifest's get a sha256, and one that differs from the file's gets a warning", async () => {
  const { url } = await serveRoutes({ "/a.tgz": archiveOf("1"), "/a.yaml": MANIFEST });
  const lines = [];
  expect(await pinned({ chart: `${url}/a.tgz?sig=s3cret`, sha256: pinOf("1") }, "app", lines)).toBe(
    `sha256: "${pinOf("1")}"\n`,
  );
  expect(lines.join()).not.toMatch(/warning|s3cret/);
  expect(await pinned({ manifest: `${url}/a.yaml`, version: "1.10", sha256: pinOf("1") }, "app", lines)).toMatch(
    new RegExp(`^version: ['"]1.10['"]\nsha256: "${sha256(MANIFEST)}"\n$`),
  );
  expect(lines.join()).toContain("warning: the stack file has another sha256");
});

test("a built-in is pinned at another version, but not at a known one whose file has changed", async () => {
  const { url } = await serveRoutes({ "/v9.0.0": MANIFEST, [`/${BUILT_INS.get("hnc").defaultVersion}`]: MANIFEST });
  const upstream = vi.spyOn(BUILT_INS.get("hnc"), "url").mockImplementation((version) => `${url}/${version}`);
  onTestFinished(() => upstream.mockRestore());
  const file = join(
    folderWith({ "Pulumi.dev.yaml": "config: { addons: { hnc: { version: v9.0.0 } } }" }),
    "Pulumi.dev.yaml",
  );
  expect(await pin(file, "hnc", () => {})).toBe(`version: v9.0.0\nsha256: "${sha256(MANIFEST)}"\n`);
  expect((await failureOf(pinned(true, "hnc"))).message).toContain("wrong checksum");
});

test("what cannot be the add-on is not pinned", async () => {
  const { settings, routes, url } = await serveRepository();
  Object.assign(routes, { "/charts/shop-1.9.0.tgz": archiveOf("other"), "/a.yaml": MANIFEST, "/empty": "" });
  expect((await failureOf(pinned(settings))).message).toContain("do not pin it");
  expect((await failureOf(pinned({ chart: `${url}/a.yaml` }))).message).toContain("the key manifest");
  expect((await failureOf(pinned({ manifest: `${url}/charts/shop-1.2.0.tgz` }))).message).toContain("the key chart");
  expect((await failureOf(pinned({ manifest: `${url}/empty` }))).message).toContain("holds no Kubernetes objects");
});

test.each([
  [true, "ap", "did you mean app?"],
  [true, "app", "names nothing to download"],
  [{ chart: "./shop" }, "app", "./shop is a path"],
  [{ chart: "team/shop", version: "1.0.0" }, "app", "addons.app.repo is missing"],
  [{ chart: "shop", repo: "http://a:s3cret@127.0.0.1" }, "app", 'addons.app.repo is "http://…@127.0.0.1"'],
  [{ chart: { secure: "v1:abc" } }, "app", "pin cannot decrypt it"],
  [{ chart: "./a", manifest: "./b" }, "app", "keep one of"],
])("%j as %s is refused", async (entry, name, words) => {
  expect((await failureOf(pinned(entry, name))).message).toContain(words);
});
