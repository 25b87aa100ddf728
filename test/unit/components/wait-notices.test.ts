import { getStack, runtime } from "@pulumi/pulumi";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { recordsRemedy } from "../../../cluster/site/visits";
import { configSecrets, secretsIn } from "../../../components/config-secrets";
import { WaitNotices } from "../../../components/wait-notices";
import { blank } from "../../../plan/secret-text";
import { folderWith } from "../fixtures/files";

const ADDRESS = "203.0.113.10";
const POD = { subject: "cert-manager", detail: "0 of 1 pods are ready" };

const hostsOf = (count) => Array.from({ length: count }, (_, at) => `app-${at}.example.test`);
const gateOf = (hosts) => ({
  subject: "the edge",
  detail: hosts.map((host) => `${host} is not in DNS yet; create ${host} A ${ADDRESS}`).join("\n"),
  remedy: recordsRemedy(hosts, [ADDRESS]),
});

/** Asks once a second, and returns each notice with its second. */
function watch(seconds, openAt) {
  const notices = new WaitNotices();
  return Array.from({ length: seconds }, (_, second) => ({
    second,
    rows: notices.next(openAt(second), second * 1000, "12:00:00"),
  })).filter(({ rows }) => rows.length > 0);
}

const noticeOf = (...waits) => watch(10, () => waits)[0].rows;

describe("a notice comes", () => {
  test("not for a short wait", () => {
    expect(watch(60, (second) => (second < 4 ? [POD] : []))).toEqual([]);
  });

  test("once for a wait that sees no change, and once when it ends", () => {
    expect(watch(700, (second) => (second < 600 ? [POD] : []))).toEqual([
      { second: 5, rows: ["── 12:00:00 ──", "Waiting for cert-manager", "  0 of 1 pods are ready"] },
      { second: 600, rows: ["── 12:00:00 ── That wait has ended."] },
    ]);
  });

  test("at once when there is something new to do", () => {
    const notices = watch(60, (second) => [second < 8 ? POD : { ...POD, remedy: "add a node." }]);
    expect(notices.at(-1)).toMatchObject({ second: 8, rows: expect.arrayContaining(["  If this lasts: add a node."]) });
  });

  test("ever less often for a detail that always changes", () => {
    const { length } = watch(3600, (second) => [{ ...POD, detail: `restarted ${second} s ago` }]);
    expect(length).toBeGreaterThan(5);
    expect(length).toBeLessThan(25);
  });
});

describe("a notice", () => {
  test.each([1, 4, 16])("for %i hosts fits the screen, ends with the records, and breaks none", (count) => {
    const rows = noticeOf(gateOf(hostsOf(count)), POD);
    expect(rows.length).toBeLessThanOrEqual(22);
    expect(rows.filter(({ length }) => length > 70)).toEqual([]);
    const asked = rows.slice(rows.findIndex((row) => row.includes("If this lasts"))).join("\n");
    for (const host of hostsOf(count)) expect(asked).toContain(`${host} A ${ADDRESS}`);
    expect(asked).not.toContain(POD.subject);
  });

  test("that cannot fit says how to read the rest, and has a limit", () => {
    expect(noticeOf(gateOf(hostsOf(100))).at(-1)).toContain("Scroll with the arrow keys");
    const rows = noticeOf(gateOf(hostsOf(1000)));
    expect(rows.length).toBeLessThan(210);
    expect(rows[1]).toContain("Some rows are left out");
  });
});

describe("the config's secrets", () => {
  const config = { "cluster-addons:https": JSON.stringify({ hosts: ["a.test"], token: "s3cret", email: "me@b.test" }) };
  const masked = (written) => blank("a.test s3cret me@b.test", secretsIn(config, Object.keys(config), written));

  test("are masked, and what the stack file has in clear beside them is not", () => {
    const https = { hosts: ["a.test"], token: { secure: "v1:x" }, email: "me@b.test" };
    expect(masked({ "cluster-addons:https": https })).toBe("a.test [secret] me@b.test");
  });

  test("are told apart by the running stack's own file", async () => {
    const file = "config:\n  cluster-addons:https: { hosts: [a.test], token: { secure: x }, email: me@b.test }\n";
    vi.spyOn(process, "cwd").mockReturnValue(folderWith({ [`Pulumi.${getStack()}.yaml`]: file }));
    runtime.setAllConfig(config);
    vi.stubEnv("PULUMI_CONFIG_SECRET_KEYS", JSON.stringify(Object.keys(config)));
    onTestFinished(() => {
      vi.restoreAllMocks();
      vi.unstubAllEnvs();
      runtime.setAllConfig({});
    });
    expect(blank("s3cret me@b.test", await configSecrets())).toBe("[secret] me@b.test");
  });

  test("without a stack file, are all that is beside one too, but for the hosts", () => {
    expect(masked({})).toBe("a.test [secret] [secret]");
  });
});
