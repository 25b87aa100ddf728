import { describe, expect, test } from "vitest";
import { getAll } from "../../../../cluster/api/get-all";
import { probeObjects } from "../../../../cluster/objects/probes";
import { refTo } from "../../../../kube/object";
import { AVAILABLE, condition, crd, object, workload } from "../../fixtures/objects";
import { refusal } from "../../stand-ins/api-server";
import { standInSession } from "../../stand-ins/session";

const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const configMap = (location) => object("v1", "ConfigMap", location);
/** Without discovery, and without their queries. */
const reads = (api) =>
  api.requests.map(({ path }) => path.split("?")[0]).filter((path) => !/^\/(api|apis\/[^/]+)\/v1$/.test(path));

async function read(stored, wanted = stored, prepare = () => {}) {
  const { api, client } = standInSession();
  api.put(...stored);
  prepare(api);
  const found = await getAll(client, wanted.map(refTo));
  return { found: found.map((one) => one && refTo(one)), paths: reads(api) };
}

describe("reading many objects", () => {
  test("asks for 8 of a kind by name, and lists 9", async () => {
    const [few, more] = [8, 9].map((count) => many(count, (index) => configMap(`app/item-${index}`)));
    expect((await read(few)).paths).toHaveLength(8);
    expect((await read(more)).paths).toEqual(["/api/v1/namespaces/app/configmaps"]);
  });

  test.each([
    [3, 3],
    [4, 1],
  ])("lists %i namespaces in %i requests", async (namespaces, requests) => {
    const stored = many(12, (index) => configMap(`team-${index % namespaces}/item-${index}`));
    const { found, paths } = await read(stored);
    expect(found).toEqual(stored.map(refTo));
    expect(paths).toHaveLength(requests);
  });

  test("keeps the order, and takes no namesake of another namespace or kind for an absent one", async () => {
    const wanted = many(10, (index) => configMap(`team-${9 - index}/settings`));
    const namesakes = [configMap("other/settings"), object("v1", "Service", "team-9/settings")];
    const { found } = await read([...wanted.slice(1), ...namesakes], [namesakes[1], ...wanted], (api) => {
      api.largestPage = 4;
    });
    expect(found).toEqual([refTo(namesakes[1]), undefined, ...wanted.slice(1).map(refTo)]);
  });

  test("finds a cluster-scoped object whose manifest gives it a namespace", async () => {
    const role = (location) => object("rbac.authorization.k8s.io/v1", "ClusterRole", location);
    const stored = many(9, (index) => role(`role-${index}`));
    const { found } = await read(
      stored,
      many(9, (index) => role(`app/role-${index}`)),
    );
    expect(found).toEqual(stored.map(refTo));
  });

  test.each([
    ["Secrets", (index) => object("v1", "Secret", `app/item-${index}`)],
    ["CRDs", (index) => crd(`Kind${index}`, "example.test")],
  ])("never lists %s", async (_, make) => {
    expect((await read(many(20, make))).paths).toHaveLength(20);
  });

  test("asks by name where the user may not list", async () => {
    const stored = many(9, (index) => configMap(`app/item-${index}`));
    const { found } = await read(stored, stored, (api) => {
      api.intercept = ({ path }) => (path.includes("limit=") ? refusal(403, "configmaps is forbidden") : undefined);
    });
    expect(found).toEqual(stored.map(refTo));
  });
});

describe("one poll of 100 workloads", () => {
  async function poll(objects) {
    const { api, client } = standInSession();
    api.put(...objects);
    return { verdict: await probeObjects(client, objects.map(refTo)), paths: reads(api) };
  }

  test("makes three requests when they are ready: for them, the time and their pods", async () => {
    const { verdict, paths } = await poll(
      many(100, (at) => workload("Deployment", `app/s${at}`, { status: AVAILABLE })),
    );
    expect([verdict.state, paths.length]).toEqual(["ready", 3]);
  });

  test("makes a handful when they are stuck, and still names each", async () => {
    const { verdict, paths } = await poll(many(100, (index) => workload("Deployment", `app/server-${index}`)));
    expect(paths).toHaveLength(7);
    expect(verdict.detail.split("\n")).toHaveLength(100);
  });

  test("looks at the pods of each, when only 8 are stuck", async () => {
    const status = (index) => (index < 8 ? {} : AVAILABLE);
    const { paths } = await poll(many(100, (at) => workload("Deployment", `app/s${at}`, { status: status(at) })));
    expect(paths.filter((path) => path.endsWith("/pods"))).toHaveLength(8);
  });

  test("looks first at the pods of one that has failed", async () => {
    const { api, client } = standInSession();
    const job = workload("Job", "app/doomed", { status: { conditions: [condition("Failed", "True", "Backoff")] } });
    const objects = [...many(99, (index) => workload("Deployment", `app/server-${index}`)), job];
    api.put(...objects);
    expect((await probeObjects(client, objects.map(refTo))).state).toBe("failed");
    expect(api.requests.map(({ path }) => path)).toContainEqual(expect.stringContaining("app%3Ddoomed"));
  });
});
