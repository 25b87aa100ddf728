import { expect, test } from "vitest";
import { Occupancy } from "../../../../../cluster/preflight/scheduling/occupancy";
import { requestsOf } from "../../../../../cluster/preflight/scheduling/requests";
import type { Fields } from "../../../../../kube/fields";
import { thousandthsOf } from "../../../../../kube/quantity";
import { node } from "../../../fixtures/nodes";
import { object } from "../../../fixtures/objects";

const asks = (cpu: string): Fields => ({ name: "main", resources: { requests: { cpu } } });
const sidecar = (cpu: string): Fields => ({ ...asks(cpu), restartPolicy: "Always" });

test.each<[string | number, number]>([
  ["100m", 100],
  ["2", 2000],
  [2, 2000],
  [0.5, 500],
  [1e-7, 1],
  ["1.1", 1100],
  ["2.007", 2007],
  [".5", 500],
  ["+1.", 1000],
  [" 1 ", 1000],
  ["0", 0],
  ["0.1m", 1],
  ["1500u", 2],
  ["250000000n", 250],
  ["1k", 1e6],
  ["129M", 129e9],
  ["1G", 1e12],
  ["1T", 1e15],
  ["1P", 1e18],
  ["1E", 1e21],
  ["1Ki", 1024e3],
  ["123Mi", 123 * 2 ** 20 * 1000],
  ["1.5Gi", 1.5 * 2 ** 30 * 1000],
  ["1Ti", 2 ** 40 * 1000],
  ["1Pi", 2 ** 50 * 1000],
  ["1Ei", 2 ** 60 * 1000],
  ["129e6", 129e9],
  ["1E3", 1e6],
  ["5e-2", 50],
])("the quantity %j is %d thousandths", (quantity, thousandths) => {
  expect(thousandthsOf(quantity)).toBe(thousandths);
});

test.each(["", ".", "1K", "1mi", "1GB", "1 Gi", "-1", "1e", "1e999999999", "0x10", true, {}])(
  "%j is no quantity",
  (quantity) => {
    expect(thousandthsOf(quantity)).toBeNaN();
  },
);

test.each<[string, Fields, number]>([
  ["containers add up", { containers: [asks("100m"), asks("200m"), {}] }, 300],
  ["a limit stands in for a missing request", { containers: [{ resources: { limits: { cpu: "1" } } }] }, 1000],
  ["a request of zero stays zero", { containers: [{ resources: { requests: { cpu: 0 }, limits: { cpu: 1 } } }] }, 0],
  ["only the largest init container counts", { initContainers: [asks("1"), asks("2")], containers: [asks("1")] }, 2000],
  ["a small init container costs nothing", { initContainers: [asks("1")], containers: [asks("2")] }, 2000],
  ["a sidecar runs beside the containers", { initContainers: [sidecar("1")], containers: [asks("2")] }, 3000],
  [
    "an init container runs beside the sidecars before it, not those after it",
    { initContainers: [sidecar("100m"), asks("2"), sidecar("200m")], containers: [asks("1")] },
    2100,
  ],
  ["overhead comes on top", { overhead: { cpu: "250m" }, initContainers: [asks("1")], containers: [{}] }, 1250],
  [
    "the pod's own request replaces its containers'",
    { resources: { requests: { cpu: "2" } }, overhead: { cpu: "1m" }, containers: [asks("1")] },
    2001,
  ],
  ["the pod's limit stands in when nothing asks", { resources: { limits: { cpu: "2" } }, containers: [{}] }, 2000],
  ["the pod's limit yields to its containers", { resources: { limits: { cpu: "2" } }, containers: [asks("1")] }, 1000],
  [
    "another resource's request changes nothing",
    { resources: { requests: { memory: 1 } }, containers: [asks("1")] },
    1000,
  ],
])("%s", (_, spec, cpu) => {
  expect(requestsOf(spec).cpu).toBe(cpu);
});

test("each resource has its own peak, and memory is rounded up once for the pod", () => {
  const half = { resources: { requests: { memory: "1400m" } } };
  expect(requestsOf({ initContainers: [asks("1")], containers: [half, half] })).toEqual({
    cpu: 1000,
    memory: 3,
    pods: 1,
  });
});

test("a container that is being resized takes the larger size, unless that was refused", () => {
  const status = { containerStatuses: [asks("2")] };
  const conditions = [{ type: "PodResizePending", reason: "Infeasible" }];
  expect(requestsOf({ containers: [asks("1")] }, status).cpu).toBe(2000);
  expect(requestsOf({ containers: [asks("9")] }, status).cpu).toBe(9000);
  expect(requestsOf({ containers: [asks("9")] }, { ...status, conditions }).cpu).toBe(2000);
});

test("a pod takes room on its node only until it has ended", () => {
  const occupancy = new Occupancy([node("a")], [], 0);
  for (const phase of ["Pending", "Running", "Succeeded", "Failed"])
    occupancy.add(
      object("v1", "Pod", "default/x", { spec: { nodeName: "a", containers: [asks("1")] }, status: { phase } }),
    );
  expect(occupancy.rooms.get("a")?.freeNow()).toEqual({ cpu: 2000, memory: 16 * 2 ** 30, pods: 108 });
});
