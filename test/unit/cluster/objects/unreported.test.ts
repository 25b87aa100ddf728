import { expect, test } from "vitest";
import { awaitObjects } from "../../../../cluster/tasks/await-objects";
import { bindTask } from "../../../../cluster/tasks/table";
import { refTo } from "../../../../kube/object";
import { failureOf } from "../../fixtures/failures";
import { manifestOf } from "../../fixtures/files";
import { condition, crd, ESTABLISHED, object } from "../../fixtures/objects";
import { runClusterAddons, taintedCluster } from "../../stand-ins/engine";
import { standInSession } from "../../stand-ins/session";

const EXTRAS = { ...crd("Extra", "optional.test", { scope: "Cluster" }), status: ESTABLISHED };
EXTRAS.spec.versions[0].additionalPrinterColumns = [{ jsonPath: '.status.conditions[?(@.type=="Ready")].status' }];
const SPARE = object("optional.test/v1", "Extra", "spare");
const TASK = { do: "await-objects", subject: "app", objects: [], resources: [refTo(SPARE)] };
const UNREPORTED = { unreported: ["Extra spare"] };
const readiness = (status, reason?) => ({ status: { conditions: [condition("Ready", status, reason)] } });

function withSpare(options?) {
  const session = standInSession(options);
  session.api.put(EXTRAS, SPARE);
  const reportAt = (seconds, patch) => session.clock.after(seconds * 1000, () => session.api.update(SPARE, patch));
  return { session, reportAt };
}

test.each([
  [600, 60_000, 66_000],
  [30, 15_000, 30_000],
])(
  "with %i s, a check waits a bounded time for a first status, and passes with the names",
  async (timeoutSeconds, least, most) => {
    const { session } = withSpare({ timeoutSeconds });
    expect(await awaitObjects(session, TASK)).toEqual(UNREPORTED);
    expect(session.clock.slept()).toSatisfy((ms) => ms >= least && ms < most);
  },
);

test("a controller that has begun to report gets the whole time", async () => {
  const { session, reportAt } = withSpare();
  reportAt(40, readiness("False"));
  reportAt(300, readiness("True"));
  expect(await awaitObjects(session, TASK)).toBeUndefined();
  expect(session.clock.slept()).toBeGreaterThanOrEqual(300_000);
});

test("a failure that a slow controller reports during the wait fails the check", async () => {
  const { session, reportAt } = withSpare();
  reportAt(40, readiness("False", "NoQuota"));
  expect((await failureOf(awaitObjects(session, TASK))).message).toContain("Extra spare: not Ready: NoQuota");
});

test("the time for a first status starts once the other objects are ready", async () => {
  const { session, reportAt } = withSpare();
  const controller = session.api.put(object("optional.test/v1", "Extra", "controller"));
  session.clock.after(200_000, () => session.api.update(controller, readiness("True")));
  reportAt(230, readiness("True"));
  expect(await awaitObjects(session, { ...TASK, objects: [refTo(controller)] })).toBeUndefined();
});

test("a later up and status agree without waiting, and both see a later failure", async () => {
  const { session } = withSpare();
  const seen = async () => [
    await bindTask(TASK).look(session),
    (await bindTask(TASK).status(session, null))[0].verdict,
  ];
  expect(await seen()).toMatchObject(Array(2).fill({ state: "ready", detail: expect.stringContaining("Extra spare") }));
  session.api.update(SPARE, readiness("False", "NoQuota"));
  expect(await seen()).toMatchObject(
    Array(2).fill({ state: "progressing", detail: expect.stringContaining("NoQuota") }),
  );
  expect(session.clock.sleeps).toEqual([]);
});

test("the program warns of them for as long as they have no status", async () => {
  const api = taintedCluster();
  const owned = {
    ...SPARE,
    metadata: { name: "spare", annotations: { "cluster-addons/owner": "cluster-addons/dev/app" } },
  };
  api.put(EXTRAS, owned);
  const settings = { addons: { app: { manifest: manifestOf(SPARE) } } };
  const warnings = async () =>
    (await runClusterAddons(settings, { api, results: { "await-objects": UNREPORTED } })).warnings.filter((line) =>
      line.includes("Extra"),
    );
  expect(await warnings()).toEqual([expect.stringMatching(/No controller has written a status.*\n {2}Extra spare\n/)]);
  api.update(SPARE, readiness("True"));
  expect(await warnings()).toEqual([]);
});
