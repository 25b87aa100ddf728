import { afterEach, describe, expect, test, vi } from "vitest";
import { clusterIdOf } from "../../../../cluster/api/identity";
import { assignmentSchema, bindTask, taskFor } from "../../../../cluster/tasks/table";
import { servedVersions } from "../../../../kube/crds";
import { refTo } from "../../../../kube/object";
import { failureOf } from "../../fixtures/failures";
import { crd, ESTABLISHED, object, workload } from "../../fixtures/objects";
import { refusal } from "../../stand-ins/api-server";
import { standInSession } from "../../stand-ins/session";

const MARK = { "cluster-addons/owner": "platform/dev/engine" };
const KEPT = { ...MARK, "helm.sh/resource-policy": "keep", "cluster-addons/kept": "true" };
const marked = (annotations = MARK, more = {}) => ({ metadata: { annotations, ...more } });
const service = (annotations = MARK) => object("v1", "Service", "engine/engine", marked(annotations));
const SERVICE = refTo(service());
const ENGINE = workload("Deployment", "engine/engine", marked());
const POD = object("v1", "Pod", "engine/engine-1", { metadata: { labels: { app: "engine" } } });

const calling = (name, namespace = "engine") => ({ service: { name, namespace } });
const hook = (name, clientConfig = calling("engine"), more = {}) => ({ name, clientConfig, ...more });
const hooks = (webhooks, rest = {}, kind = "ValidatingWebhookConfiguration") =>
  object("admissionregistration.k8s.io/v1", kind, "made", { webhooks, ...rest });
const MADE = hooks([hook("all.example.test")], { metadata: { managedFields: [{ manager: "engine" }] } });
const apiService = (spec, rest = {}) =>
  object("apiregistration.k8s.io/v1", "APIService", "v3.example.test", { spec, ...rest });

function converted(storedVersions = ["v1"], clientConfig = { ...calling("engine"), caBundle: "Q0E=" }) {
  const plain = crd("Widget", "example.test", { versions: ["v1beta1", "v1"] });
  const conversion = { strategy: "Webhook", webhook: { conversionReviewVersions: ["v1"], clientConfig } };
  return { ...plain, spec: { ...plain.spec, conversion }, status: { ...ESTABLISHED, storedVersions } };
}

async function cluster(...objects) {
  const session = standInSession({ timeoutSeconds: 60 });
  const { api } = session;
  api.put(service(), ENGINE, ...objects);
  const clusterId = await clusterIdOf(session.client);
  const owner = { clusterId, owner: MARK["cluster-addons/owner"], component: "main", storedKubeconfig: false };
  const run = (task) => bindTask(task).run(session, {});
  const subjects = { services: [SERVICE], workloads: [refTo(ENGINE)], resources: [] };
  return {
    ...session,
    release: (more = {}) => run({ do: "release-service", ...owner, service: SERVICE, ...more }),
    stop: (more = {}) => run({ do: "stop-addon", ...owner, ...subjects, ...more }),
    rearm: (ref = SERVICE) => run({ do: "rearm-crds", service: ref }),
    made: () => api.find("ValidatingWebhookConfiguration", "made"),
    widgets: () => api.find("CustomResourceDefinition", "widgets.example.test"),
  };
}

afterEach(() => vi.unstubAllEnvs());

describe("a Service that goes", () => {
  test.each([
    ["a validating webhook", MADE],
    ["a mutating webhook", hooks([hook("a")], {}, "MutatingWebhookConfiguration")],
    ["a webhook that fails open", hooks([hook("a", undefined, { failurePolicy: "Ignore" })])],
    ["a webhook that has its URL", hooks([hook("a", { url: "https://engine.engine.svc:443/check" })])],
    ["the add-on's own webhook", hooks([hook("a")], marked())],
    ["an APIService", apiService(calling("engine"))],
  ])("takes %s along, and names it", async (_, caller) => {
    const { api, release, lines } = await cluster(caller);
    await release();
    expect(api.all(caller.kind)).toEqual([]);
    expect(lines[0]).toMatch(new RegExp(`^Removed ${caller.kind} ${caller.metadata.name}.* Service engine/engine\\.$`));
  });

  test("leaves what calls others, and does not wait", async () => {
    const { api, release, clock } = await cluster(
      hooks([
        hook("a", calling("other")),
        hook("b", calling("engine", "other")),
        hook("c", { url: "https://engine.engine.svc.example.test/" }),
      ]),
      apiService({}),
      converted(["v1"], calling("other")),
    );
    await release();
    expect([api.writes(), clock.sleeps]).toEqual([[], []]);
  });

  test("takes only its own webhooks out of a mixed configuration", async () => {
    const theirs = hook("theirs.example.test", calling("other"));
    const { release, made, lines } = await cluster(hooks([hook("ours.example.test"), theirs]));
    await release();
    expect(made().webhooks).toEqual([theirs]);
    expect(lines[0]).toContain("Removed ours.example.test from ValidatingWebhookConfiguration made");
  });

  test("keeps a webhook that somebody adds between the read and the write", async () => {
    const [theirs, late] = [hook("theirs", calling("other")), hook("late", calling("other"))];
    const { api, release, made } = await cluster(hooks([hook("ours"), theirs]));
    api.intercept = ({ method }) => {
      if (method === "PATCH" && api.writes().length === 1) api.put(hooks([hook("ours"), theirs, late]));
    };
    await release();
    expect(made().webhooks).toEqual([theirs, late]);
  });

  test.each([
    ["is kept", marked(KEPT)],
    ["is another stack's", marked({ "cluster-addons/owner": "platform/prod/policy" })],
    ["has a finalizer", marked({}, { finalizers: ["example.test/hold"] })],
  ])("empties a configuration that %s", async (_, rest) => {
    const { release, made } = await cluster(hooks([hook("a")], rest));
    await release();
    expect(made().webhooks).toEqual([]);
  });

  test("names a kept APIService with the way out, and leaves it", async () => {
    const { api, release, lines } = await cluster(apiService(calling("engine"), marked(KEPT)));
    await release();
    expect(api.writes()).toEqual([]);
    expect(lines).toEqual([expect.stringContaining("kubectl delete apiservice v3.example.test")]);
  });

  test("is released when somebody has deleted it already", async () => {
    const { api, release, made } = await cluster(MADE);
    api.remove(service());
    await release();
    expect(made()).toBeUndefined();
  });

  test("removes a webhook again that comes back", async () => {
    const { api, clock, release, made, lines } = await cluster(MADE);
    clock.after(2000, () => api.put(MADE));
    await release();
    expect([made(), api.writes().length]).toEqual([undefined, 2]);
    expect(lines.filter((line) => line.startsWith("Removed"))).toHaveLength(1);
  });

  test("stops the run where a webhook never stays away, and names its writer", async () => {
    const { api, clock, release, widgets } = await cluster(MADE, converted());
    clock.every(1000, () => api.put(MADE));
    expect((await failureOf(release())).message).toMatch(
      /engine may register ValidatingWebhookConfiguration made again\nFix: stop whatever keeps registering it/,
    );
    expect(widgets().spec.conversion.strategy).toBe("Webhook");
  });

  test("says what this user may not list, and does the rest", async () => {
    const { api, release, made, lines } = await cluster(MADE);
    api.intercept = ({ path }) => (path.includes("/apiservices") ? refusal(403, "forbidden") : undefined);
    await release();
    expect(made()).toBeUndefined();
    expect(lines[0]).toContain("may not list APIService objects");
  });

  test("stops the run where this user may not remove a webhook", async () => {
    const { api, release } = await cluster(MADE);
    api.intercept = ({ method }) => (method === "DELETE" ? refusal(403, "cannot delete made") : undefined);
    expect((await failureOf(release())).message).toContain("cannot delete made");
  });
});

describe.each(["release", "stop"])("%s writes nothing", (step) => {
  test.each([
    ["is kept by now", KEPT],
    ["is another stack's", { "cluster-addons/owner": "platform/prod/engine" }],
    ["is another add-on's", { "cluster-addons/owner": "platform/dev/motor" }],
    ["is another component's", { ...MARK, "cluster-addons/component": "next" }],
    ["somebody has made anew", {}],
  ])("for a Service that %s", async (_, annotations) => {
    const world = await cluster(MADE, converted(), service(annotations));
    await world[step]();
    expect(world.api.writes()).toEqual([]);
  });

  test("in another cluster, which it refuses unless the stack has moved there", async () => {
    const world = await cluster(MADE);
    expect((await failureOf(world[step]({ clusterId: "old" }))).message).toContain("another cluster");
    vi.stubEnv("CLUSTER_ADDONS_NEW_CLUSTER", await clusterIdOf(world.client));
    await world[step]({ clusterId: "old" });
    expect(world.api.writes()).toEqual([]);
  });

  test("in the cluster that the stack is moving away from", async () => {
    const world = await cluster(MADE);
    vi.stubEnv("CLUSTER_ADDONS_NEW_CLUSTER", "new");
    expect((await failureOf(world[step]())).message).toContain("Nothing was deleted");
    expect(world.api.writes()).toEqual([]);
  });

  test("with stored credentials that have expired, and says what to check", async () => {
    const world = await cluster(MADE);
    world.api.intercept = () => refusal(401, "Unauthorized");
    await world[step]({ storedKubeconfig: true });
    expect(world.lines).toEqual([expect.stringContaining("Check by hand")]);
  });
});

describe("a CRD's conversion webhook", () => {
  test.each([
    [["v1"], ["v1"], "served only as v1"],
    [["v1beta1", "v1"], [], "not served, being stored as v1beta1 and v1"],
  ])("with objects stored as %j is turned off, leaving %j, and comes back as it was", async (stored, served, words) => {
    const { release, rearm, widgets, lines } = await cluster(converted(stored));
    await release();
    expect([widgets().spec.conversion, servedVersions(widgets())]).toEqual([{ strategy: "None" }, served]);
    expect(lines).toEqual([expect.stringMatching(`CustomResourceDefinition widgets.example.test.*${words}`)]);
    // As after an interrupted run.
    await release();
    await rearm();
    const { spec, metadata } = widgets();
    expect([spec, metadata.labels, metadata.annotations]).toEqual([converted().spec, {}, {}]);
  });

  test("stays off when another Service comes", async () => {
    const { release, rearm, widgets } = await cluster(converted());
    await release();
    await rearm({ ...SERVICE, name: "other" });
    expect(widgets().spec.conversion).toEqual({ strategy: "None" });
    expect(widgets().metadata.labels).toEqual({ "cluster-addons/disarmed": "true" });
  });

  test("is not put back over a definition that has been applied since", async () => {
    const { api, release, rearm, widgets, lines } = await cluster(converted());
    await release();
    const { spec } = api.update(widgets(), { spec: { versions: [{ name: "v1", served: true, storage: true }] } });
    await rearm();
    expect([widgets().spec, widgets().metadata.labels]).toEqual([spec, {}]);
    expect(lines.at(-1)).toContain("the old webhook stays off");
  });
});

describe("an add-on that goes", () => {
  test("leaves its pods to Pulumi where nothing could block their deletion", async () => {
    const { api, stop } = await cluster(hooks([hook("a", undefined, { failurePolicy: "Ignore" })]), POD);
    await stop();
    expect(api.writes()).toEqual([]);
  });

  test.each([100, 7000])("has its webhook removed first, and until its last pod is gone: every %i ms", async (ms) => {
    const { api, clock, stop, made } = await cluster(MADE, POD);
    clock.every(ms, () => api.find("Pod", "engine-1") && api.put(MADE));
    clock.after(20_000, () => api.remove(POD));
    await stop();
    expect(api.writes()[0].path).toMatch(/validatingwebhookconfigurations\/made$/);
    expect([made(), api.all("Deployment"), api.all("Pod")]).toEqual([undefined, [], []]);
  });

  test("tries again where the removed webhook still denies the deletion", async () => {
    const { api, clock, stop } = await cluster(MADE);
    api.intercept = ({ method, path }) =>
      method === "DELETE" && path.includes("deployments") && clock.elapsed < 500
        ? refusal(400, 'admission webhook "all.example.test" denied the request')
        : undefined;
    await stop();
    expect(api.all("Deployment")).toEqual([]);
  });

  test("does not delete a workload that has another owner", async () => {
    const theirs = workload("Deployment", "engine/engine", marked({ "cluster-addons/owner": "platform/prod/engine" }));
    const { api, stop, made } = await cluster(MADE, theirs);
    await stop();
    expect([made(), api.all("Deployment").length]).toEqual([undefined, 1]);
  });

  const widget = (name, rest) => object("example.test/v1", "Widget", `engine/${name}`, rest);
  const FINALIZED = { finalizers: ["example.test/cleanup"] };
  const WIDGETS = { ...crd("Widget", "example.test"), status: ESTABLISHED };

  test("deletes its own custom resources that have a finalizer, with the rest of their API group, and no others", async () => {
    const all = [
      widget("held", marked(MARK, FINALIZED)),
      widget("awaited-by-the-finalizer", marked()),
      widget("theirs", marked({}, FINALIZED)),
      object("other.test/v1", "Gadget", "engine/free", marked()),
    ];
    const gadgets = { ...crd("Gadget", "other.test"), status: ESTABLISHED };
    const { api, stop } = await cluster(WIDGETS, gadgets, ...all);
    await stop({ resources: all.map(refTo) });
    const left = [...api.all("Gadget"), ...api.all("Widget")];
    expect(left.map(({ metadata }) => metadata.name)).toEqual(["free", "theirs"]);
  });

  test("deletes its own custom resources that it converts", async () => {
    const own = widget("own", marked());
    const { api, stop } = await cluster(converted(), own);
    await stop({ resources: [refTo(own)] });
    expect(api.all("Widget")).toEqual([]);
  });

  test("keeps its pods and its webhook for as long as a finalizer holds such a resource", async () => {
    const held = widget("held", marked(MARK, FINALIZED));
    const { api, stop, made } = await cluster(WIDGETS, held, MADE);
    api.intercept = ({ method, path }) =>
      method === "DELETE" && path.includes("widgets") ? { status: 200, body: "{}" } : undefined;
    const { message } = await failureOf(stop({ resources: [refTo(held)] }));
    expect(message).toContain("Widget engine/held still has example.test/cleanup");
    expect([made()?.kind, api.all("Deployment").length]).toEqual([MADE.kind, 1]);
  });
});

test("a Command's teardown task runs only for the text of its deletion", () => {
  const owner = { clusterId: "id", owner: "a/b/c", component: "main", storedKubeconfig: false };
  const assignment = assignmentSchema.parse({
    context: "dev",
    timeoutSeconds: 1,
    task: { do: "release-service", ...owner, service: SERVICE },
    onCreate: { do: "rearm-crds", service: SERVICE },
  });
  const texts = ["release-service", "rearm-crds", "rearm-crds at noon", undefined];
  expect(texts.map((text) => taskFor(assignment, text).do)).toEqual([
    "release-service",
    ...Array(3).fill("rearm-crds"),
  ]);
  expect(taskFor({ ...assignment, onCreate: undefined }, "run again").do).toBe("release-service");
});
