// One chart from every kind of source. Helm packages, indexes and pushes it, and the registries are real.
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { load } from "js-yaml";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { sha256 } from "../../kube/digest";
import { startSandbox } from "../sandbox";
import { HOSTS, PASSWORD, startChartServers, USER } from "../sandbox/chart-servers";
import { checkout } from "../sandbox/checkout";
import { pathWith } from "../sandbox/tools/renderers";
import { cli } from "./commands";
import { CLUSTER, errorOf, expectQuiet, succeeded } from "./scenario";

const CHART = {
  "Chart.yaml": "apiVersion: v2\nname: notice\nversion: 1.2.0\n",
  "templates/notice.yaml": `apiVersion: v1
kind: ConfigMap
metadata: { name: "{{ .Release.Name }}", annotations: { kubernetes: "{{ .Capabilities.KubeVersion.Minor }}" } }
data: { version: "{{ .Chart.Version }}" }
`,
};
const PRIVATE_HOSTS = [HOSTS.privateRepository, HOSTS.passwordRegistry, HOSTS.tokenService];
const LOGINS = { CLUSTER_ADDONS_CHART_LOGINS: PRIVATE_HOSTS.map((host) => `${host}=${USER}:${PASSWORD}`).join("\n") };

const PUBLIC = {
  repository: { chart: "notice", repo: `https://${HOSTS.repository}` },
  "open-registry": { chart: `oci://${HOSTS.openRegistry}/team/notice` },
  "anonymous-token": { chart: `oci://${HOSTS.tokenRegistry}/public/notice` },
};
const PRIVATE = {
  "private-repository": { chart: "notice", repo: `https://${HOSTS.privateRepository}` },
  "password-registry": { chart: `oci://${HOSTS.passwordRegistry}/team/notice` },
  "token-registry": { chart: `oci://${HOSTS.tokenRegistry}/team/notice` },
};

const folder = mkdtempSync(join(tmpdir(), "chart-sources-"));
const [source, published, mirror] = ["notice", "published", "mirror"].map((name) => join(folder, name));
const archive = join(published, "notice-1.2.0.tgz");
let sandbox, servers, pinned, manifestDigest;

async function helm(...args) {
  const env = { PATH: pathWith("helm3"), HOME: folder };
  const { stdout, stderr } = await promisify(execFile)("helm", args, { env });
  return stdout + stderr;
}

/** A machine with an empty cache, which trusts the servers. */
const newMachine = () => ({ NODE_EXTRA_CA_CERTS: servers.caFile, XDG_CACHE_HOME: mkdtempSync(join(folder, "cache-")) });

function command(name, entry, env = {}, options = []) {
  const file = join(folder, "Pulumi.dev.yaml");
  writeFileSync(
    file,
    JSON.stringify({ config: { ...CLUSTER, addons: { notice: { ...entry, namespace: "notice" } } } }),
  );
  const PATH = `${pathWith("helm4")}:${process.env.PATH}`;
  const machine = { dir: checkout, env: { ...process.env, ...newMachine(), PATH, ...env } };
  return cli(machine, name, file, name === "pin" ? "notice" : "--json", ...options);
}

function refused({ code, output }) {
  expect(code, output).toBe(2);
  expect(output).not.toContain("sesame");
  return output;
}

beforeAll(async () => {
  for (const [name, content] of Object.entries(CHART)) {
    mkdirSync(dirname(join(source, name)), { recursive: true });
    writeFileSync(join(source, name), content);
  }
  // It brings the loopback interface up.
  sandbox = await startSandbox({ helm: 3 });
  servers = await startChartServers(folder, published);
  for (const version of ["1.1.0", "2.0.0-rc.1+build.5", "1.2.0"]) {
    await helm("package", source, "--version", version, "--destination", published);
    for (const path of ["public", "team"]) {
      const file = join(published, `notice-${version}.tgz`);
      const output = await helm("push", "--plain-http", file, `oci://${HOSTS.openRegistry}/${path}`);
      manifestDigest = /Digest: sha256:(\w+)/.exec(output)[1];
    }
  }
  await helm("repo", "index", published);
  cpSync(archive, join(mirror, "mirror/1.2.0/notice-1.2.0.tgz"));
  pinned = { version: "1.2.0", sha256: sha256(readFileSync(archive)) };
});

afterAll(() => Promise.all([servers?.stop(), sandbox?.stop()]));

describe("pin", () => {
  test.each(Object.entries({ ...PUBLIC, ...PRIVATE }))("finds the newest stable version in %s", async (name, entry) => {
    expect(load(succeeded(await command("pin", entry, name in PRIVATE ? LOGINS : {})).stdout)).toEqual(pinned);
    expect(servers.loginsAtRepository).toEqual([]);
  });

  test.each(Object.entries(PRIVATE))("names the host whose login %s needs, or has refused", async (_, entry) => {
    const [, host] = /LOGINS to (\S+)=<user>/.exec(refused(await command("pin", entry)));
    expect(PRIVATE_HOSTS).toContain(host);
    const wrong = { CLUSTER_ADDONS_CHART_LOGINS: `${host}=${USER}:sesame` };
    expect(refused(await command("pin", entry, wrong))).toContain(`the login for ${host}`);
  });

  test.each(["repository", "open-registry"])(
    "finds a build in %s, and names the nearest to an unknown version",
    async (name) => {
      const version = "2.0.0-rc.1+build.5";
      expect(load(succeeded(await command("pin", { ...PUBLIC[name], version })).stdout)).toEqual({
        version,
        sha256: sha256(readFileSync(join(published, `notice-${version}.tgz`))),
      });
      expect(refused(await command("pin", { ...PUBLIC[name], version: "1.1.5" }))).toContain(
        "Nearest: 1.1.0 and 1.2.0",
      );
    },
  );

  test("refuses a registry whose certificate it does not trust", async () => {
    const result = await command("pin", PRIVATE["password-registry"], { ...LOGINS, NODE_EXTRA_CA_CERTS: "" });
    expect(refused(result)).toMatch(/self.signed certificate/);
  });
});

describe("render", () => {
  test.each(["1.29", "v1.29.4-gke.100"])("prints a downloaded chart for --kube-version %s", async (version) => {
    const result = await command("render", { ...PUBLIC.repository, ...pinned }, {}, ["--kube-version", version]);
    expect(JSON.parse(succeeded(result).stdout).at(-1)).toMatchObject({
      metadata: { annotations: { kubernetes: "29" } },
      data: { version: "1.2.0" },
    });
  });

  test.each(["repository", "open-registry"])("refuses a wrong digest in %s", async (name) => {
    const output = refused(await command("render", { ...PUBLIC[name], ...pinned, version: "1.1.0" }));
    expect(output).toContain("has the wrong checksum");
  });

  test("recognises the digest that helm push printed", async () => {
    const output = refused(await command("render", { ...PUBLIC["open-registry"], ...pinned, sha256: manifestDigest }));
    expect(output).toContain(`write sha256: "${pinned.sha256}"`);
  });

  test("names the chart key for an archive or a chart's folder that is given as a manifest", async () => {
    for (const manifest of [archive, source])
      expect(refused(await command("render", { manifest }))).toContain("the key chart");
  });
});

describe("up", () => {
  let stack, addons;
  const configure = (changes = {}) => stack.configure({ ...CLUSTER, addons: { ...addons, ...changes } });

  beforeAll(async () => {
    stack = await sandbox.stack("sources", CLUSTER);
    const sources = {
      ...Object.fromEntries(
        Object.entries({ ...PUBLIC, ...PRIVATE }).map(([name, one]) => [name, { ...one, ...pinned }]),
      ),
      url: { chart: `https://${HOSTS.repository}/notice-1.2.0.tgz`, sha256: pinned.sha256 },
      archive: { chart: archive },
      folder: { chart: source },
      mirror: { chart: "notice", repo: "https://127.0.0.1:5449", ...pinned },
    };
    addons = Object.fromEntries(Object.entries(sources).map(([name, one]) => [name, { ...one, namespace: "notices" }]));
    configure();
  });

  test("installs the same object from every source, and keeps the logins out of the state and the output", async () => {
    const env = { ...newMachine(), ...LOGINS, CLUSTER_ADDONS_MANIFESTS: mirror };
    const { output } = succeeded(await stack.up([], { env }));
    const names = Object.keys(addons);
    const { items } = JSON.parse(await sandbox.kubectl(["get", "configmap", ...names, "-n", "notices", "-o", "json"]));
    expect(items.map(({ data }) => data)).toEqual(names.map(() => ({ version: "1.2.0" })));
    for (const secret of ["sesame", btoa(`${USER}:${PASSWORD}`)])
      expect(output + stack.stateText()).not.toContain(secret);
    expect(servers.loginsAtRepository).toEqual([]);
  });

  test("needs no login, cache or mirror while nothing changes", async () => {
    Object.assign(stack.env, newMachine());
    await expectQuiet(stack);
  });

  test("refuses another version beside the old sha256", async () => {
    configure({ repository: { ...addons.repository, version: "1.1.0" } });
    expect(errorOf(await stack.preview())).toContain("has the wrong checksum");
  });
});
