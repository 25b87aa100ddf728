import { expect, test } from "vitest";
import { planOf, renderedFrom } from "../../fixtures/plans";

const KEY = "svccontroller.k3s.cattle.io/tolerations";
const placement = { tolerations: ["CriticalAddonsOnly=true:NoExecute", "workload=blast:NoSchedule"] };
const BLAST = [{ key: "workload", operator: "Equal", value: "blast", effect: "NoSchedule" }];

const annotationFrom = async (settings) =>
  (await planOf({ edge: {}, ...settings })).edges[0].settings.serviceAnnotations[KEY];

test("k3s's load balancer gets the custom tolerations of either built-in edge", async () => {
  const {
    edges: [edge],
  } = await planOf({ edge: {}, addons: { "envoy-gateway": { placement } } });
  expect(JSON.parse(edge.steps[0][0].spec.provider.kubernetes.envoyService.annotations[KEY])).toEqual(BLAST);
  const { find } = await renderedFrom({ edge: { controller: "ingress-nginx" }, placement });
  expect(JSON.parse(find("Service", "ingress-nginx-controller").metadata.annotations[KEY])).toEqual(BLAST);
});

test("it gets none that it has by itself, none for another's controller, and the user's own list wins", async () => {
  expect(await annotationFrom({ placement: { pool: "system" } })).toBeUndefined();
  expect(await annotationFrom({ placement, edge: { gatewayClass: "traefik" } })).toBeUndefined();
  expect(await annotationFrom({ placement, edge: { serviceAnnotations: { [KEY]: "[]" } } })).toBe("[]");
});
