import { describe, expect, test } from "vitest";
import { awaitObjects, awaitObjectsTask } from "../../../../cluster/tasks/await-objects";
import { namespaceNamed, refTo } from "../../../../kube/object";
import { stepsOf } from "../../../../plan/addon/steps";
import { failureOf } from "../../fixtures/failures";
import { condition, object, workload } from "../../fixtures/objects";
import { planOf } from "../../fixtures/plans";
import { refusal } from "../../stand-ins/api-server";
import { standInSession } from "../../stand-ins/session";

const COMPLETE = { conditions: [condition("Complete", "True")] };
const FAILED = { conditions: [condition("Failed", "True")] };
const template = {
  metadata: { labels: { app: "certgen", "job-name": "certgen", "batch.kubernetes.io/controller-uid": "1" } },
  spec: { containers: [{ name: "main", image: "app:1", args: ["certgen"] }] },
};
const JOB = workload("Job", "edge/certgen", { spec: { template }, status: COMPLETE });
const TASK = {
  do: "await-objects",
  subject: "the set-up",
  objects: [refTo(JOB)],
  signed: { job: refTo(JOB), names: ["server", "client"], writer: "certgen", overwriteFlag: "--overwrite" },
};

const secret = (name, ca, managers = ["certgen"]) =>
  object("v1", "Secret", `edge/${name}`, {
    metadata: { managedFields: managers.map((manager) => ({ manager, fieldsV1: { "f:data": { "f:ca.crt": {} } } })) },
    data: { "ca.crt": btoa(ca) },
  });
const SOUND = [secret("server", "new"), secret("client", "new")];
const SPLIT = [secret("server", "first"), secret("client", "second")];

/** A copy of the Job ends with `status` as soon as it is read, and has written `writes` by then. */
function clusterWith(objects, { status = COMPLETE, writes = SOUND } = {}) {
  const session = standInSession();
  const { api } = session;
  api.put(namespaceNamed("edge"), JOB, ...objects);
  api.intercept = () => {
    const copy = api.find("Job", "certgen-renew");
    if (copy && !copy.status) api.put({ ...copy, status }, ...writes);
    return undefined;
  };
  return session;
}

const look = (session) => awaitObjectsTask.bind(TASK).look(session);
const methods = ({ api }) => api.writes().map(({ method }) => method);

describe("Secrets that one Job signs", () => {
  test.each([
    ["share a CA", SOUND, "ready"],
    ["have another writer", [SPLIT[0], secret("client", "own", ["cert-manager"])], "another writer"],
    ["were edited by a person", [SPLIT[0], secret("client", "own", ["certgen", "kubectl-edit"])], "another writer"],
    ["name no writer", [secret("server", "own", [])], "another writer"],
  ])("are left alone if they %s", async (_what, secrets, detail) => {
    const session = clusterWith(secrets);
    expect(await look(session)).toMatchObject({ state: "ready", detail: expect.stringContaining(detail) });
    await awaitObjects(session, TASK);
    expect(methods(session)).toEqual([]);
  });

  test.each([
    ["have two CAs", SPLIT, "(server, client) do not share one CA"],
    ["lack one", [SPLIT[0]], "lack client"],
    ["are all gone", [], "lack server, client"],
  ])("fail a look if they %s, and a run signs them anew", async (_what, secrets, detail) => {
    const session = clusterWith(secrets);
    expect(await look(session)).toMatchObject({ state: "failed", detail: expect.stringContaining(detail) });
    expect(methods(session)).toEqual([]);
    await awaitObjects(session, TASK);
    expect(methods(session)).toEqual(["POST", "DELETE"]);
    expect(session.api.all("Job")).toHaveLength(1);
    expect((await look(session)).state).toBe("ready");
  });

  test("are signed by a copy that the Job owns, with the flag and without the Job's own labels", async () => {
    const session = clusterWith(SPLIT);
    await awaitObjects(session, TASK);
    const [{ body }] = session.api.writes();
    expect(body.metadata.ownerReferences).toMatchObject([{ uid: session.api.find("Job", "certgen").metadata.uid }]);
    expect(body.spec.selector).toBeUndefined();
    expect(body.spec.template.metadata.labels).toEqual({ app: "certgen" });
    expect(body.spec.template.spec.containers[0].args).toEqual(["certgen", "--overwrite"]);
  });

  test("stay as they were if the copy fails, which is kept for its log until the next run", async () => {
    const session = clusterWith(SPLIT, { status: FAILED, writes: [] });
    expect((await failureOf(awaitObjects(session, TASK))).message).toContain("edge/certgen-renew");
    expect(methods(session)).toEqual(["POST"]);
    const next = clusterWith([...SPLIT, session.api.find("Job", "certgen-renew")]);
    await awaitObjects(next, TASK);
    expect(methods(next)).toEqual(["DELETE", "POST", "DELETE"]);
  });

  test("fail the run if a copy completes and leaves them broken", async () => {
    const session = clusterWith(SPLIT, { writes: [] });
    expect((await failureOf(awaitObjects(session, TASK))).message).toContain("did not mend them");
    expect(methods(session)).toEqual(["POST", "DELETE"]);
  });

  test("that the login may not read are said to be unchecked in a look, and fail a run", async () => {
    const session = clusterWith(SPLIT);
    session.api.intercept = ({ path }) => (path.includes("/secrets/") ? refusal(403, "forbidden") : undefined);
    expect(await look(session)).toMatchObject({ state: "ready", detail: expect.stringContaining("may not read") });
    expect((await failureOf(awaitObjects(session, TASK))).message).toContain("forbidden");
  });
});

describe("the set-up check has the Secrets", () => {
  const volumes = [{ name: "certs", secret: { secretName: "envoy-gateway" } }];
  const mounted = { target: { kind: "Deployment" }, patch: { spec: { template: { spec: { volumes } } } } };
  const ofJob = (patch) => ({ target: { kind: "Job" }, patch });
  test.each([
    ["where a pod mounts one", [mounted], true],
    ["not where no pod does", [], false],
    ["not without the Job", [mounted, ofJob({ $patch: "delete" })], false],
    [
      "not if the Job is unchecked",
      [mounted, ofJob({ metadata: { annotations: { "cluster-addons/check": "false" } } })],
      false,
    ],
  ])("%s", async (_where, patches, has) => {
    const { addons } = await planOf({ addons: { "envoy-gateway": { patches } } });
    expect(stepsOf(addons[0]).some(({ proofs }) => proofs?.signed)).toBe(has);
  });
});
