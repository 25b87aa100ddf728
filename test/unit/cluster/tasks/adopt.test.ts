import { describe, expect, test } from "vitest";
import { clearForeignJobs, copyCertificate } from "../../../../cluster/tasks/adopt";
import { refTo } from "../../../../kube/object";
import { failureOf } from "../../fixtures/failures";
import { manifestOf } from "../../fixtures/files";
import { crd, object, workload } from "../../fixtures/objects";
import { SYSTEM_POOL } from "../../fixtures/plans";
import { preflightOf } from "../../fixtures/preflight";
import { ISSUER } from "../../fixtures/site";
import { runClusterAddons } from "../../stand-ins/engine";
import { standInSession } from "../../stand-ins/session";

const APP = workload("Deployment", "default/app");
const JOB = workload("Job", "default/migrate");
const markedFor = (owner) => ({ metadata: { annotations: { "cluster-addons/owner": owner } } });
const adopting = (objects, more) => ({ addons: { app: { manifest: manifestOf(...objects), adopt: true, ...more } } });

describe("with adopt, the preflight", () => {
  test("lets through what has no owner's mark, which it would otherwise refuse", async () => {
    await expect(preflightOf(adopting([APP]), [APP])).resolves.toBeDefined();
    expect((await failureOf(preflightOf(adopting([APP], { adopt: false }), [APP]))).message).toContain("adopt to true");
  });

  test("leaves it to the state whether another stack's objects are this one's from before a rename", async () => {
    const theirs = workload("Deployment", "default/app", markedFor("cluster-addons/prod/app"));
    const { unlessRenamed } = await preflightOf(adopting([APP]), [theirs]);
    expect(unlessRenamed.from).toBe("cluster-addons/prod");
    expect(unlessRenamed.refusal.message).toContain("marked for cluster-addons/prod/app");
  });

  test("refuses a workload whose selector would have to change", async () => {
    const theirs = workload("Deployment", "default/app", { spec: { selector: { matchLabels: { release: "helm" } } } });
    expect((await failureOf(preflightOf(adopting([APP]), [theirs]))).message).toContain("a selector cannot be changed");
  });

  test.each([
    ["takes over older CRDs", "example.test", "v1.0.0", []],
    ["leaves newer CRDs", "example.test", "v3.0.0", [expect.stringContaining("from a newer release")]],
    [
      "leaves the Gateway API to its owner",
      "gateway.networking.k8s.io",
      "v1.0.0",
      [expect.stringContaining("another owner")],
    ],
  ])("%s", async (_what, group, version, warnings) => {
    const wanted = crd("Widget", group);
    const live = { ...wanted, metadata: { ...wanted.metadata, labels: { "app.kubernetes.io/version": version } } };
    expect((await preflightOf(adopting([wanted], { version: "v2.0.0" }), [live])).warnings).toEqual(warnings);
  });
});

test("adopted objects win conflicts, and a Job comes whole, after the earlier ones are cleared", async () => {
  const run = await runClusterAddons({ ...SYSTEM_POOL, ...adopting([APP, JOB]) });
  const job = run.named("main-app/Job/default/migrate");
  expect(run.before(job.name)).toContain("main-app-adopt");
  expect(job.inputs.spec.template.spec.tolerations).toMatchObject([{ key: "CriticalAddonsOnly" }]);
  expect(run.named("main-app/Deployment/default/app").inputs.metadata.annotations["pulumi.com/patchForce"]).toBe(
    "true",
  );
});

test("only a Job with no owner's mark is cleared", async () => {
  const session = standInSession();
  const ours = workload("Job", "default/ours", markedFor("cluster-addons/dev/app"));
  session.api.put(JOB, ours);
  await clearForeignJobs(session, [JOB, ours].map(refTo));
  expect(session.api.all("Job").map(({ metadata }) => metadata.name)).toEqual(["ours"]);
});

describe("https.reuseSecret", () => {
  const data = { "tls.crt": "Y3J0", "tls.key": "a2V5" };
  const from = object("v1", "Secret", "default/old", { data, metadata: { annotations: { issuer: "another" } } });
  const to = object("v1", "Secret", "default/new", { data: { "tls.crt": "bmV3" } });
  async function copy(...objects) {
    const session = standInSession();
    for (const one of objects) session.api.put(one);
    await copyCertificate(session, { from: refTo(from), to: refTo(to), issuer: refTo(ISSUER) });
    return session.api.find("Secret", "new");
  }

  test("copies the data, under our issuer's name and no other annotation", async () => {
    const made = await copy(from);
    expect([made.data, Object.values(made.metadata.annotations)]).toEqual([
      data,
      ["acme", "ClusterIssuer", "cert-manager.io"],
    ]);
  });

  test("never overwrites a Secret that is there", async () => {
    expect((await copy(from, to)).data).toEqual(to.data);
  });

  test("names a source that is missing", async () => {
    expect((await failureOf(copy())).message).toContain("Secret default/old is missing");
  });
});
