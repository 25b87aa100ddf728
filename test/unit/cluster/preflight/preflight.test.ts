import { describe, expect, test } from "vitest";
import { namespaceNamed } from "../../../../kube/object";
import { failureOf } from "../../fixtures/failures";
import { manifestOf } from "../../fixtures/files";
import { taintedNodes } from "../../fixtures/nodes";
import { crd, ESTABLISHED, object } from "../../fixtures/objects";
import { HTTPS } from "../../fixtures/plans";
import { preflightOf } from "../../fixtures/preflight";
import { refusal } from "../../stand-ins/api-server";
import { standInSession } from "../../stand-ins/session";

const CERT_MANAGER = { addons: { "cert-manager": true } };
const service = (metadata) => object("v1", "Service", "cert-manager/cert-manager-webhook", { metadata });
const markedFor = (mark) => service({ annotations: { "cluster-addons/owner": mark } });
const refusalOf = async (...args) => (await failureOf(preflightOf(...args))).message;

test("only reads, and tells the cluster by its kube-system namespace", async () => {
  const session = standInSession();
  const { clusterId } = await preflightOf({ https: HTTPS }, [], { session });
  expect(clusterId).toBe(session.api.find("Namespace", "kube-system").metadata.uid);
  const sent = session.api.requests.filter(({ method }) => method !== "GET");
  expect(sent.map(({ body }) => body.kind)).toEqual(["SelfSubjectAccessReview"]);
});

test("gives every refusal at once", async () => {
  const settings = { https: HTTPS, edge: { ingressClass: "traefik" } };
  expect(await refusalOf(settings, [service()], { nodes: taintedNodes() })).toMatch(
    /cannot be scheduled.*no such IngressClass.*under another owner.*Nothing was changed\.$/s,
  );
});

test("waits through an API server's restart, and gives up on one that stays away", async () => {
  const awayFor = (ms) => {
    const session = standInSession({ timeoutSeconds: 30 });
    session.api.intercept = () => (session.clock.elapsed < ms ? refusal(503, "restarting") : undefined);
    return preflightOf(CERT_MANAGER, [], { session });
  };
  expect(await awayFor(10_000)).toMatchObject({ warnings: [] });
  expect(await failureOf(awayFor(60_000))).toMatchObject({
    exitCode: 3,
    message: expect.stringContaining("restarting"),
  });
});

test("does not take a server that answers 404 to everything for an empty cluster", async () => {
  const session = standInSession();
  session.api.intercept = () => ({ status: 404, body: "Not Found" });
  expect(await refusalOf(CERT_MANAGER, [], { session })).toContain("no kube-system namespace");
});

describe("an object that exists already", () => {
  test("passes if it has this add-on's mark, or is a namespace", async () => {
    const existing = [markedFor("cluster-addons/dev/cert-manager"), namespaceNamed("cert-manager")];
    expect(await preflightOf(CERT_MANAGER, existing)).toMatchObject({ warnings: [] });
  });

  test.each([
    ["written by kubectl-client-side-apply", service({ managedFields: [{ manager: "kubectl-client-side-apply" }] })],
    ["Helm release certs", service({ annotations: { "meta.helm.sh/release-name": "certs" } })],
    ["marked for cluster-addons/prod/cert-manager", markedFor("cluster-addons/prod/cert-manager")],
  ])("is refused as %s", async (holder, existing) => {
    expect(await refusalOf(CERT_MANAGER, [existing])).toContain(
      `Service cert-manager/cert-manager-webhook (${holder})`,
    );
  });

  test("under another add-on of this stack is refused with formerly, or else the two steps", async () => {
    expect(await refusalOf(CERT_MANAGER, [markedFor("cluster-addons/dev/old")])).toContain(
      "Fix: if old was renamed, set addons.cert-manager.formerly to [old]. Otherwise, take two steps",
    );
  });

  test("is refused even with the preflight setting off", async () => {
    expect(await refusalOf({ ...CERT_MANAGER, preflight: false }, [service()])).toContain("under another owner");
  });
});

describe("what a manifest uses but does not bring", () => {
  const app = (...objects) => ({ addons: { app: { manifest: manifestOf(...objects) } } });
  const widgets = { ...crd("Widget", "example.test"), status: ESTABLISHED };
  const widget = (location) => object("example.test/v1", "Widget", location);
  const ending = object("v1", "Namespace", "web", { metadata: { deletionTimestamp: "2026-03-01T12:00:00Z" } });

  test("passes if the cluster has it", async () => {
    expect(await preflightOf(app(widget("web/it")), [widgets, namespaceNamed("web")])).toMatchObject({ warnings: [] });
  });

  test.each([
    ["the kind Widget (example.test/v1), which the cluster does not serve", "default/it", []],
    ["the namespace web, which does not exist", "web/it", [widgets]],
    ["the namespace web, which is being deleted", "web/it", [widgets, ending]],
    ["Widget it has no namespace", "it", [widgets]],
  ])("is refused: %s", async (words, location, existing) => {
    expect(await refusalOf(app(widget(location)), existing)).toContain(words);
  });
});
