import { chmodSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sha256 } from "../../../kube/digest";
import { loadManifest } from "../../../sources/source";
import { failureOf } from "../fixtures/failures";
import { folderWith } from "../fixtures/files";
import { emptyStore } from "../fixtures/plans";
import { serveHttp } from "../stand-ins/loopback";

const MANIFEST = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: app\n";

/** The home is a file, since no mode keeps root out of a folder. */
async function withoutHome(spareCache = join(folderWith(), "spare")) {
  const requests = [];
  const url = await serveHttp((request, response) => requests.push(request.url) && response.end(MANIFEST));
  const store = { ...emptyStore(), cache: join(folderWith({ home: "" }), "home/.cache"), spareCache };
  const load = () => loadManifest({ addon: "app", url: `${url}/a.yaml`, sha256: sha256(MANIFEST) }, store);
  return { load, store, requests };
}

test("where the home cannot be written, a download is kept in a private temporary folder, and read from there", async () => {
  const { load, store, requests } = await withoutHome();
  expect([await load(), await load()]).toMatchObject(Array(2).fill([{ object: { kind: "Namespace" } }]));
  expect(requests).toHaveLength(1);
  expect(store.lines).toEqual([expect.stringContaining(`so downloads are kept in ${store.spareCache}`)]);
  expect(statSync(store.spareCache).mode & 0o777).toBe(0o700);
});

test.each([
  ["others can write", (folder) => chmodSync(folder, 0o777) ?? folder],
  ["is a link", (folder) => symlinkSync(folderWith(), join(folder, "link")) ?? join(folder, "link")],
])("a temporary folder that %s is not used", async (_, prepare) => {
  const { load, store } = await withoutHome(prepare(folderWith()));
  expect((await failureOf(load())).message).toMatch(/only you can write\.\nFix: set XDG_CACHE_HOME/);
  expect(readdirSync(store.spareCache)).toEqual([]);
});
