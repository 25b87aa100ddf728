import { describe, expect, test } from "vitest";
import { failureOf } from "../../fixtures/failures";
import { manifestOf } from "../../fixtures/files";
import { crd, ESTABLISHED, workload } from "../../fixtures/objects";
import { HTTPS } from "../../fixtures/plans";
import { preflightOf } from "../../fixtures/preflight";

const ASKED = { "cert-manager": { gatewayApi: true } };
const REFUSAL = "cert-manager needs Gateway and HTTPRoute of gateway.networking.k8s.io/v1";

const crds = (versions, annotations = {}) =>
  ["Gateway", "HTTPRoute"].map((kind) => crd(kind, "gateway.networking.k8s.io", { versions, annotations }));
const live = (...args) => crds(...args).map((one) => ({ ...one, status: ESTABLISHED }));
const bringing = (versions) => ({ addons: { ...ASKED, "gateway-api": { manifest: manifestOf(...crds(versions)) } } });
const OURS = { "cluster-addons/release": "unversioned" };

describe("cert-manager with Gateway support is refused where", () => {
  const controller = workload("Deployment", "default/cert-manager", {
    pod: { containers: [{ name: "cert-manager-controller", args: ["--enable-gateway-api"] }] },
  });

  test.each([
    ["the cluster has no Gateway API", () => ({ addons: ASKED }), []],
    ["the cluster serves only v1beta1", () => ({ addons: ASKED }), live(["v1beta1"])],
    ["its challenges need it", () => ({ https: HTTPS, edge: { gatewayClass: "old" } }), live(["v1beta1"])],
    [
      "the user's own manifest turns it on",
      () => ({ addons: { "cert-manager": { manifest: manifestOf(controller) } } }),
      [],
    ],
    ["an add-on brings only v1beta1", () => bringing(["v1beta1"]), []],
    ["an add-on brings v1, but another owner's v1beta1 stays", () => bringing(["v1", "v1beta1"]), live(["v1beta1"])],
    ["an add-on would take v1 away", () => bringing(["v1beta1"]), live(["v1", "v1beta1"], OURS)],
  ])("%s", async (_, settings, objects) => {
    expect((await failureOf(preflightOf(settings(), objects))).message).toContain(REFUSAL);
  });

  test("v1 is served, but not for HTTPRoute", async () => {
    const [gateway] = live(["v1"]);
    const { message } = await failureOf(preflightOf({ addons: ASKED }, [gateway]));
    expect(message).toContain("cert-manager needs HTTPRoute of");
  });
});

describe("cert-manager passes where", () => {
  test.each([
    ["it needs no Gateway support", () => ({ addons: { "cert-manager": true } }), live(["v1beta1"])],
    ["the cluster serves v1", () => ({ addons: ASKED }), live(["v1beta1", "v1"])],
    ["Envoy Gateway brings v1", () => ({ https: HTTPS }), []],
    ["an add-on upgrades its own CRDs to v1", () => bringing(["v1beta1", "v1"]), live(["v1beta1"], OURS)],
    [
      "an add-on's v1beta1 is not applied over another owner's v1",
      () => bringing(["v1beta1"]),
      live(["v1beta1", "v1"]),
    ],
  ])("%s", async (_, settings, objects) => {
    await expect(preflightOf(settings(), objects)).resolves.toHaveProperty("clusterId");
  });
});
