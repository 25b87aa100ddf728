import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { sha256 } from "../../../kube/digest";
import { loadManifest } from "../../../sources/source";
import { failureOf } from "../fixtures/failures";
import { folderWith } from "../fixtures/files";
import { emptyStore } from "../fixtures/plans";
import { closedPort, serveHttp } from "../stand-ins/loopback";

const yamlOf = (name) => `apiVersion: v1\nkind: Namespace\nmetadata:\n  name: ${name}\n`;
const MANIFEST = yamlOf("app");
const PIN = sha256(MANIFEST);

const sends = (body) => (response) => response.end(body);
const answers = (status) => (response) => response.writeHead(status).end();
const cutsShort = (response) =>
  response.writeHead(200, { "content-length": MANIFEST.length }).write(MANIFEST.slice(0, 20), () => response.destroy());

const names = (objects) => objects.map(({ object }) => object.metadata.name);
const cached = ({ cache }) => (existsSync(cache) ? readdirSync(cache) : []);

/** A server that gives these replies in turn, and the last one from then on. */
async function serving(...replies) {
  const requests = [];
  const url = await serveHttp((request, response) =>
    (replies[requests.push(request.url) - 1] ?? replies.at(-1))(response),
  );
  const source = { addon: "app", version: "v1", url: `${url}/install.yaml?sig=s3cret`, sha256: PIN };
  return { source, requests, store: emptyStore() };
}

describe("a download", () => {
  test("is made once, and then read from the cache", async () => {
    const { source, store, requests } = await serving(sends(MANIFEST));
    expect(names(await loadManifest(source, store))).toEqual(["app"]);
    expect(names(await loadManifest(source, store))).toEqual(["app"]);
    expect(requests).toEqual(["/install.yaml?sig=s3cret"]);
    expect(cached(store)).toEqual([PIN]);
  });

  test("follows a redirect, as a GitHub release needs", async () => {
    const { source, store } = await serving(
      (response) => response.writeHead(302, { location: "/asset" }).end(),
      sends(MANIFEST),
    );
    expect(names(await loadManifest(source, store))).toEqual(["app"]);
  });

  test.each([
    ["is cut short", cutsShort, /cut short after \d+ bytes \(3 tries\)/, [1000, 3000]],
    ["is cut short by a server that announces no length", sends(MANIFEST.slice(0, -2)), /wrong checksum/, []],
    ["is an HTML page", sends("\n<!DOCTYPE html><title>Sign in</title>"), /an HTML page, not a manifest/, []],
    [
      "has the wrong checksum",
      sends(yamlOf("other")),
      new RegExp(`expected sha256 ${PIN}\n.*${sha256(yamlOf("other"))}`),
      [],
    ],
    ["is not found", answers(404), /answered 404 Not Found\.\nFix: .*app\/v1\/install.yaml/, []],
    ["keeps getting 503", answers(503), /answered 503 Service Unavailable \(3 tries\)/, [1000, 3000]],
    ["is larger than the limit", (response) => response.end(Buffer.alloc(33 * 2 ** 20)), /larger than 32 MiB/, []],
  ])("that %s is a named error, and nothing is cached", async (_, reply, words, sleeps) => {
    const { source, store, requests } = await serving(reply);
    const { message, exitCode } = await failureOf(loadManifest(source, store));
    expect(message).toMatch(words);
    expect([message, ...store.lines].join()).not.toContain("s3cret");
    expect(exitCode).toBe(2);
    expect(store.clock.sleeps).toEqual(sleeps);
    expect(requests).toHaveLength(sleeps.length + 1);
    expect(cached(store)).toEqual([]);
  });

  test("gets through passing faults, sleeping between its tries", async () => {
    const { source, store } = await serving(answers(429), cutsShort, sends(MANIFEST));
    expect(names(await loadManifest(source, store))).toEqual(["app"]);
    expect(store.clock.sleeps).toEqual([1000, 3000]);
    expect(store.lines).toEqual([expect.stringContaining("429"), expect.stringContaining("cut short")]);
  });

  test.each([
    ["never answers", () => undefined],
    ["stalls in the body", (response) => response.write("apiVersion")],
  ])("from a server that %s times out", async (_, reply) => {
    const { source, store } = await serving(reply);
    const { message } = await failureOf(loadManifest(source, { ...store, timeoutMs: 50 }));
    expect(message).toContain("timed out after 0.05 s (3 tries)");
  });

  test("from a closed port names the cause", async () => {
    const source = { addon: "app", url: `http://127.0.0.1:${await closedPort()}/a.yaml`, sha256: PIN };
    expect((await failureOf(loadManifest(source, emptyStore()))).message).toContain("ECONNREFUSED");
  });

  test("replaces a damaged copy in the cache", async () => {
    const { source, store } = await serving(sends(MANIFEST));
    await loadManifest(source, store);
    writeFileSync(join(store.cache, PIN), yamlOf("damaged"));
    expect(names(await loadManifest(source, store))).toEqual(["app"]);
    expect(store.lines).toEqual([expect.stringContaining("is damaged")]);
    expect(readFileSync(join(store.cache, PIN), "utf8")).toBe(MANIFEST);
  });

  test("made by several runs at once leaves one whole file", async () => {
    const { source, store } = await serving(sends(MANIFEST));
    await Promise.all([1, 2, 3, 4].map(() => loadManifest(source, store)));
    expect(cached(store)).toEqual([PIN]);
    expect(readFileSync(join(store.cache, PIN), "utf8")).toBe(MANIFEST);
  });
});

describe("the mirror", () => {
  const mirrored = (content) => ({ ...emptyStore(), mirror: folderWith({ "app/v1/install.yaml": content }) });

  test("is read before any download", async () => {
    const { source, requests } = await serving(answers(500));
    expect(names(await loadManifest(source, mirrored(MANIFEST)))).toEqual(["app"]);
    expect(requests).toEqual([]);
  });

  test.each([
    ["other content", yamlOf("other"), "get the file again"],
    ["converted line ends", MANIFEST.replaceAll("\n", "\r\n"), "autocrlf"],
  ])("with %s fails the checksum", async (_, content, fix) => {
    const { source } = await serving(sends(MANIFEST));
    const { message } = await failureOf(loadManifest(source, mirrored(content)));
    expect(message).toContain("has the wrong checksum");
    expect(message).toContain(fix);
  });

  test("that lacks the file says so, and the download is made", async () => {
    const { source, store } = await serving(sends(MANIFEST));
    expect(names(await loadManifest(source, { ...store, mirror: folderWith() }))).toEqual(["app"]);
    expect(store.lines).toEqual([expect.stringContaining("is not in the CLUSTER_ADDONS_MANIFESTS mirror")]);
  });
});

describe("a local manifest", () => {
  const load = (files, source) => loadManifest({ addon: "app", ...source }, emptyStore(folderWith(files)));

  test("in a folder is read in the order of its names, without hidden files or other kinds of file", async () => {
    const files = { "app/b.yml": yamlOf("b"), "app/a/z.yaml": yamlOf("a"), "app/.b.yaml": "[", "app/README.md": "[" };
    expect(names(await load(files, { path: "app" }))).toEqual(["a", "b"]);
  });

  test.each([
    ["is missing", {}, { path: "a.yaml" }, "Cannot get the manifest of app: ENOENT"],
    ["holds only comments", { "a.yaml": "# soon" }, { path: "a.yaml" }, "holds no Kubernetes objects"],
    ["differs from its pin", { "a.yaml": yamlOf("other") }, { path: "a.yaml", sha256: PIN }, "wrong checksum"],
    ["is a folder with a pin", { "app/a.yaml": MANIFEST }, { path: "app", sha256: PIN }, "app is a folder"],
    ["is a chart's folder", { "app/Chart.yaml": "name: app", "app/A.yaml": "{{" }, { path: "app" }, "the key chart,"],
    ["is a Chart.yaml", { "Chart.yaml": "apiVersion: v2\nname: app" }, { path: "Chart.yaml" }, "the key chart,"],
    ["is a chart's archive", { "app.tgz": gzipSync("app") }, { path: "app.tgz" }, "the key chart,"],
    ["is an overlay", { "app/kustomization.yaml": "{}", "app/a.yaml": "- op: add" }, { path: "app" }, "key kustomize,"],
    ["has a file called Kustomization", { "app/Kustomization": "{}" }, { path: "app" }, "key kustomize,"],
    [
      "is a kustomization with no kind",
      { "kustomization.yml": "resources: []" },
      { path: "kustomization.yml" },
      "key kustomize,",
    ],
  ])("that %s is refused", async (_, files, source, words) => {
    expect((await failureOf(load(files, source))).message).toContain(words);
  });
});
