import { expect, test } from "vitest";
import { failureOf } from "../fixtures/failures";
import { planOf, renderedFrom } from "../fixtures/plans";

test("more than one replica brings spreading and a disruption budget for each of a built-in's Deployments", async () => {
  const { objects, find } = await renderedFrom({ addons: { "cert-manager": { replicas: 3 } } });
  const deployments = objects.filter(({ kind }) => kind === "Deployment");
  expect(deployments.length).toBeGreaterThan(0);
  for (const { metadata, spec } of deployments) {
    expect(spec.replicas).toBe(3);
    const spread = { whenUnsatisfiable: "ScheduleAnyway", labelSelector: spec.selector };
    expect(spec.template.spec.topologySpreadConstraints).toMatchObject([spread]);
    expect(find("PodDisruptionBudget", metadata.name).spec).toMatchObject({
      maxUnavailable: 1,
      selector: spec.selector,
    });
  }
});

test("one replica gets no budget", async () => {
  const { objects } = await renderedFrom({ addons: { "cert-manager": { replicas: 1 } } });
  expect(objects.map(({ kind }) => kind)).not.toContain("PodDisruptionBudget");
});

test("Envoy Gateway's replicas are its proxies' too", async () => {
  const {
    edges: [edge],
  } = await planOf({ edge: {}, addons: { "envoy-gateway": { replicas: 2 } } });
  const { envoyDeployment, envoyPDB } = edge.steps[0][0].spec.provider.kubernetes;
  expect([envoyDeployment.replicas, envoyPDB]).toEqual([2, { maxUnavailable: 1 }]);
});

test("a user's own add-on is told to use a patch", async () => {
  const { message } = await failureOf(planOf({ addons: { app: { manifest: "app.yaml", replicas: 2 } } }));
  expect(message).toContain("set them with a patch");
});
