import { delimiter, join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { loadContext } from "../../../../cluster/api/kubeconfig";
import { failureOf } from "../../fixtures/failures";
import { folderWith } from "../../fixtures/files";
import { kubeconfigFor } from "../../fixtures/kubeconfig";

const [FIRST, SECOND] = ["https://first.example.test", "https://second.example.test"];
const serverOf = async (connection) => (await loadContext(connection)).config.getCurrentCluster().server;

function useFiles(files, names = Object.keys(files)) {
  const folder = folderWith(files);
  vi.stubEnv("KUBECONFIG", names.map((name) => join(folder, name)).join(delimiter));
}

beforeEach(() => useFiles({}, ["missing"]));
afterEach(() => void vi.unstubAllEnvs());

test("uses the named context, never the file's current one", async () => {
  const production = { ...JSON.parse(kubeconfigFor(FIRST).replaceAll('"dev"', '"prod"')), "current-context": "prod" };
  useFiles({ a: JSON.stringify(production), b: kubeconfigFor(SECOND) });
  expect(await serverOf({ context: "dev" })).toBe(SECOND);
});

test("merges files as kubectl does: a missing one is skipped, and the first to give a name wins", async () => {
  useFiles({ a: kubeconfigFor(FIRST), b: kubeconfigFor(SECOND) }, ["missing", "a", "b"]);
  expect(await serverOf({ context: "dev" })).toBe(FIRST);
});

test("reads .kube/config in the home folder when KUBECONFIG is empty", async () => {
  const home = folderWith({ ".kube/config": kubeconfigFor(FIRST) });
  for (const [name, value] of Object.entries({ KUBECONFIG: "", HOME: home, USERPROFILE: home }))
    vi.stubEnv(name, value);
  expect(await serverOf({ context: "dev" })).toBe(FIRST);
});

test("the kubeconfig setting replaces the files", async () => {
  useFiles({ a: kubeconfigFor(FIRST) });
  expect(await serverOf({ context: "dev", kubeconfig: kubeconfigFor(SECOND) })).toBe(SECOND);
});

test.each([
  ["dve", "did you mean dev?"],
  ["production", "use one of dev."],
])("the unknown context %s is refused with: %s", async (context, fix) => {
  const failure = await failureOf(loadContext({ context, kubeconfig: kubeconfigFor(FIRST) }));
  expect(failure).toMatchObject({ exitCode: 2, message: expect.stringContaining(`Fix: ${fix}`) });
});

test("with no file at all, it says where it looked and guesses no server", async () => {
  expect((await failureOf(loadContext({ context: "dev" }))).message).toMatch(/missing\.\nFix: point KUBECONFIG/);
});

test("a kubeconfig that is not YAML is refused without quoting it", async () => {
  const { message } = await failureOf(loadContext({ context: "dev", kubeconfig: "users:\n- token: s3cret\n bad: [" }));
  expect(message).toContain("Cannot read the kubeconfig setting");
  expect(message).not.toContain("s3cret");
});

test("an empty file, and a half-made entry that is not used, do no harm", async () => {
  const config = JSON.parse(kubeconfigFor(FIRST));
  config.contexts.unshift({ name: "typo", context: { cluster: "", user: "" } });
  config.users.unshift({ name: "other", user: { tokenFile: "absent" } }, { name: "odd", user: { tokenFile: "." } });
  useFiles({ empty: "", a: JSON.stringify(config) });
  expect(await serverOf({ context: "dev" })).toBe(FIRST);
});

test("a token file and a CA file are found beside the kubeconfig, also one that PowerShell saved", async () => {
  const text = kubeconfigFor(FIRST, { user: { tokenFile: "token" }, cluster: { "certificate-authority": "ca.crt" } });
  useFiles({ a: Buffer.from(`\ufeff${text}`, "utf16le"), token: "from-a-file\n" }, ["a"]);
  const { config } = await loadContext({ context: "dev" });
  expect(config.getCurrentUser().token).toBe("from-a-file");
  expect(config.getCurrentCluster()).toMatchObject({
    caFile: join(process.env.KUBECONFIG, "../ca.crt"),
    skipTLSVerify: false,
  });
});

test("the context's own token file is named if it cannot be read", async () => {
  useFiles({ a: kubeconfigFor(FIRST, { user: { tokenFile: "absent" } }) });
  expect((await failureOf(loadContext({ context: "dev" }))).message).toMatch(/the tokenFile of the user .*absent/);
});
