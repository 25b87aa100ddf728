import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { describe, expect, test, vi } from "vitest";
import { openTransport } from "../../../cluster/api/transport";
import { systemNetwork } from "../../../cluster/wait/network";
import { getFromArm } from "../../../components/azure/arm-rest";
import { pullChart } from "../../../sources/chart/registry";
import { download } from "../../../sources/download";
import { proxyFor } from "../../../sources/proxy";
import { fetchOnce } from "../../../sources/web";
import { selfSigned } from "../fixtures/certificates";
import { failureOf } from "../fixtures/failures";
import { kubeconfigFor } from "../fixtures/kubeconfig";
import { emptyStore } from "../fixtures/plans";
import { closedPort, onLoopback } from "../stand-ins/loopback";
import { serveProxy, useProxyVariables } from "../stand-ins/proxy";

const HOST = "files.example.test";
const ADDRESS = "192.0.2.7";
const identity = selfSigned([HOST, ADDRESS, "127.0.0.1"]);
const hello = (_, response) => response.end('"hello"');
const get = (url) => download({ url, what: "a file", remedy: "use a mirror." }, emptyStore());

/** A TLS server that only the proxy can find. */
async function behindProxy({ login = undefined, given = "" } = {}) {
  const port = await onLoopback(createTlsServer(identity, hello));
  const proxy = await serveProxy({ [HOST]: port, [ADDRESS]: port, "192.0.2.8": port }, login);
  useProxyVariables({ HTTPS_PROXY: `http://${given}${proxy.host}` });
  return proxy;
}

describe("the choice of a proxy", () => {
  test.each([
    ["https://a.example.test", "", true],
    ["https://a.example.test", "*", false],
    ["https://a.example.test", "other.test, EXAMPLE.test", false],
    ["https://example.test", "example.test", false],
    ["https://example.test", ".example.test", true],
    ["https://a.example.test", "*.example.test", false],
    ["https://badexample.test", "example.test", true],
    ["https://example.test", "example.test:443", false],
    ["https://example.test:6443", "example.test:443", true],
    ["https://10.1.2.3:6443", "10.0.0.0/8", false],
    ["https://11.1.2.3:6443", "10.0.0.0/8,10.0.0.0/99,2.3", true],
    ["https://10.1.2.3:6443", "10.1.2.3:6443", false],
    ["https://[fd00::1]:6443", "fd00::/8", false],
    ["https://[fd00::1]:6443", "[fd00:0::1]:6443", false],
    ["https://127.0.0.1:6443", "", false],
    ["https://localhost", "", false],
    ["http://a.example.test", "", false],
  ])("%s with NO_PROXY=%s goes through HTTPS_PROXY: %s", (url, NO_PROXY, proxied) => {
    const proxy = proxyFor(new URL(url), { HTTPS_PROXY: "proxy.test:3128", NO_PROXY });
    expect(proxy?.url.href).toBe(proxied ? "http://proxy.test:3128/" : undefined);
  });

  test("the variables count in lower case too, and upper case wins", () => {
    const hostWith = (variables) => proxyFor(new URL(`https://${HOST}`), variables)?.url.host;
    expect(hostWith({ https_proxy: "low.test" })).toBe("low.test");
    expect(hostWith({ https_proxy: "low.test", HTTPS_PROXY: "up.test" })).toBe("up.test");
    expect(hostWith({ https_proxy: "low.test", no_proxy: HOST })).toBeUndefined();
  });

  test.each(["ftp://me:s3cret@proxy.test", "http://me:s3cret%zz@proxy.test", "http://me:s3cret#@"])(
    "%s is refused without being quoted",
    async (HTTPS_PROXY) => {
      const { message } = await failureOf(() => proxyFor(new URL(`https://${HOST}`), { HTTPS_PROXY }));
      expect(message).toContain("HTTPS_PROXY is not the address of a proxy");
      expect(message).not.toContain("s3cret");
    },
  );
});

describe("a download", () => {
  test("is tunnelled through HTTPS_PROXY, with its login", async () => {
    const proxy = await behindProxy({ login: "me:p@ss", given: "me:p%40ss@" });
    const response = await fetchOnce(new URL(`https://${HOST}/a`), {
      ca: identity.cert,
      signal: new AbortController().signal,
    });
    expect([await response.text(), proxy.asked]).toEqual(['"hello"', [`CONNECT ${HOST}:443`]]);
  });

  test("over plain HTTP uses HTTP_PROXY, and chooses its way again after a redirect", async () => {
    const direct = await onLoopback(createServer(hello));
    const location = `http://127.0.0.1:${direct}/b`;
    const redirect = createServer((_, response) => response.writeHead(302, { location }).end());
    const proxy = await serveProxy({ [HOST]: await onLoopback(redirect) });
    useProxyVariables({ HTTP_PROXY: proxy.host });
    const { bytes } = await get(`http://${HOST}/a`);
    expect([String(bytes), proxy.asked]).toEqual(['"hello"', [`GET ${HOST}`]]);
  });

  test("from a server with a company's CA names NODE_EXTRA_CA_CERTS, directly and through a proxy, and is not tried again", async () => {
    const proxy = await behindProxy();
    vi.stubEnv("NODE_EXTRA_CA_CERTS", undefined);
    const direct = `127.0.0.1:${await onLoopback(createTlsServer(identity, hello))}`;
    for (const host of [HOST, direct]) {
      expect((await failureOf(get(`https://${host}/a`))).message).toMatch(
        /not trusted.*\nFix: .*set NODE_EXTRA_CA_CERTS/,
      );
    }
    expect(proxy.asked).toHaveLength(1);
  });

  test.each([
    ["a wrong login", HOST, /answered 407\.\nFix: put the proxy's login in HTTPS_PROXY/, "me:other"],
    ["a host that is not allowed", "other.test", /answered 403\.\nFix: .*add other.test to NO_PROXY/, "me:s3cret"],
  ])("with %s blames the proxy, and does not show its password", async (_, host, words, login) => {
    await behindProxy({ login, given: "me:s3cret@" });
    const { message } = await failureOf(get(`https://${host}/a`));
    expect(message).toMatch(words);
    expect(message).not.toContain("s3cret");
  });

  test("names a proxy that is down", async () => {
    useProxyVariables({ HTTPS_PROXY: `127.0.0.1:${await closedPort()}` });
    expect((await failureOf(get(`https://${HOST}/a`))).message).toMatch(
      /through the proxy \S+ of HTTPS_PROXY \(3 tries/,
    );
  });

  test("is refused through a SOCKS proxy", async () => {
    useProxyVariables({ HTTPS_PROXY: `socks5://127.0.0.1:${await closedPort()}` });
    expect((await failureOf(get(`https://${HOST}/a`))).message).toContain("names a SOCKS proxy");
  });
});

describe("the API server", () => {
  const cluster = { "certificate-authority-data": btoa(identity.cert) };
  async function versionOf(host, more = {}) {
    const kubeconfig = kubeconfigFor(`https://${host}:6443`, { cluster: { ...cluster, ...more } });
    return (await openTransport({ context: "dev", kubeconfig }, () => 60_000))({ method: "GET", path: "/version" });
  }

  test.each([HOST, ADDRESS])("at %s is reached through HTTPS_PROXY", async (host) => {
    const proxy = await behindProxy();
    expect([(await versionOf(host)).status, proxy.asked]).toEqual([200, [`CONNECT ${host}:6443`]]);
  });

  test("must have a certificate for its own address, and not for the proxy's", async () => {
    await behindProxy();
    await expect(versionOf("192.0.2.8")).rejects.toMatchObject({
      transient: false,
      message: expect.stringContaining("does not match"),
    });
    expect((await versionOf("192.0.2.8", { "tls-server-name": HOST })).status).toBe(200);
  });

  test("is reached through the kubeconfig's proxy-url, whatever the variables say", async () => {
    const proxy = await behindProxy();
    useProxyVariables({ HTTPS_PROXY: `127.0.0.1:${await closedPort()}`, NO_PROXY: "*" });
    expect((await versionOf(HOST, { "proxy-url": `http://${proxy.host}` })).status).toBe(200);
  });

  test("is not blamed for the proxy's 403, which is no fault of the login either", async () => {
    await behindProxy();
    const error = await versionOf("other.test").catch((thrown) => thrown);
    expect(error.message).toMatch(/the proxy \S+ of HTTPS_PROXY answered 403/);
    expect(error.status).toBeUndefined();
    expect(error.remedy).toMatch(/add other.test to NO_PROXY\.$/);
  });
});

test("an ACME directory, an OCI registry and Azure are reached through HTTPS_PROXY too", async () => {
  const proxy = await behindProxy();
  const directory = systemNetwork(() => 60_000).directory({
    server: `https://${HOST}/dir`,
    caBundle: btoa(identity.cert),
  });
  expect(await directory).toEqual({ document: "hello" });
  await failureOf(pullChart("oci://registry.test/app", "1.0.0", "", emptyStore()));
  await failureOf(getFromArm("/subscriptions", `.${btoa('{"aud":"https://arm.test"}')}.`));
  expect(proxy.asked).toEqual([HOST, "registry.test", "arm.test"].map((host) => `CONNECT ${host}:443`));
});
