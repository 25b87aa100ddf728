import { expect, test } from "vitest";
import { preflight } from "../../../../cluster/preflight/preflight";
import { annotate } from "../../../../kube/object";
import { finishedObjects } from "../../../../plan/addon/addon-plan";
import { withArgs } from "../../../../transforms/containers";
import { failureOf } from "../../fixtures/failures";
import { HTTPS, planOf, SYSTEM_POOL } from "../../fixtures/plans";
import { assignmentOf, runClusterAddons, taintedCluster } from "../../stand-ins/engine";
import { CERT_MANAGER_KINDS } from "../../stand-ins/served-kinds";
import { standInSession } from "../../stand-ins/session";

const EXISTING = { ...SYSTEM_POOL, addons: { "cert-manager": { existing: true } } };

async function clusterWithTheirs(change = (object) => object) {
  const api = taintedCluster().serve(CERT_MANAGER_KINDS);
  api.put(...(await planOf(EXISTING)).addons[0].existingObjects.map(change));
  return api;
}
const look = async (api, settings) => preflight(standInSession({ api }), await planOf(settings));

test("an existing add-on is checked, nothing of it is registered, and what needs it waits for that check", async () => {
  const https = { ...HTTPS, acme: { server: "staging", dns01: { webhook: {} } } };
  const run = await runClusterAddons({ ...EXISTING, https }, { api: await clusterWithTheirs() });
  const own = run.resources.filter(({ name, request }) => name.startsWith("main-cert-manager") && request.custom);
  expect(own.map(({ name }) => name)).toEqual(["main-cert-manager-existing"]);
  const { objects, probe } = assignmentOf(own[0]).task;
  expect(objects).toContainEqual(expect.objectContaining({ kind: "Deployment", name: "cert-manager" }));
  expect(probe.addon).toBe("cert-manager");
  expect(run.before("main-https-issuer")).toContain("main-cert-manager-existing");
});

test("one that is not there is refused with what is missing", async () => {
  const { message } = await failureOf(look(taintedCluster(), EXISTING));
  expect(message).toMatch(/the cluster lacks:\n[\s\S]*Deployment cert-manager\/cert-manager\n/);
});

test("one that this stack still owns is refused, because the run would delete it", async () => {
  const api = taintedCluster();
  api.put(...finishedObjects((await planOf({ addons: { "cert-manager": true } })).addons[0]));
  expect((await failureOf(look(api, EXISTING))).message).toContain("this run would delete it");
});

test("a cert-manager with no Gateway support is refused only where a Gateway must solve challenges", async () => {
  const settings = { ...EXISTING, https: HTTPS };
  expect((await failureOf(look(await clusterWithTheirs(), settings))).message).toContain("has no Gateway API support");
  const enabled = await clusterWithTheirs((object) => withArgs(object, "", [], ["--enable-gateway-api"]));
  await expect(look(enabled, settings)).resolves.toHaveProperty("clusterId");
});

test("settings that would change it are refused", async () => {
  const addons = { "ingress-nginx": { existing: true, replicas: 2, patches: [] } };
  const edge = { controller: "ingress-nginx", serviceAnnotations: { a: "b" } };
  expect((await failureOf(planOf({ addons, edge }))).message).toContain("3 settings are wrong");
});

test("one that this stack installed under another name is refused too", async () => {
  const mark = { "cluster-addons/owner": "cluster-addons/dev/certs" };
  const api = await clusterWithTheirs((object) => annotate(object, mark));
  expect((await failureOf(look(api, EXISTING))).message).toContain("this run would delete it");
});

test("a kept object, which has this stack's mark for good, is no reason to refuse", async () => {
  const marks = { "cluster-addons/owner": "cluster-addons/dev/cert-manager", "cluster-addons/kept": "true" };
  const api = await clusterWithTheirs((object) => (object.kind === "Deployment" ? annotate(object, marks) : object));
  await expect(look(api, EXISTING)).resolves.toHaveProperty("clusterId");
});
