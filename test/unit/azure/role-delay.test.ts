// A role that works only after 6 minutes. By themselves, Azure's controller and cert-manager would next try after 10.
import { describe, expect, test } from "vitest";
import { awaitAddress } from "../../../cluster/edge/address";
import { wakingController } from "../../../cluster/edge/wake-controller";
import { issueCertificate } from "../../../cluster/site/issue-certificate";
import { refTo } from "../../../kube/object";
import { failureOf } from "../fixtures/failures";
import { condition, object, warningAbout } from "../fixtures/objects";
import { ADDRESS, GATEWAY, ISSUER, workingSite } from "../fixtures/site";

const WORKS_AFTER_MS = 360_000;

/** Stands in for a controller that tries again at each edit. */
function succeedOnLateEdit({ api, clock }, succeed) {
  api.intercept = ({ method }) => void (method === "PATCH" && clock.elapsed >= WORKS_AFTER_MS && succeed());
}

describe("a load balancer", () => {
  function pendingWith(warning) {
    const session = workingSite();
    const { api, site } = session;
    api.update(GATEWAY, { status: { addresses: null } });
    const metadata = { labels: { app: "proxy" } };
    const service = api.put(object("v1", "Service", "edge/proxy", { metadata, spec: { type: "LoadBalancer" } }));
    api.put(warningAbout(service, "SyncLoadBalancerFailed", warning));
    succeedOnLateEdit(session, () => api.update(GATEWAY, { status: { addresses: [{ value: ADDRESS }] } }));
    const edge = { ...site.edge, proxy: { namespace: "edge", labelSelector: "app=proxy" } };
    return { ...session, service, run: () => awaitAddress(wakingController(session, edge), edge, site.hosts, true) };
  }

  test("gets its address in the same run, and its Service is left as it was", async () => {
    const { run, client, service } = pendingWith("LinkedAuthorizationFailed: on virtualNetworks");
    expect(await run()).toEqual([ADDRESS]);
    expect((await client.get(refTo(service))).metadata.annotations ?? {}).toEqual({});
  });

  test("that fails for another reason is not touched", async () => {
    const { run, api } = pendingWith("PublicIPCountLimitReached");
    expect((await failureOf(run())).message).toContain("PublicIPCountLimitReached");
    expect(api.writes()).toEqual([]);
  });
});

test("a DNS-01 challenge in Azure DNS is presented in the same run", async () => {
  const session = workingSite();
  const { api, site } = session;
  const ownedBy = ({ metadata: { uid } }, more = {}) => ({ metadata: { ownerReferences: [{ uid }], ...more } });
  const conditions = [condition("Ready", "False"), condition("Issuing", "True")];
  const certificate = api.put(object("cert-manager.io/v1", "Certificate", "edge/site", { status: { conditions } }));
  const revision = { annotations: { "cert-manager.io/certificate-revision": "1" } };
  const request = api.put(
    object("cert-manager.io/v1", "CertificateRequest", "edge/site-1", ownedBy(certificate, revision)),
  );
  const order = api.put(object("acme.cert-manager.io/v1", "Order", "edge/site-1-2", ownedBy(request)));
  api.put(
    object("acme.cert-manager.io/v1", "Challenge", "edge/site-1-2-3", {
      ...ownedBy(order),
      spec: { dnsName: "a.test", type: "DNS-01", solver: { dns01: { azureDNS: { hostedZoneName: "a.test" } } } },
      status: { state: "pending", processing: true, reason: "403 AuthorizationFailed" },
    }),
  );
  succeedOnLateEdit(session, () => api.update(certificate, { status: { conditions: [condition("Ready", "True")] } }));
  await issueCertificate(session, { certificate: refTo(certificate), issuer: refTo(ISSUER), site });
  expect(session.lines.at(-1)).toContain("issued");
});
