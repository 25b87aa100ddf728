/** Stand-ins for a chart repository and an OCI registry. The end-to-end tests use real ones. */
import { gzipSync } from "node:zlib";
import { sha256 } from "../../../kube/digest";
import { writeYaml } from "../../../kube/yaml";
import { serveHttp } from "./loopback";

/** Only Helm looks inside. */
export const archiveOf = (version) => gzipSync(`shop ${version}`);
export const pinOf = (version) => sha256(archiveOf(version));
export const basic = (login) => `Basic ${Buffer.from(login).toString("base64")}`;
export const redirect = (location) => (response) => response.writeHead(307, { location }).end();
export const VERSIONS = ["1.2.0", "1.10.0", "1.9.0", "2.0.0-rc.1"];

/** Serves each path's bytes or handler. `guard` may answer first. `routes` can be changed later. */
export async function serveRoutes(routes = {}, guard = undefined) {
  const requests = [];
  const url = await serveHttp((request, response) => {
    requests.push({ url: request.url, authorization: request.headers.authorization });
    if (guard?.(request, response)) return;
    const route = routes[request.url] ?? routes[request.url.replace(/\?.*/, "")];
    if (typeof route === "function") route(response);
    else response.writeHead(route === undefined ? 404 : 200).end(route);
  });
  return { url, host: new URL(url).host, routes, requests, logins: () => requests.map((one) => one.authorization) };
}

export const demands =
  (authorization, challenge = "Basic") =>
  (request, response) =>
    request.headers.authorization !== authorization && response.writeHead(401, { "www-authenticate": challenge }).end();

export function indexOf(urlOf = (version) => `shop-${version}.tgz`) {
  const shop = VERSIONS.map((version) => ({ name: "shop", version, digest: pinOf(version), urls: [urlOf(version)] }));
  return writeYaml({ apiVersion: "v1", entries: { basket: [], shop }, generated: "2026-01-01T00:00:00Z" });
}

export async function serveRepository(guard = undefined) {
  const archives = VERSIONS.map((version) => [`/charts/shop-${version}.tgz`, archiveOf(version)]);
  const server = await serveRoutes({ "/charts/index.yaml": indexOf(), ...Object.fromEntries(archives) }, guard);
  return {
    ...server,
    settings: { chart: "shop", repo: `${server.url}/charts`, version: "1.9.0", sha256: pinOf("1.9.0") },
  };
}

export function ociManifestOf(version, mediaType = "application/vnd.cncf.helm.chart.content.v1.tar+gzip") {
  const provenance = {
    mediaType: "application/vnd.cncf.helm.chart.provenance.v1.prov",
    digest: `sha256:${sha256("")}`,
  };
  return JSON.stringify({ layers: [provenance, { mediaType, digest: `sha256:${pinOf(version)}` }] });
}

export async function serveRegistry(guard = undefined, versions = VERSIONS) {
  const base = "/v2/team/shop";
  const tags = versions.map((version) => version.replace("+", "_"));
  const routes = {
    [`${base}/tags/list`]: (response) =>
      response
        .writeHead(200, { link: `<${base}/tags/list?last=1>; rel="next"` })
        .end(JSON.stringify({ tags: [tags[0], "latest"] })),
    [`${base}/tags/list?last=1`]: JSON.stringify({ tags: tags.slice(1) }),
  };
  for (const [at, version] of versions.entries()) {
    routes[`${base}/manifests/${tags[at]}`] = ociManifestOf(version);
    routes[`${base}/blobs/sha256:${pinOf(version)}`] = archiveOf(version);
  }
  const server = await serveRoutes(routes, guard);
  const settings = { chart: `oci://${server.host}/team/shop`, version: "1.9.0", sha256: pinOf("1.9.0") };
  return { ...server, settings, blob: `${base}/blobs/sha256:${settings.sha256}` };
}
