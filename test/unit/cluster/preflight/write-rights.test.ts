import { expect, test } from "vitest";
import { fingerprintOf, withFingerprint } from "../../../../kube/fingerprint";
import { partsOf } from "../../../../plan/stack";
import { configMap, deployment, viewerBinding, WIDGET_CRD } from "../../../e2e/objects";
import { failureOf } from "../../fixtures/failures";
import { manifestOf } from "../../fixtures/files";
import { HTTPS, planOf, SYSTEM_POOL } from "../../fixtures/plans";
import { preflightOf } from "../../fixtures/preflight";
import { runClusterAddons, taintedCluster } from "../../stand-ins/engine";
import { CERT_MANAGER_KINDS } from "../../stand-ins/served-kinds";
import { standInSession } from "../../stand-ins/session";

const RBAC = "rbac.authorization.k8s.io";
const WIDGET = { apiVersion: "example.test/v1", kind: "Widget", metadata: { name: "one" } };
const role = (name, rules) => ({ apiVersion: `${RBAC}/v1`, kind: "ClusterRole", metadata: { name }, rules });
const shopOf = (...objects) => ({ addons: { shop: { manifest: manifestOf(...objects), namespace: "shop" } } });

const reads = ({ verb }) => ["get", "list", "watch"].includes(verb);
/** A login with every right but these writes. */
const barredFrom =
  (...resources) =>
  (asked) =>
    reads(asked) || !["*", ...resources].includes(asked.resource);

function sessionOf(allows) {
  const session = standInSession();
  session.api.serve(CERT_MANAGER_KINDS).allows = allows;
  return session;
}

const run = (settings, allows, objects = []) => preflightOf(settings, objects, { session: sessionOf(allows) });

async function missing(...args) {
  const { message } = await failureOf(run(...args));
  return /lacks rights that the run needs:\n(.*?)\nFix/s.exec(message)[1].trim().split(/\n +/).sort();
}

async function installed(settings) {
  const objects = partsOf(await planOf(settings)).flatMap((part) => part.objects);
  return objects.map((object) => withFingerprint(object, fingerprintOf(object)));
}

test("every missing right is named at once, also for a kind whose CRD the run brings", async () => {
  const settings = shopOf(deployment("a"), deployment("b"), configMap("a"), WIDGET_CRD, WIDGET);
  expect(await missing(settings, barredFrom("deployments", "widgets", "customresourcedefinitions"))).toEqual([
    "create, patch on customresourcedefinitions (apiextensions.k8s.io)",
    "create, patch on deployments (apps) in shop",
    "create, patch on widgets (example.test) in shop",
  ]);
});

test("a long list is not cut, and has the edge's and the site's kinds and the probe's dry run", async () => {
  const lines = await missing({ https: HTTPS }, ({ resource }) => resource === "namespaces");
  expect(lines.length).toBeGreaterThan(11);
  expect(lines.join("\n")).toMatch(/create on certificaterequests \(cert-manager.io\) in cert-manager/);
  expect(lines.join("\n")).toMatch(/patch on gateways/);
});

test("only what changes needs a right, and a rule that names the object will do", async () => {
  const live = await installed(shopOf(deployment("a"), configMap("a")));
  const changed = shopOf(deployment("a"), { ...configMap("a"), data: { key: "new" } });
  expect((await run(changed, reads, live)).unlessPreview.message).toMatch(
    /needs:\n {2}patch on configmaps in shop\nFix/,
  );
  const named = ({ verb, resource, name }) => `${verb} ${resource} ${name}` === "patch configmaps a";
  expect((await run(changed, named, live)).unlessPreview).toBeUndefined();
});

test("a changed Job needs the right to be deleted", async () => {
  const job = (image) => ({ ...deployment("a", { image }), apiVersion: "batch/v1", kind: "Job" });
  const live = await installed(shopOf(job("app:1")));
  const allows = ({ verb }) => !["*", "delete"].includes(verb);
  expect(await missing(shopOf(job("app:2")), allows, live)).toEqual(["delete on jobs (batch) in shop"]);
});

test("a role or a binding that grants more than the login holds needs escalate or bind", async () => {
  const allows = (asked) => barredFrom("secrets")(asked) && !["escalate", "bind"].includes(asked.verb);
  const grantsOf = (verbs) => [{ apiGroups: [""], resources: ["pods", "secrets"], verbs }];
  const settingsWith = (verbs) => shopOf(role("shop", grantsOf(verbs)), viewerBinding("shop"));
  await run(settingsWith(["get"]), allows, [role("view", grantsOf(["list"]))]);
  expect(await missing(settingsWith(["get", "update"]), allows, [role("view", grantsOf(["delete"]))])).toEqual([
    `escalate, bind on clusterroles (${RBAC})`,
  ]);
});

test("an administrator is asked about once, and preflight: false asks nothing", async () => {
  const asked = [];
  await run({ https: HTTPS }, (one) => asked.push(one) > 0);
  await run({ https: HTTPS, preflight: false }, (one) => asked.push(one) < 0);
  expect(asked).toEqual([{ verb: "*", group: "*", resource: "*" }]);
});

test("a login that only reads may preview, with a warning, and its update is refused before any resource", async () => {
  const api = Object.assign(taintedCluster(), { allows: reads });
  const settings = { ...SYSTEM_POOL, ...shopOf(deployment("a")) };
  const { warnings } = await runClusterAddons(settings, { api, preview: true });
  expect(warnings.join()).toMatch(/will be refused.*create, patch on deployments/s);
  const resources = [];
  await expect(runClusterAddons(settings, { api, resources })).rejects.toThrow("create, patch on deployments");
  expect(resources.filter(({ request }) => request.custom)).toEqual([]);
});
