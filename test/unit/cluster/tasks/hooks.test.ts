import { afterEach, describe, expect, test, vi } from "vitest";
import { ApiError } from "../../../../cluster/api/api-error";
import { clusterIdOf } from "../../../../cluster/api/identity";
import { encodeRecord, readRecord } from "../../../../cluster/chart/record";
import { assignmentSchema, bindTask } from "../../../../cluster/tasks/table";
import { namespaceNamed, refTo } from "../../../../kube/object";
import { failureOf } from "../../fixtures/failures";
import { crd, ESTABLISHED } from "../../fixtures/objects";
import { ApiServer, refusal } from "../../stand-ins/api-server";
import { Jobs } from "../../stand-ins/jobs";
import { standInSession } from "../../stand-ins/session";

const REF = { namespace: "shop", release: "web" };
const OWNER = "platform/dev/store";
const SKIP = "CLUSTER_ADDONS_SKIP_DELETE_HOOKS";
const VERSIONS = { Job: "batch/v1", Role: "rbac.authorization.k8s.io/v1" };
const ON_SUCCESS = "before-hook-creation,hook-succeeded";
const KEEP = { "helm.sh/resource-policy": "keep" };

function plain(title, annotations = {}, { metadata = {}, ...rest } = {}) {
  const [kind, name] = title.split(" ");
  const generateName = name.endsWith("-") ? name : undefined;
  const namespace = kind === "Namespace" ? undefined : "shop";
  return {
    apiVersion: VERSIONS[kind] ?? "v1",
    kind,
    metadata: { name, generateName, namespace, annotations, ...metadata },
    ...rest,
  };
}

function hook(title, { on = "pre-install,pre-upgrade", weight = 0, policy, annotations, ...rest } = {}) {
  const own = { "helm.sh/hook": on, "helm.sh/hook-weight": `${weight}`, "helm.sh/hook-delete-policy": policy };
  return plain(title, { ...own, ...annotations }, rest);
}

async function release(hooks, { stage = "new", objects = [], secretFields = [], event } = {}) {
  const api = new ApiServer();
  const jobs = new Jobs(api);
  api.put(namespaceNamed("shop"));
  const { client } = standInSession({ api });
  const owner = { clusterId: await clusterIdOf(client), owner: OWNER, component: "main", storedKubeconfig: false };
  let number = 0;
  const world = {
    api,
    jobs,
    lines: [],
    async revise(finishedHooks = hooks, more = {}) {
      const revision = {
        number: ++number,
        event,
        objects: objects.map((object) => ({ object })),
        crds: [],
        hooks: [],
        secretFields,
      };
      api.put(await encodeRecord(REF, { id: `id-${number}`, owner: OWNER, stage, revision, finishedHooks, ...more }));
      jobs.history.length = 0;
    },
    start(task, timeoutSeconds = 300) {
      const session = standInSession({ api, timeoutSeconds });
      // As the real transport does, it sends nothing after the deadline.
      const transport = (request) =>
        session.wait.msLeft() > 0 ? api.transport(request) : Promise.reject(new ApiError("too late", true, ""));
      world.lines = session.lines;
      const stored = assignmentSchema.parse({ context: "dev", timeoutSeconds, task: { record: REF, ...task } }).task;
      return bindTask(stored).run({ ...session, client: new client.constructor(transport) }, {});
    },
    run: (event = "pre-install", timeoutSeconds?) =>
      world.start({ do: "run-hooks", revision: number, event, hooks: [] }, timeoutSeconds),
    uninstall: (more = {}) => world.start({ do: "uninstall-release", ...owner, hooks: hooks.map(refTo), ...more }),
    drop: (more = {}) => world.start({ do: "drop-record", ...owner, ...more }),
    stage: async () => (await readRecord(client, REF))?.stage,
    /** Ends a run at the first request that matches, with no clean-up, as a killed process ends. */
    async kill(run, when) {
      api.intercept = (request) => {
        if (when(request)) throw new Error("killed");
        return jobs.intercept(request);
      };
      await expect(run()).rejects.toThrow("killed");
      api.intercept = jobs.intercept;
    },
  };
  await world.revise();
  return world;
}

const messageOf = async (run) => (await failureOf(run)).message;
const WITH_RBAC = [
  hook("Job migrate", { weight: 1, policy: ON_SUCCESS }),
  hook("Role migrate", { policy: ON_SUCCESS }),
  hook("ServiceAccount migrate", { policy: ON_SUCCESS }),
];

afterEach(() => vi.unstubAllEnvs());

describe("an event", () => {
  test("runs its own hooks one at a time, and removes them in reverse once all have passed", async () => {
    const { run, jobs, stage } = await release([
      ...WITH_RBAC,
      hook("Pod probe", { weight: 2 }),
      hook("Job later", { on: "post-install" }),
    ]);
    await run();
    expect(jobs.history.join()).toBe(
      "+ServiceAccount migrate,+Role migrate,+Job migrate,+Pod probe,-Job migrate,-Role migrate,-ServiceAccount migrate",
    );
    expect([jobs.mostAtOnce, await stage()]).toEqual([1, "pre-hooks-done"]);
  });

  test.each([
    ["pre-install", "new", "pre-hooks-done"],
    ["pre-upgrade", "pre-hooks-done", undefined],
    ["pre-upgrade", "post-hooks-done", undefined],
    ["post-install", "new", "post-hooks-done"],
    ["post-upgrade", "pre-hooks-done", "post-hooks-done"],
    ["post-upgrade", "post-hooks-done", undefined],
    ["post-upgrade", "uninstalling", undefined],
  ])("%s at the stage %s leads to %s", async (event, before, after) => {
    const { run, jobs, stage } = await release([hook("Job a", { on: event })], { stage: before });
    await run(event);
    expect([jobs.history, await stage()]).toEqual(after ? [["+Job a"], after] : [[], before]);
  });

  test("of another revision than the record's, or with no record, is refused", async () => {
    const { start, run, api, jobs } = await release([hook("Job a")]);
    expect(await messageOf(start({ do: "run-hooks", revision: 7, event: "pre-install", hooks: [] }))).toContain(
      "holds revision 1",
    );
    api.remove(api.all("Secret")[0]);
    expect(await messageOf(run())).toContain("cluster-addons.chart.web is missing");
    expect(jobs.history).toEqual([]);
  });

  test("sees the end of a Job that would be deleted as soon as it ends", async () => {
    const { run, api } = await release([hook("Job a", { spec: { ttlSecondsAfterFinished: 0 } })]);
    await run();
    expect(api.find("Job", "a").spec.ttlSecondsAfterFinished).toBe(0);
  });

  test("waits for a CRD to be established, and never deletes it", async () => {
    const { metadata, ...rest } = crd("Widget", "example.test");
    const annotations = { "helm.sh/hook": "pre-install,pre-upgrade", "helm.sh/hook-delete-policy": ON_SUCCESS };
    const definition = { ...rest, metadata: { ...metadata, annotations } };
    const { run, revise, api, jobs } = await release([definition]);
    api.clock.after(9000, () => api.update(definition, { status: ESTABLISHED }));
    await run();
    expect(api.clock.elapsed).toBeGreaterThanOrEqual(9000);
    await revise();
    await run("pre-upgrade");
    expect([jobs.history, api.all("CustomResourceDefinition").length]).toEqual([[], 1]);
  });

  test("passes an object that its controller deletes at once", async () => {
    const { run, api, stage } = await release([hook("ConfigMap request")]);
    api.intercept = ({ method }) => (method === "POST" ? { status: 201, body: "{}" } : undefined);
    await run();
    expect(await stage()).toBe("pre-hooks-done");
  });

  test("rides out a webhook that is down, and a create whose reply is lost", async () => {
    const { run, api, jobs } = await release([hook("Job a-")]);
    let isLost = true;
    api.intercept = (request) => {
      if (request.method !== "POST") return undefined;
      if (api.clock.elapsed < 5000) return refusal(500, 'failed calling webhook "policy": connection refused');
      jobs.intercept(request);
      if (!isLost) return undefined;
      isLost = false;
      api.put(api.admit(request.body));
      return refusal(504, "timeout");
    };
    await run();
    expect(jobs.history).toEqual(["+Job a-1"]);
  });
});

describe("an object with the hook's name", () => {
  test("from an earlier revision goes first, with its pods", async () => {
    const { run, revise, jobs } = await release([hook("Job a")]);
    jobs.behaviours.a = { seconds: 999 };
    await failureOf(run("pre-install", 60));
    await revise();
    Object.assign(jobs, { graceSeconds: 30, behaviours: {} });
    await run("pre-upgrade");
    expect([jobs.history, jobs.mostAtOnce]).toEqual([["-Job a", "+Job a"], 1]);
  });

  test("that somebody has just deleted is waited for, with its pods", async () => {
    const { run, jobs, api } = await release([hook("Job a")]);
    const metadata = { labels: { "job-name": "a" }, ownerReferences: [{ uid: "gone" }] };
    const pod = api.put(plain("Pod a-old", {}, { metadata, status: { phase: "Running" } }));
    api.clock.after(30_000, () => api.remove(pod));
    await run();
    expect([jobs.history, jobs.mostAtOnce]).toEqual([["+Job a"], 1]);
  });

  test("is no longer the hook's once a stack has taken it over", async () => {
    const { run, uninstall, drop, api } = await release([hook("ConfigMap a")]);
    await run();
    api.update(api.find("ConfigMap", "a"), {
      metadata: { annotations: { "cluster-addons/owner": "platform/dev/other" } },
    });
    await uninstall();
    await drop();
    expect(api.all("ConfigMap")).toHaveLength(1);
  });

  test("is ours after the add-on is renamed", async () => {
    const { run, revise, jobs } = await release([hook("Job a")]);
    await run();
    await revise(undefined, { owner: "platform/dev/renamed" });
    await run("pre-upgrade");
    expect(jobs.history).toEqual(["-Job a", "+Job a"]);
  });

  test("is updated in place where its policy does not delete it", async () => {
    const settings = (level) => hook("ConfigMap a", { policy: "hook-failed", data: { level } });
    const { run, revise, jobs, api } = await release([settings("1")]);
    await run();
    await revise([settings("2")]);
    await run("pre-upgrade");
    expect([jobs.history, api.find("ConfigMap", "a").data]).toEqual([[], { level: "2" }]);
  });

  test.each([
    ["PersistentVolumeClaim a", {}],
    ["Namespace a", {}],
    ["Secret a", KEEP],
  ])("is never deleted if it is a %s with %j", async (title, annotations) => {
    const { run, revise, jobs, uninstall, drop, api } = await release([
      hook(title, { policy: ON_SUCCESS, annotations }),
    ]);
    await run();
    expect(jobs.history).toEqual([`+${title}`]);
    await revise();
    await run("pre-upgrade");
    await uninstall();
    await drop();
    expect(jobs.history).toEqual(["-Secret cluster-addons.chart.web"]);
    expect(api.find(...title.split(" "))).toBeDefined();
  });

  test("stops the run if it is a Job that is to be kept", async () => {
    const { run, revise, jobs } = await release([hook("Job a", { annotations: KEEP })]);
    await run();
    await revise();
    expect(await messageOf(run("pre-upgrade"))).toContain("kubectl delete job a -n shop");
    expect(jobs.history).toEqual([]);
  });

  const HELMS = { "helm.sh/hook": "pre-install" };
  const labelled = (instance) => ({ metadata: { labels: { "app.kubernetes.io/instance": instance } } });

  test.each([
    ["a person's", {}, "web", "written by"],
    [
      "another add-on's",
      { ...HELMS, "cluster-addons/owner": "platform/dev/other" },
      "web",
      "marked for platform/dev/other",
    ],
    [
      "another add-on's hook",
      { ...HELMS, "cluster-addons/hook-of": "platform/dev/other" },
      "web",
      "a hook of platform/dev/other",
    ],
    ["another release's hook", HELMS, "other", "written by"],
  ])("stays if it is %s", async (_, annotations, instance, words) => {
    const { run, api, jobs } = await release([
      hook("Role a", { policy: "before-hook-creation,hook-failed", ...labelled("web") }),
    ]);
    api.put(plain("Role a", annotations, labelled(instance)));
    expect(await messageOf(run())).toContain(`Role shop/a exists, and is not this add-on's (${words}`);
    expect(jobs.history).toEqual([]);
  });

  test("goes if Helm left it from the same hook", async () => {
    const { run, api, jobs } = await release([hook("Job a", labelled("web"))]);
    api.put(plain("Job a", HELMS, labelled("web")));
    await run("pre-upgrade");
    expect(jobs.history).toEqual(["-Job a", "+Job a"]);
  });

  test("stays as it is if it is an ordinary object of the add-on, and a Job then runs under another name", async () => {
    const { run, api, jobs } = await release(WITH_RBAC);
    for (const kind of ["Job", "Role"]) api.put(plain(`${kind} migrate`, { "cluster-addons/owner": OWNER }));
    await run("pre-upgrade");
    expect(jobs.history.join()).toBe("+ServiceAccount migrate,+Job migrate-1,-Job migrate-1,-ServiceAccount migrate");
  });

  test("that the chart will create next is applied, and a Job leaves the name free", async () => {
    const objects = [plain("Job a"), plain("ConfigMap a")];
    const { run, api, jobs } = await release([hook("Job a"), hook("ConfigMap a")], { objects });
    await run();
    expect(jobs.history).toEqual(["+ConfigMap a", "+Job a-1"]);
    expect(api.writes().find(({ path }) => path.includes("configmaps")).contentType).toContain("apply-patch");
  });

  test.each([
    [undefined, ["-Job a-1", "+Job a-2"]],
    ["hook-failed", ["+Job a-2"]],
  ])("with generateName and the policy %s: %j", async (policy, history) => {
    const { run, revise, jobs } = await release([hook("Job a-", { policy })]);
    await run();
    await revise();
    await run("pre-upgrade");
    expect(jobs.history).toEqual(history);
  });
});

describe("a hook that fails", () => {
  test("shows its log without secrets, loses its RBAC, and runs again with all the others", async () => {
    const secretFields = [{ value: "--password=hunter2" }];
    const world = await release([hook("Job first", { weight: -1 }), ...WITH_RBAC, hook("Job last", { weight: 2 })], {
      secretFields,
    });
    const { run, jobs, stage } = world;
    jobs.behaviours.migrate = { exitCode: 3, log: "connecting\nhunter2 was refused\n" };
    expect(await messageOf(run())).toMatch(
      /^the pre-install hook Job shop\/migrate failed .*\n {2}BackoffLimitExceeded\n {2}pod migrate-pod: container main: exit code 3 \(Error\); last log lines:\n {4}connecting\n {4}\[secret\] was refused\nFix: /,
    );
    expect(world.lines.join()).not.toContain("hunter2");
    expect([jobs.history.splice(0).slice(3), await stage()]).toEqual([
      ["+Job migrate", "-Role migrate", "-ServiceAccount migrate"],
      "new",
    ]);
    delete jobs.behaviours.migrate;
    await run();
    expect(jobs.history.slice(0, 7).join()).toBe(
      "-Job first,+Job first,+ServiceAccount migrate,+Role migrate,-Job migrate,+Job migrate,+Job last",
    );
  });

  test.each(["Job", "Pod"])("is deleted by hook-failed, after the %s's log is read", async (kind) => {
    const { run, jobs } = await release([hook(`${kind} a`, { policy: "hook-failed" })]);
    jobs.behaviours.a = { exitCode: 1, log: "no database" };
    expect(await messageOf(run())).toContain("no database");
    expect(jobs.history).toEqual([`+${kind} a`, `-${kind} a`]);
  });

  test("shows the last crash although the Job has deleted its pod", async () => {
    const { run, jobs, api } = await release([hook("Job a")]);
    jobs.behaviours.a = {
      stuck: { containerStatuses: [{ name: "main", state: { waiting: { reason: "CrashLoopBackOff" } } }] },
    };
    api.logs.set("a-pod/main/previous", "no database");
    api.clock.after(5000, () => {
      api.remove(api.find("Pod", "a-pod"));
      api.update(api.find("Job", "a"), { status: { conditions: [{ type: "Failed", status: "True" }] } });
    });
    expect(await messageOf(run())).toContain("no database");
  });

  test.each([
    [
      "fits no node",
      { stuck: { conditions: [{ type: "PodScheduled", status: "False", message: "untolerated taint" }] } },
      /untolerated taint\nFix: change placement/,
    ],
    [
      "has no image",
      { stuck: { containerStatuses: [{ name: "main", state: { waiting: { reason: "ImagePullBackOff" } } }] } },
      /ImagePullBackOff\nFix: check the image/,
    ],
    [
      "hangs",
      { seconds: 999, log: "waiting for a lock" },
      /running; last log lines:\s+waiting for a lock\nFix: .*raise timeoutSeconds/,
    ],
  ])("because it %s is diagnosed, and loses its RBAC before the deadline", async (_, behaviour, words) => {
    for (const timeoutSeconds of [10, 900]) {
      const { run, jobs, api } = await release(WITH_RBAC);
      jobs.behaviours.migrate = behaviour;
      expect(await messageOf(run("pre-install", timeoutSeconds))).toMatch(words);
      expect([...api.all("Role"), ...api.all("ServiceAccount")]).toEqual([]);
    }
  });

  test.each([
    [422, "Invalid value: hunter2"],
    [500, "failed calling webhook about hunter2"],
  ])("because its creation gets %i loses its RBAC, and the answer its secrets", async (code, message) => {
    const { run, jobs, api } = await release(WITH_RBAC, { secretFields: [{ value: "hunter2" }] });
    api.intercept = (request) => (request.body?.kind === "Job" ? refusal(code, message) : jobs.intercept(request));
    expect(await messageOf(run())).toContain(message.replace("hunter2", "[secret]"));
    expect(api.all("Role")).toEqual([]);
  });

  test("is still the error where its RBAC cannot be removed, which is named", async () => {
    const world = await release(WITH_RBAC);
    world.jobs.behaviours.migrate = { exitCode: 1, log: "no database" };
    world.api.intercept = ({ method }) => (method === "DELETE" ? refusal(403, "forbidden") : undefined);
    expect(await messageOf(world.run())).toContain("no database");
    expect(world.lines.at(-1)).toContain("until the next run: Role shop/migrate, ServiceAccount shop/migrate.");
  });

  test("includes one that somebody deletes before it has finished", async () => {
    const { run, jobs, api } = await release([hook("Job a")]);
    jobs.behaviours.a = { seconds: 60 };
    api.clock.after(5000, () => api.remove(api.find("Job", "a")));
    expect(await messageOf(run())).toContain("deleted before it had finished");
  });

  test("to go after its success takes its RBAC with it all the same, and does not run again", async () => {
    const { run, jobs, api } = await release(WITH_RBAC);
    jobs.graceSeconds = 400;
    expect(await messageOf(run())).toContain("migrate-pod of the earlier Job is still there");
    expect(api.all("Role")).toEqual([]);
    jobs.history.length = 0;
    await run();
    expect(jobs.history).toEqual([]);
  });
});

describe("the run after", () => {
  test.each(["Job migrate", "Job migrate-"])("a killed one, at any request, runs %s once", async (title) => {
    const hooks = [hook(title, { weight: 1, policy: ON_SUCCESS }), ...WITH_RBAC.slice(1)];
    const whole = await release(hooks);
    const before = whole.api.requests.length;
    await whole.run();
    for (let fatal = before + 1; fatal <= whole.api.requests.length; fatal++) {
      const { run, kill, jobs, api } = await release(hooks);
      await kill(run, () => api.requests.length === fatal);
      await run();
      expect(jobs.history).toEqual(whole.jobs.history);
    }
  });

  test("a timeout goes on waiting for a Job that is only slow", async () => {
    const { run, jobs } = await release([hook("Job a")]);
    jobs.behaviours.a = { seconds: 80 };
    await failureOf(run("pre-install", 60));
    await run();
    expect(jobs.history).toEqual(["+Job a"]);
  });

  test.each([
    ["Job a", "+Job a,-Job a,+Job a"],
    ["Job a-", "+Job a-1,-Job a-1,+Job a-2"],
  ])("a timeout runs %s again if it has failed since", async (title, history) => {
    const { run, jobs, api } = await release([hook(title)]);
    jobs.behaviours.a = { seconds: 80, exitCode: 1 };
    await failureOf(run("pre-install", 60));
    api.clock.advance(60_000);
    delete jobs.behaviours.a;
    await run();
    expect(jobs.history.join()).toBe(history);
  });
});

describe("an uninstall", () => {
  const HOOKS = [hook("Job before", { on: "pre-delete" }), hook("Job after", { on: "post-delete" })];
  const installed = () => release(HOOKS, { stage: "post-hooks-done" });

  test("runs each delete hook once, and leaves no hook of any revision and no record", async () => {
    const { run, revise, uninstall, drop, jobs, api, stage } = await release([hook("Job migrate-1"), hook("Role old")]);
    await run();
    await revise(HOOKS);
    api.put(
      plain(
        "Role theirs",
        { "cluster-addons/hook-of": "platform/dev/other" },
        { metadata: { labels: { "cluster-addons/hook": "true" } } },
      ),
    );
    await uninstall();
    await uninstall();
    expect([jobs.history, await stage()]).toEqual([["+Job before"], "pre-delete-done"]);
    await drop();
    expect(jobs.history[1]).toBe("+Job after");
    expect(
      ["Job", "Pod", "Role", "Secret"].flatMap((kind) => api.all(kind)).map(({ metadata }) => metadata.name),
    ).toEqual(["theirs"]);
  });

  test.each(["new", "post-hooks-done", "uninstalling"])(
    "is none at the stage %s: only the record goes",
    async (stage) => {
      const world = await release([...HOOKS, hook("ConfigMap made")]);
      await world.run();
      await world.revise(undefined, { stage });
      await world.drop();
      expect(world.jobs.history).toEqual(["-Secret cluster-addons.chart.web"]);
      expect(world.lines).toEqual(["Hooks made these, which stay: ConfigMap shop/made."]);
    },
  );

  test("of an install that was killed removes its Job and its RBAC", async () => {
    const { run, kill, drop, api } = await release(WITH_RBAC);
    await kill(run, () => api.all("Job").length > 0);
    await drop();
    expect(["Job", "Role", "ServiceAccount", "Secret"].flatMap((kind) => api.all(kind))).toEqual([]);
  });

  test.each(["uninstall", "drop"])("%s touches nothing of another owner, or in another cluster", async (step) => {
    const world = await installed();
    await world[step]({ owner: "platform/dev/former" });
    expect(world.lines.join()).toContain(`now belongs to ${OWNER}`);
    expect(await messageOf(world[step]({ clusterId: "other" }))).toContain("leads to another cluster");
    vi.stubEnv("CLUSTER_ADDONS_NEW_CLUSTER", world.api.find("Namespace", "kube-system").metadata.uid);
    await world[step]({ clusterId: "other" });
    expect(world.api.writes()).toEqual([]);
  });

  test("says which hooks cannot run without the record", async () => {
    const world = await installed();
    world.api.remove(world.api.all("Secret")[0]);
    await world.uninstall();
    expect(world.lines.join()).toContain("is missing. Its delete hooks do not run: Job shop/before, Job shop/after.");
  });

  test.each(["before", "after"])(
    "whose hook %s fails names the way without it, for this add-on alone",
    async (name) => {
      const world = await installed();
      const both = () => world.uninstall().then(() => world.drop());
      world.jobs.behaviours[name] = { exitCode: 1 };
      vi.stubEnv(SKIP, "other");
      expect(await messageOf(both())).toMatch(new RegExp(`Fix: .*is left to you.*${SKIP}=store\\.$`));
      expect(await world.stage()).toBe(name === "before" ? "uninstalling" : "pre-delete-done");
      vi.stubEnv(SKIP, "other, store");
      await both();
      expect(world.lines.join()).toContain("Skipped the post-delete hook Job shop/after");
      expect([await world.stage(), world.api.all("Job")]).toEqual([undefined, []]);
    },
  );

  test("that fails leaves the hooks due which the revision has not run yet", async () => {
    const { uninstall, run, jobs } = await release([...HOOKS, hook("Job migrate")], { event: "install" });
    jobs.behaviours.before = { exitCode: 1 };
    await expect(uninstall()).rejects.toThrow("shop/before failed");
    await run();
    expect(jobs.history).toEqual(["+Job before", "+Job migrate"]);
  });

  test("that was given up, and is begun again after an up, runs its hooks afresh", async () => {
    const { uninstall, api, jobs } = await installed();
    await uninstall();
    api.update(api.all("Secret")[0], { metadata: { annotations: { "cluster-addons/stage": "post-hooks-done" } } });
    await uninstall();
    expect(jobs.history).toEqual(["+Job before", "-Job before", "+Job before"]);
  });

  test("with a stored kubeconfig that has expired stops only for delete hooks", async () => {
    const world = await installed();
    world.api.intercept = () => refusal(401, "Unauthorized");
    expect(await messageOf(world.uninstall({ storedKubeconfig: true }))).toContain(`${SKIP}=store`);
    await world.uninstall({ storedKubeconfig: true, hooks: [] });
    await world.drop({ storedKubeconfig: true });
    expect(world.lines.join()).toContain("Delete Secret shop/cluster-addons.chart.web by hand");
  });
});
