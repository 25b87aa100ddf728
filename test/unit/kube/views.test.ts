import { expect, test } from "vitest";
import { isKind, viewOf } from "../../../kube/views";
import { object } from "../fixtures/objects";

test("a kind is told by its name and its group, in any version", () => {
  const jobs = ["batch/v1", "batch/v2", "batch.example.test/v1", "v1"].map((version) => object(version, "Job", "it"));
  expect(jobs.map((job) => isKind(job, "Pod", "Job"))).toEqual([true, true, false, false]);
});

test("an object of another kind is never viewed as absent", () => {
  expect(viewOf("Pod", undefined)).toBeUndefined();
  expect(() => viewOf("Pod", object("v1", "Service", "app/it"))).toThrow("Service app/it (v1) was read as a Pod");
});
