import { afterEach, describe, expect, test, vi } from "vitest";
import { failedConnection } from "../../../../cluster/api/api-error";
import { clusterIdOf } from "../../../../cluster/api/identity";
import { bindTask } from "../../../../cluster/tasks/table";
import { refTo } from "../../../../kube/object";
import { failureOf } from "../../fixtures/failures";
import { object } from "../../fixtures/objects";
import { refusal } from "../../stand-ins/api-server";
import { standInSession } from "../../stand-ins/session";

const MARK = { "cluster-addons/owner": "platform/dev/app" };
const config = (annotations) => object("v1", "ConfigMap", "default/settings", { metadata: { annotations } });

async function guarded(annotations = MARK, more = {}) {
  const session = standInSession({ timeoutSeconds: 30 });
  const objects = [refTo(session.api.put(config(annotations)))];
  const clusterId = await clusterIdOf(session.client);
  const own = { stack: "platform/dev", component: "main", storedKubeconfig: false };
  const task = bindTask({ do: "guard-deletion", clusterId, ...own, objects, kept: [], ...more });
  return { session, run: () => task.run(session, {}) };
}

afterEach(() => vi.unstubAllEnvs());

describe("a deletion", () => {
  test("of our own object passes", async () => {
    await expect((await guarded()).run()).resolves.toBeUndefined();
  });

  test.each([
    ["another stack's object", { "cluster-addons/owner": "platform/prod/app" }, "marked for platform/prod/app"],
    ["another component's object", { ...MARK, "cluster-addons/component": "next" }, "the component next has it"],
  ])("of %s is refused", async (_what, annotations, words) => {
    expect((await failureOf((await guarded(annotations)).run())).message).toContain(words);
  });

  test("is refused in a run that moves the stack to another cluster", async () => {
    vi.stubEnv("CLUSTER_ADDONS_NEW_CLUSTER", "elsewhere");
    expect((await failureOf((await guarded()).run())).message).toContain("Nothing was deleted");
  });

  test("goes on past credentials that have expired only where they come from the state", async () => {
    const [stored, ambient] = [await guarded(MARK, { storedKubeconfig: true }), await guarded()];
    for (const { session } of [stored, ambient]) session.api.intercept = () => refusal(401, "Unauthorized");
    await stored.run();
    expect(stored.session.lines.join()).toContain("The owners are not checked");
    expect((await failureOf(ambient.run())).message).toContain("401");
  });

  test("in a cluster that does not answer goes on only once the user has given it up", async () => {
    const { session, run } = await guarded();
    session.api.intercept = () => {
      throw failedConnection("https://127.0.0.1:1", Object.assign(new Error("refused"), { code: "ECONNREFUSED" }));
    };
    expect((await failureOf(run())).message).toContain("cannot reach");
    vi.stubEnv("PULUMI_K8S_DELETE_UNREACHABLE", "true");
    await run();
    expect(session.lines.at(-1)).toContain("Pulumi only forgets its objects");
  });
});
