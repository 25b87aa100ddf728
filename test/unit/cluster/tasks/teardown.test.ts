import { expect, test } from "vitest";
import { awaitChallenges, releaseGatewayClass } from "../../../../cluster/tasks/teardown";
import { refTo } from "../../../../kube/object";
import { failureOf } from "../../fixtures/failures";
import { object } from "../../fixtures/objects";
import { HTTPS, SYSTEM_POOL } from "../../fixtures/plans";
import { runClusterAddons } from "../../stand-ins/engine";
import { CERT_MANAGER_KINDS, GATEWAY_API_KINDS } from "../../stand-ins/served-kinds";
import { standInSession } from "../../stand-ins/session";

const GATEWAY_API = "gateway.networking.k8s.io/v1";
const CERTIFICATE = { apiVersion: "cert-manager.io/v1", kind: "Certificate", namespace: "default", name: "site" };
const CLASS = object(GATEWAY_API, "GatewayClass", "ours", {
  metadata: { finalizers: ["gateway-exists-finalizer.gateway.networking.k8s.io", "example.test/theirs"] },
});
const challenge = (name) => object("acme.cert-manager.io/v1", "Challenge", `default/${name}`);

function clusterWith(...objects) {
  const session = standInSession();
  session.api.serve([...CERT_MANAGER_KINDS, ...GATEWAY_API_KINDS]).put(...objects);
  return session;
}

test("each step of teardown runs after what it cleans up behind, and before what it needs", async () => {
  const run = await runClusterAddons({ ...SYSTEM_POOL, https: HTTPS });
  for (const [deletedFirst, step, deletedLater] of [
    ["main-https/Certificate/cluster-addons/cluster-addons", "main-https-challenges", "main-https-issuer"],
    ["main-edge/Gateway/cluster-addons/cluster-addons", "main-edge-class", "main-edge/GatewayClass/cluster-addons"],
    ["main-edge/GatewayClass/cluster-addons", "main-edge-released", "main-envoy-gateway-ready"],
    [
      "main-cert-manager/Deployment/cert-manager/cert-manager",
      "main-cert-manager-finalizers",
      "main-cert-manager/Namespace/cert-manager",
    ],
  ]) {
    expect(run.before(deletedFirst)).toContain(step);
    expect(run.before(step)).toContain(deletedLater);
    expect(Object.keys(run.named(step).inputs).filter((key) => /create|delete|triggers/.test(key))).toEqual(["delete"]);
  }
});

test("the Certificate's own Challenges are waited for, and no others", async () => {
  const session = clusterWith(challenge("site-1-22-33"), challenge("site-two-1-22-33"));
  session.clock.after(3000, () => session.api.remove(challenge("site-1-22-33")));
  await awaitChallenges(session, CERTIFICATE);
  expect(session.lines).toEqual([
    expect.stringMatching(/has not removed Challenge default\/site-1-22-33$/),
    expect.stringContaining("gone"),
  ]);
});

test("a broken cert-manager holds teardown up for 45 s, and that is said", async () => {
  const session = clusterWith(challenge("site-1-22-33"));
  await awaitChallenges(session, CERTIFICATE);
  expect(session.lines.at(-1)).toMatch(/going on, although .* \(after 4[5-9]\.\d s\)/);
});

test("an unused GatewayClass loses that one finalizer, with no help from its controller", async () => {
  const session = clusterWith(
    CLASS,
    object(GATEWAY_API, "Gateway", "default/other", { spec: { gatewayClassName: "traefik" } }),
  );
  await releaseGatewayClass(session, refTo(CLASS));
  expect(session.api.find("GatewayClass", "ours").metadata.finalizers).toEqual(["example.test/theirs"]);
});

test("a GatewayClass that another team's Gateway uses stops teardown at once, by name", async () => {
  const session = clusterWith(
    CLASS,
    object(GATEWAY_API, "Gateway", "default/theirs", { spec: { gatewayClassName: "ours" } }),
  );
  const { message } = await failureOf(releaseGatewayClass(session, refTo(CLASS)));
  expect(message).toMatch(/failed after 0\.0 s\.\s+it is still used by Gateway default\/theirs/);
  expect(session.api.writes()).toEqual([]);
});
