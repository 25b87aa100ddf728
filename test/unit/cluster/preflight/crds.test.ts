import { describe, expect, test } from "vitest";
import { decideCrds } from "../../../../cluster/preflight/crds";
import { failureOf } from "../../fixtures/failures";
import { crd, ESTABLISHED, object } from "../../fixtures/objects";
import { preflightOf } from "../../fixtures/preflight";

const GATEWAY_API = "gateway.networking.k8s.io";
const release = (version) => (version ? { "cluster-addons/release": version } : {});
const widgets = (version, versions = ["v1"]) =>
  crd("Widget", "example.test", { versions, annotations: release(version) });
const gadgets = crd("Gadget", "example.test", { annotations: release("v2.0.0") });
const decide = (...pairs) =>
  decideCrds(
    "app",
    pairs.map(([wanted, live]) => ({ wanted, live })),
  );

describe("a CRD", () => {
  test.each([
    ["that is missing", undefined],
    ["of the same release", widgets("v2.0.0")],
    ["of an older release, whose tag has a prefix", widgets("controller-v1.99.0")],
  ])("%s is applied", (_, live) => {
    expect(decide([widgets("v2.0.0"), live])).toMatchObject({ apply: [widgets("v2.0.0")], keep: [], refusals: [] });
  });

  test.each([
    ["belong to another owner", widgets(undefined)],
    ["are from a newer release", widgets("v10.0.0")],
  ])("is kept where those in the cluster %s", (why, live) => {
    const notes = [expect.stringContaining(why)];
    expect(decide([widgets("v2.0.0"), live])).toEqual({ apply: [], keep: [live], notes, refusals: [] });
  });

  test("of another owner is refused if it lacks the version that the add-on stores", () => {
    expect(decide([widgets("v2.0.0"), widgets(undefined, ["v1beta1"])]).refusals).toEqual([
      expect.stringContaining("widgets.example.test does not serve v1"),
    ]);
  });

  test("is never added to another owner's API group", () => {
    expect(decide([widgets("v2.0.0"), widgets(undefined)], [gadgets, undefined])).toMatchObject({
      apply: [],
      refusals: [expect.stringContaining("gadgets.example.test is missing")],
    });
  });

  test("that would drop a version in which objects are stored is refused", () => {
    const live = { ...widgets("unversioned", ["v1", "v2"]), status: { storedVersions: ["v1", "v2"] } };
    expect(decide([widgets("unversioned"), live]).refusals).toEqual([expect.stringContaining("stored as v2")]);
  });
});

describe("a change of version", () => {
  const isApplied = (from, to) => decide([widgets(to), widgets(from)]).apply.length > 0;

  test.each([
    ["9f3c2ab", "1a7e004"],
    ["9234567", "1234567"],
    ["main-9f3c2ab", "main-1a7e004"],
    ["sha256-9e10", "sha256-1e10"],
    ["v9f3c2ab", "v1a7e004"],
    ["9f3c2ab", "v1.2.0"],
    ["v2.0.0", "1a7e004"],
    ["v1.2.0-9f3c2ab", "v1.2.0-1a7e004"],
    ["k8s-9f3c2ab", "v1.0.0"],
  ])("from %s to %s is no downgrade", (from, to) => {
    expect(isApplied(from, to)).toBe(true);
  });

  test.each([
    ["1.10", "1.9"],
    ["v10", "v9"],
    ["k8s-addon-v1.15.1", "k8s-addon-v1.11.3"],
    ["api/v1.2.1+build.5", "v1.2.0-rc.1"],
    ["1.3.0rc1", "1.2.0"],
    ["2026.03.01", "2025.12.09"],
  ])("from %s to %s is a downgrade", (from, to) => {
    expect([isApplied(from, to), isApplied(to, from)]).toEqual([false, true]);
  });
});

describe("another owner's Gateway API", () => {
  const bundle = (version) =>
    ["GatewayClass", "Gateway", "HTTPRoute"].map((kind) => {
      const scope = kind === "GatewayClass" ? "Cluster" : "Namespaced";
      const annotations = { [`${GATEWAY_API}/bundle-version`]: version };
      return { ...crd(kind, GATEWAY_API, { scope, annotations }), status: ESTABLISHED };
    });

  test("is used as it is, with none of our optional kinds or policy, while the add-on's own group is applied", () => {
    const [gatewayClasses] = bundle("v1.5.1");
    const policy = object(
      "admissionregistration.k8s.io/v1",
      "ValidatingAdmissionPolicy",
      `safe-upgrades.${GATEWAY_API}`,
    );
    const optional = [crd("TCPRoute", GATEWAY_API), crd("XMesh", "gateway.networking.x-k8s.io"), policy];
    expect(decide([gatewayClasses, gatewayClasses], ...optional.map((wanted) => [wanted]), [gadgets])).toMatchObject({
      apply: [gadgets],
      refusals: [],
    });
  });

  test.each(["v1.5.0", "v1.6.2"])("%s passes the preflight with a note", async (version) => {
    expect((await preflightOf({ edge: {} }, bundle(version))).warnings).toEqual([
      expect.stringContaining("another owner"),
    ]);
  });

  test("that is older than the edge supports is a named error", async () => {
    const { message } = await failureOf(preflightOf({ edge: {} }, bundle("v1.2.1")));
    expect(message).toContain("Gateway API is v1.2.1, and v1.5.0 or newer is needed");
  });
});

describe("a Gateway API CRD that we installed", () => {
  const CHANNEL = `${GATEWAY_API}/channel`;
  const gateways = (annotations) =>
    crd("Gateway", GATEWAY_API, { annotations: { ...release("v1.9.1"), ...annotations } });
  const wanted = gateways({ [CHANNEL]: "experimental" });
  const writtenBy = (manager, annotations) => {
    const live = gateways(annotations);
    const held = Object.fromEntries(Object.keys(annotations).map((key) => [`f:${key}`, {}]));
    const managedFields = [{ manager, fieldsV1: { "f:metadata": { "f:annotations": held } } }];
    return { ...live, metadata: { ...live.metadata, managedFields } };
  };

  test.each([
    ["k3s's chart", writtenBy("helm", { "meta.helm.sh/release-name": "gateway-api-crd" })],
    ["an apply of the standard channel", writtenBy("kubectl", { [CHANNEL]: "standard" })],
  ])("is left alone once %s has taken it over", (_, live) => {
    expect(decide([wanted, live])).toMatchObject({ apply: [], notes: [expect.stringContaining("another owner")] });
  });

  test("is applied again while it is ours", () => {
    expect(decide([wanted, writtenBy("cluster-addons", { [CHANNEL]: "experimental" })]).apply).toEqual([wanted]);
  });
});
