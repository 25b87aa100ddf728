// Pods that operators make, and DaemonSets. The CRDs are small stand-ins, and the test plays their operator.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { SYSTEM_NODE, startSandbox } from "../sandbox";
import { SYSTEM_PLACEMENT } from "../sandbox/cluster/nodes";
import { definition, FREE, mapWith, PLACEABLE, resource } from "../unit/fixtures/custom-resources";
import { object, workload } from "../unit/fixtures/objects";
import { faultsOf } from "./commands";
import { CLUSTER, errorOf, expectQuiet, manifestIn, phasesOf, succeeded } from "./scenario";

const TEXT = { type: "string" };
const NUMBER = { type: "integer" };
const POD = mapWith({ ...PLACEABLE, containers: { type: "array", items: FREE } }, { required: ["containers"] });
const CRDS = [
  definition("Cluster", mapWith({ instances: NUMBER, imageName: TEXT, resources: FREE, affinity: mapWith(PLACEABLE) })),
  definition("Pooler", mapWith({ pgbouncer: FREE, template: mapWith({ spec: POD }) })),
  definition("Cache", mapWith({ server: mapWith(PLACEABLE) })),
  definition("Queue", mapWith(PLACEABLE)),
];
const resources = { requests: { cpu: "3" } };

describe("an operator's resources on tainted nodes", () => {
  let sandbox, stack;
  const specOf = async (kind) => (await sandbox.get(kind, "main")).spec;

  function configure({ instances = 1, at = "spec.server" } = {}) {
    const manifest = manifestIn(stack, "data", [
      ...CRDS,
      resource("Cluster", { instances, resources, imageName: "ghcr.io/db/postgres:17" }),
      resource("Pooler", { pgbouncer: { image: "ghcr.io/db/pgbouncer:1" } }),
      resource("Cache"),
      resource("Queue"),
      workload("Deployment", "default/operator"),
      workload("DaemonSet", "default/agent"),
      workload("DaemonSet", "default/agent-windows", { pod: { nodeSelector: { "kubernetes.io/os": "windows" } } }),
    ]);
    const data = { manifest, daemonSets: "everywhere", podsOf: [{ kind: "Cache", at }] };
    stack.configure({ ...CLUSTER, imageRegistry: "mirror.invalid", timeoutSeconds: 60, addons: { data } });
  }

  beforeAll(async () => {
    sandbox = await startSandbox();
    stack = await sandbox.stack("dev", {});
  });
  afterAll(() => sandbox?.stop());

  test("are placed in one up, whose preview warns of what is not", async () => {
    configure();
    const { preview } = phasesOf(succeeded(await stack.up()).output);
    expect(preview).toContain("Queue default/main takes tolerations, but nothing places it");
    expect(preview).toContain("No node has kubernetes.io/os=windows, so DaemonSet default/agent-windows");
    expect(await specOf("clusters.postgresql.cnpg.io")).toMatchObject({
      affinity: SYSTEM_PLACEMENT,
      imageName: "mirror.invalid/db/postgres:17",
    });
    expect((await specOf("pooler")).template.spec).toEqual({ containers: [], ...SYSTEM_PLACEMENT });
    expect(await specOf("cache")).toEqual({ server: SYSTEM_PLACEMENT });
    const nodesOf = (prefix) =>
      sandbox.kubelet.placements().flatMap(({ name, node }) => (name.startsWith(prefix) ? node : []));
    expect(nodesOf("agent").sort()).toEqual([SYSTEM_NODE, "workload-0", "workload-1"]);
    expect(nodesOf("operator")).toEqual([SYSTEM_NODE]);
  });

  test("change nothing on a second up, with the database's pod filling most of its node", async () => {
    const { affinity, imageName } = await specOf("clusters.postgresql.cnpg.io");
    await sandbox.apply(
      object("v1", "Pod", "default/main-1", {
        metadata: { labels: { "cnpg.io/cluster": "main", "cnpg.io/podRole": "instance" } },
        spec: { ...affinity, containers: [{ name: "postgres", image: imageName, resources }] },
      }),
    );
    await expect.poll(async () => (await sandbox.get("pod", "main-1")).spec.nodeName).toBe(SYSTEM_NODE);
    await expectQuiet(stack);
    expect(await faultsOf(stack)).toEqual([]);
  });

  test("are refused in the preview where a second instance has no room", async () => {
    configure({ instances: 2 });
    expect(errorOf(await stack.up())).toContain("not enough CPU for the pods of Cluster default/main");
    expect((await specOf("clusters.postgresql.cnpg.io")).instances).toBe(1);
  });

  test("are refused where podsOf names a path that the CRD lacks", async () => {
    configure({ at: "spec" });
    expect(errorOf(await stack.preview())).toContain("set at to spec.server");
  });
});
