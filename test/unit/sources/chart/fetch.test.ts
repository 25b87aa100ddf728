import { existsSync, readFileSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { sha256 } from "../../../../kube/digest";
import { chartDigest, fetchChart } from "../../../../sources/chart/fetch";
import { loginHeaders } from "../../../../sources/chart/logins";
import { failureOf } from "../../fixtures/failures";
import { folderWith } from "../../fixtures/files";
import { emptyStore } from "../../fixtures/plans";
import {
  archiveOf,
  basic,
  demands,
  indexOf,
  ociManifestOf,
  pinOf,
  redirect,
  serveRegistry,
  serveRepository,
  serveRoutes,
} from "../../stand-ins/chart-servers";

const ARCHIVE = archiveOf("1.9.0");
const LOGIN = "robot:s3cret: x=y";

async function fetched(settings, more = {}) {
  return readFileSync((await fetchChart("app", settings, { ...emptyStore(), ...more })).path);
}

async function refused(settings, more = {}) {
  const store = { ...emptyStore(), ...more };
  const { message } = await failureOf(fetchChart("app", settings, store));
  expect([message, ...store.lines].join()).not.toMatch(/s3cret|Basic /);
  expect(existsSync(store.cache)).toBe(false);
  return message;
}

describe.each([
  ["a repository", serveRepository],
  ["a registry", serveRegistry],
])("a chart in %s", (_, serve) => {
  test("is downloaded once, and its digest needs no download", async () => {
    const [{ settings, requests }, store] = [await serve(), emptyStore()];
    await chartDigest("app", settings, store);
    expect(requests).toEqual([]);
    expect(await fetched(settings, store)).toEqual(ARCHIVE);
    expect(await fetched(settings, store)).toEqual(ARCHIVE);
    expect(requests).toHaveLength(2);
  });

  test("is found with a v before its version", async () => {
    expect(await fetched({ ...(await serve()).settings, version: "v1.9.0" })).toEqual(ARCHIVE);
  });

  test("is read from the mirror, and verified there", async () => {
    const { settings, requests } = await serve();
    const mirrorOf = (bytes) => ({ mirror: folderWith({ "app/1.9.0/shop-1.9.0.tgz": bytes }) });
    expect(await fetched(settings, mirrorOf(ARCHIVE))).toEqual(ARCHIVE);
    expect(await refused(settings, mirrorOf(archiveOf("1.2.0")))).toContain("wrong checksum");
    expect(requests).toEqual([]);
  });

  test("with a new version and the old sha256 is refused, although the old chart is in the cache", async () => {
    const [{ settings }, store] = [await serve(), emptyStore()];
    await fetched(settings, store);
    const bumped = { ...settings, version: "1.10.0" };
    expect(await chartDigest("app", bumped, store)).not.toBe(await chartDigest("app", settings, store));
    const { message } = await failureOf(fetchChart("app", bumped, store));
    expect(message).toMatch(new RegExp(`found +sha256 ${pinOf("1.10.0")}.*\nFix: .*cluster-addons pin`));
  });

  test("with an unknown version names its neighbours", async () => {
    const message = await refused({ ...(await serve()).settings, version: "1.5.0" });
    expect(message).toContain("has no version 1.5.0. Nearest: 1.2.0 and 1.9.0. Newest: 1.10.0.");
  });

  test("that is private takes its host's login, and no other", async () => {
    const { settings, host, logins } = await serve(demands(basic(LOGIN)));
    expect(await refused(settings, { logins: `127.0.0.1:1=${LOGIN}\n127.0.0.1=${LOGIN}` })).toContain(
      `set CLUSTER_ADDONS_CHART_LOGINS to ${host}=<user>:<password>`,
    );
    expect(logins().filter(Boolean)).toEqual([]);
    expect(await refused(settings, { logins: `${host}=robot:s3cret` })).toContain("401, although a login was sent");
    expect(await fetched(settings, { logins: `other.test=x\r\n\r\n  ${host}=${LOGIN}\r\n` })).toEqual(ARCHIVE);
  });

  test("that wants a token is sent one", async () => {
    const { settings, host } = await serve(demands("Bearer s3cret=="));
    expect(await fetched(settings, { logins: `${host}=s3cret==` })).toEqual(ARCHIVE);
  });
});

describe("a repository", () => {
  test.each([
    ["lists", (routes, url) => (routes["/charts/index.yaml"] = indexOf(() => url))],
    ["redirects to", (routes, url) => (routes["/charts/shop-1.9.0.tgz"] = redirect(url))],
  ])("that %s an archive on another host keeps its login and its signature to itself", async (_, point) => {
    const [repository, other] = [await serveRepository(demands(basic(LOGIN))), await serveRoutes({ "/a": ARCHIVE })];
    point(repository.routes, `${other.url}/a`);
    const settings = { ...repository.settings, repo: `${repository.settings.repo}?sig=s3cret` };
    expect(await fetched(settings, { logins: `${repository.host}=${LOGIN}` })).toEqual(ARCHIVE);
    expect(other.requests).toEqual([{ url: "/a", authorization: undefined }]);
  });

  test("passes the signature in its URL on to its own archives", async () => {
    const { settings, requests } = await serveRepository();
    await fetched({ ...settings, repo: `${settings.repo}/?sig=s3cret` });
    expect(requests.map(({ url }) => url)).toEqual([
      "/charts/index.yaml?sig=s3cret",
      "/charts/shop-1.9.0.tgz?sig=s3cret",
    ]);
  });

  test("may list a chart that is in a registry", async () => {
    const [{ settings, routes }, registry] = [await serveRepository(), await serveRegistry()];
    routes["/charts/index.yaml"] = indexOf((version) => `${registry.settings.chart}:${version}`);
    expect(await fetched(settings)).toEqual(ARCHIVE);
    expect(registry.requests).toHaveLength(2);
  });

  test.each([
    ["has no index", "index.yaml", undefined, /404.*\nFix: .*<folder>\/app\/1.9.0\/shop-1.9.0.tgz/],
    ["is a web page", "index.yaml", "<!doctype html>", /HTML page, not a repository's index/],
    ["serves another archive than it lists", "shop-1.9.0.tgz", archiveOf("x"), /wrong checksum.*keep the pin/s],
    [
      "calls an archive's gzip its encoding",
      "shop-1.9.0.tgz",
      (response) => response.writeHead(200, { "content-encoding": "gzip" }).end(ARCHIVE),
      /Content-Encoding/,
    ],
    ["lists a file on this machine", "index.yaml", indexOf(() => "file:///shop.tgz"), /no plain http or https URL/],
    ["redirects to a URL with a password", "index.yaml", redirect("http://a:s3cret@127.0.0.1/"), /no plain http/],
    ["redirects to itself", "index.yaml", redirect("index.yaml"), /redirects more than 20 times/],
  ])("that %s is refused", async (_, file, route, words) => {
    const { settings, routes } = await serveRepository();
    routes[`/charts/${file}`] = route;
    expect(await refused({ ...settings, repo: `${settings.repo}?sig=s3cret` })).toMatch(words);
  });
});

describe("a registry", () => {
  async function withTokenService(guard, answer = '{"access_token":"s3cret-token"}') {
    const service = await serveRoutes({ "/token": answer }, guard);
    const challenge = `Bearer realm="${service.url}/token",service="registry"`;
    return { service, registry: await serveRegistry(demands("Bearer s3cret-token", challenge)) };
  }

  test("is given an anonymous token, which does not follow a redirect to its storage", async () => {
    const [{ service, registry }, storage] = [await withTokenService(), await serveRoutes({ "/blob": ARCHIVE })];
    registry.routes[registry.blob] = redirect(`${storage.url}/blob`);
    expect(await fetched(registry.settings)).toEqual(ARCHIVE);
    expect(service.requests).toEqual([{ url: "/token?service=registry&scope=repository%3Ateam%2Fshop%3Apull" }]);
    expect(storage.logins()).toEqual([undefined]);
  });

  test("cannot have its login sent to a token service on another host, which needs a login of its own", async () => {
    const { service, registry } = await withTokenService(demands(basic(LOGIN)));
    expect(await refused(registry.settings, { logins: `${registry.host}=${LOGIN}` })).toContain(
      `you trust ${service.host}`,
    );
    expect(service.logins()).toEqual([undefined]);
    expect(await fetched(registry.settings, { logins: `${service.host}=${LOGIN}` })).toEqual(ARCHIVE);
  });

  test.each([
    ["s3cret", "did not answer in JSON"],
    ['{"token":"s3cret\\nx"}', "gave no token"],
    ['{"token":"too-weak"}', "answered 401"],
  ])("whose token service answers %s is refused", async (answer, words) => {
    expect(await refused((await withTokenService(undefined, answer)).registry.settings)).toContain(words);
  });

  test("names the archive's digest when the manifest's was pasted", async () => {
    const message = await refused({ ...(await serveRegistry()).settings, sha256: sha256(ociManifestOf("1.9.0")) });
    expect(message).toMatch(new RegExp(`digest of the OCI manifest.*\nFix: write sha256: "${pinOf("1.9.0")}"`));
  });

  test("has a version's + as _ in its tag", async () => {
    const { settings } = await serveRegistry(undefined, ["1.0.0+up2"]);
    expect(await fetched({ ...settings, version: "1.0.0+up2", sha256: pinOf("1.0.0+up2") })).toEqual(
      archiveOf("1.0.0+up2"),
    );
  });

  test("that has an image or nothing at the address says so", async () => {
    const { settings, routes } = await serveRegistry();
    routes["/v2/team/shop/manifests/1.9.0"] = ociManifestOf("1.9.0", "application/vnd.oci.image.layer.v1.tar+gzip");
    expect(await refused(settings)).toContain("is not a Helm chart");
    expect(await refused({ ...settings, chart: `${settings.chart}s` })).toContain("The registry has no chart");
  });
});

describe("a login", () => {
  test.each([
    ["https://charts.test/index.yaml", true],
    ["https://charts.test:8443/", false],
    ["https://cdn.charts.test/", false],
    ["http://charts.test/", false],
    ["http://127.0.0.1.test/", false],
  ])("for %s is chosen: %s", (url, chosen) => {
    const headers = loginHeaders({ logins: "Charts.test:443=a:b\ncharts.test=a:b\n127.0.0.1.test=a:b" })(new URL(url));
    expect(headers).toEqual(chosen ? { authorization: basic("a:b") } : {});
  });

  test.each(["s3cret", "https://charts.test=a:s3cret", "charts.test=", "charts.test=s3cret:", "charts.test=:s3cret"])(
    "written as %s is refused without being quoted",
    async (line) => {
      const { message } = await failureOf(() => loginHeaders({ logins: `a.test=b\n${line}` }));
      expect(message).toMatch(/^Line 2 of CLUSTER_ADDONS_CHART_LOGINS/);
      expect(message).not.toContain("s3cret");
    },
  );
});

describe("an archive", () => {
  test("has one digest, wherever it comes from", async () => {
    const { settings, url } = await serveRepository();
    const store = emptyStore(folderWith({ "shop-1.9.0.tgz": ARCHIVE }));
    const byUrl = { chart: `${url}/charts/shop-1.9.0.tgz?sig=1`, sha256: settings.sha256 };
    const sources = [byUrl, settings, (await serveRegistry()).settings, { chart: "./shop-1.9.0.tgz" }];
    expect(new Set(await Promise.all(sources.map((one) => chartDigest("app", one, store)))).size).toBe(1);
    for (const source of sources) expect(await fetched(source, store)).toEqual(ARCHIVE);
  });

  test.each([
    ["is missing", {}, {}, /Cannot get the chart of app: ENOENT.*a chart's name needs repo/s],
    ["differs from its pin", { "a.tgz": ARCHIVE }, { sha256: pinOf("1.2.0") }, /wrong checksum/],
    ["is YAML", { "a.tgz": "kind: Pod" }, {}, /not gzipped.*the key manifest/s],
    ["was not pulled from Git LFS", { "a.tgz": "version https://git-lfs.github.com/spec/v1" }, {}, /git lfs pull/],
  ])("that %s is refused", async (_, files, more, words) => {
    const store = emptyStore(folderWith(files));
    expect((await failureOf(chartDigest("app", { chart: "a.tgz", ...more }, store))).message).toMatch(words);
  });
});

describe("a folder", () => {
  const CHART = {
    "Chart.yaml": "name: shop\n",
    ".helmignore": "# editors\n*.swp\nci/\n/notes.txt\ndocs/*.md\n",
    "templates/a.yaml": "a: é\nb: 2\n",
    "files/icon": "\0\n",
  };
  const digestIn = (folder, more = {}) => chartDigest("app", { chart: ".", ...more }, emptyStore(folder));
  const digestWith = (changes) => digestIn(folderWith({ ...CHART, ...changes }));

  test.each([
    [".git/HEAD", "x", true],
    ["templates/deep/a.swp", "x", true],
    ["templates/.a.yaml", "x", true],
    ["charts/sub/ci/values.yaml", "x", true],
    ["notes.txt", "x", true],
    ["docs/a.md", "x", true],
    ["templates/a.yaml", "a: é\r\nb: 2\r\n", true],
    ["templates/a.yaml", "a: è\nb: 2\n", false],
    ["files/icon", "\0\r\n", false],
    ["files/notes.txt", "x", false],
    ["files/ci", "x", false],
    ["files/a-swp", "x", false],
    ["docs/deep/a.md", "x", false],
    ["files/empty", "", false],
  ])("with %s as %j keeps its digest: %s", async (name, content, same) => {
    expect((await digestWith({ [name]: content })) === (await digestWith({}))).toBe(same);
  });

  test("counts what a link leads to, and refuses a loop", async () => {
    const folder = folderWith(CHART);
    symlinkSync(folderWith({ a: "x" }), join(folder, "shared"));
    symlinkSync("nowhere", join(folder, "templates/.#a.yaml"));
    expect(await digestIn(folder)).toBe(await digestWith({ "shared/a": "x" }));
    symlinkSync("..", join(folder, "files/up"));
    expect((await failureOf(digestIn(folder))).message).toContain("has a link, files/up/,");
  });

  test("is refused with a pin, past the size limit, or without a Chart.yaml", async () => {
    const folder = folderWith(CHART);
    expect((await failureOf(digestIn(folder, { sha256: pinOf("1") }))).message).toContain("is a folder");
    truncateSync(join(folder, "files/icon"), 33 * 2 ** 20);
    expect((await failureOf(digestIn(folder))).message).toContain("larger than 32 MiB");
    expect((await failureOf(digestIn(folderWith({ "kustomization.yaml": "" })))).message).toContain(
      "the key kustomize",
    );
  });
});
