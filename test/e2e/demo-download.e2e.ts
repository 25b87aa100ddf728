// How the demo gets Pulumi. The SDK's installer call and `pulumi plugin install` are real. Pulumi's servers and its
// install script are a stand-in on loopback, which serves the sandbox's own CLI and providers that only print their name.
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { execute } from "../sandbox/processes";
import { tool } from "../sandbox/tools/catalog";

const PLUGIN = /^\/(pulumi-resource-\w+)-v\d+\.\d+\.\d+-linux-amd64\.tar\.gz$/;

const installScript = (cli) => `# A stand-in for https://get.pulumi.com/install.sh
[ "$1 $2 $4 $5" = "--no-edit-path --install-root --version 3.248.0" ] || exit 2
mkdir -p "$3/bin"
printf '#!/bin/sh\\nexec "${cli}" "$@"\\n' >"$3/bin/pulumi"
chmod +x "$3/bin/pulumi"
`;

describe("the demo's Pulumi, against a stand-in for Pulumi's servers", () => {
  const cli = tool("pulumi");
  const withoutPulumi = process.env.PATH.split(delimiter).filter((folder) => !existsSync(join(folder, "pulumi")));
  let server, folder, requests, refused;

  async function archiveOf(name) {
    writeFileSync(join(folder, name), `#!/bin/sh\necho downloaded ${name}\n`, { mode: 0o755 });
    await execute("tar", ["-czf", "plugin.tgz", name], { cwd: folder });
    return readFileSync(join(folder, "plugin.tgz"));
  }

  /** As a new run of the demo: the cache stays, and nothing else does. */
  async function take({ whyNot, path = [] } = {}) {
    vi.stubEnv("PATH", [...path, ...withoutPulumi].join(delimiter));
    vi.resetModules();
    const origins = await (await import("../demo/official-pulumi")).takeOfficialPulumi(whyNot);
    return { origins, ...(await import("../sandbox/tools/catalog")), ...(await import("../sandbox/tools/path")) };
  }

  beforeAll(async () => {
    await execute(tool("ip"), ["link", "set", "dev", "lo", "up"]);
    server = createServer(async ({ url }, response) => {
      requests.push(url);
      const [, plugin] = PLUGIN.exec(url) ?? [];
      if (refused?.test(url) || !(plugin || url === "/install.sh")) response.writeHead(404).end();
      else response.end(plugin ? await archiveOf(plugin) : installScript(cli));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
  });
  afterAll(() => server?.close());

  beforeEach(() => {
    [folder, requests, refused] = [mkdtempSync(join(tmpdir(), "demo-")), [], undefined];
    const url = `http://127.0.0.1:${server.address().port}`;
    const realFetch = fetch;
    vi.spyOn(globalThis, "fetch").mockImplementation((to, init) => realFetch(url + new URL(to).pathname, init));
    vi.stubEnv("PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES", `.*=${url}`);
    vi.stubEnv("XDG_CACHE_HOME", join(folder, "cache"));
    vi.stubEnv("HOME", join(folder, "home"));
  });
  afterEach(() => {
    vi.restoreAllMocks();
    vi.unstubAllEnvs();
  });

  test("the official programs are downloaded once, the sandbox takes them, and the user's home is untouched", async () => {
    const { origins, tool, findProgram } = await take();
    expect(origins).toEqual(Array(3).fill(expect.stringContaining(": the official release")));
    expect(await execute(tool("pulumi-resource-kubernetes"), [])).toBe("downloaded pulumi-resource-kubernetes\n");
    expect(await execute(findProgram("pulumi-resource-command"), [])).toBe("downloaded pulumi-resource-command\n");
    expect(tool("pulumi")).toMatch(/official-pulumi-\w+\/bin\/pulumi$/);
    expect(existsSync(join(folder, "home"))).toBe(false);

    expect((await take()).origins).toEqual(origins);
    expect(requests).toHaveLength(3);
  });

  test("where the installer cannot be had, all is compiled, and no provider is asked for", async () => {
    refused = /install\.sh/;
    const { origins, findProgram } = await take();
    expect(origins).toEqual([
      "Pulumi's CLI: compiled from source, because its download failed.",
      "The kubernetes provider: compiled from source, because the CLI could not be downloaded.",
      "The command provider: a stand-in, because the CLI could not be downloaded.",
    ]);
    expect(findProgram("pulumi")).toBeUndefined();
    expect(requests).toEqual(["/install.sh"]);
  });

  test("only the provider that cannot be downloaded is compiled, and the next run tries again", async () => {
    refused = /kubernetes/;
    const { origins, findProgram } = await take();
    expect(origins.filter((line) => !line.includes("official"))).toEqual([
      "The kubernetes provider: compiled from source, because its download failed.",
    ]);
    expect(findProgram("pulumi-resource-kubernetes")).toBeUndefined();
    refused = undefined;
    expect((await take()).origins[1]).toContain("official");
  });

  test("the user's own CLI is kept, and installs the providers", async () => {
    mkdirSync(join(folder, "bin"));
    symlinkSync(cli, join(folder, "bin/pulumi"));
    const { origins } = await take({ path: [join(folder, "bin")] });
    expect(origins[0]).toBe(`Pulumi's CLI: yours, ${folder}/bin/pulumi.`);
    expect(requests).toEqual([expect.stringContaining("kubernetes"), expect.stringContaining("command")]);
  });

  test("with --compile, nothing is asked for", async () => {
    const { origins } = await take({ whyNot: "--compile was given" });
    expect(origins).toEqual(Array(3).fill(expect.stringContaining("because --compile was given")));
    expect(requests).toEqual([]);
  });
});
