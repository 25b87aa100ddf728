import { expect, test } from "vitest";
import { edgeKindOf } from "../../../config/edge";
import { EDGE_KINDS } from "../../../edges/table";
import { failureOf } from "../fixtures/failures";
import { planOf } from "../fixtures/plans";

test.each(EDGE_KINDS)("the settings can select the kind $name", (kind) => {
  expect(edgeKindOf({ [kind.selectedBy]: kind.name })).toBe(kind);
});

test.each(["no-such-controller", "gatewayClass", 7])("the controller %j is not taken for Envoy", async (controller) => {
  const edge = { controller, ingressAnnotations: {} };
  expect(edgeKindOf(edge)).toBeUndefined();
  expect((await failureOf(planOf({ edge }))).message).toMatch(/^1 setting is wrong.*\n {2}edge.controller is/);
});
