import { describe, expect, test } from "vitest";
import { awaitAddress } from "../../../../cluster/edge/address";
import { passGate } from "../../../../cluster/site/gate";
import { refTo } from "../../../../kube/object";
import { failureOf } from "../../fixtures/failures";
import { condition, object, warningAbout } from "../../fixtures/objects";
import { ADDRESS, GATEWAY, ISSUER, workingSite } from "../../fixtures/site";

const HOST = "example.test";
const BALANCER = "lb-1.elb.example.test";
const SERVICE = object("v1", "Service", "edge/proxy", { spec: { type: "LoadBalancer" } });

const address = (session, hosts = [HOST]) => awaitAddress(session, session.site.edge, hosts, true);

function withoutAddress() {
  const session = workingSite({ timeoutSeconds: 30 });
  session.api.update(GATEWAY, { status: { addresses: null } });
  return { ...session, service: session.api.put(SERVICE) };
}

test("the DNS records to create are shown as soon as there is an address", async () => {
  const session = withoutAddress();
  const addresses = [{ value: "2001:db8::10" }, { value: ADDRESS }];
  session.clock.after(20_000, () => session.api.update(GATEWAY, { status: { addresses } }));
  expect(await address(session)).toEqual([ADDRESS, "2001:db8::10"]);
  expect(session.lines.at(-1)).toBe(`DNS records to create: ${HOST} A ${ADDRESS}, ${HOST} AAAA 2001:db8::10`);
});

describe("a load balancer with a host name", () => {
  function named() {
    const session = workingSite({ timeoutSeconds: 30 });
    session.api.put({ ...SERVICE, status: { loadBalancer: { ingress: [{ hostname: BALANCER }] } } });
    session.network.dns.set(BALANCER, [ADDRESS]);
    return { ...session, site: { ...session.site, edge: { addressOf: refTo(SERVICE) }, hostObjects: [] } };
  }

  test("gets a CNAME record, and passes the gate", async () => {
    const session = named();
    expect(await address(session)).toEqual([BALANCER]);
    await passGate(session, session.site, refTo(ISSUER));
    expect(session.lines).toContainEqual(
      expect.stringContaining(`to create: ${HOST} CNAME ${BALANCER} (a zone's apex`),
    );
  });

  test("is known by its addresses, so a closed port is not blamed on DNS", async () => {
    const session = named();
    session.network.http.clear();
    expect((await failureOf(passGate(session, session.site, refTo(ISSUER)))).message).toContain("Fix: open port 80");
  });

  test("is waited for until the name resolves, on an edge with no hosts", async () => {
    const session = named();
    session.network.dns.delete(BALANCER);
    session.clock.after(10_000, () => session.network.dns.set(BALANCER, [ADDRESS]));
    await address(session, []);
    expect(session.lines.slice(1)).toEqual([
      expect.stringContaining("does not resolve"),
      expect.stringContaining("answers"),
    ]);
  });
});

test("an edge with no hosts is not ready until some reply comes back", async () => {
  const session = workingSite({ timeoutSeconds: 5 });
  session.network.http.clear();
  expect((await failureOf(address(session, []))).message).toContain(`port 80 of ${ADDRESS}: ECONNREFUSED`);
});

describe("an address that never comes", () => {
  test("is explained by the Service's events", async () => {
    const session = withoutAddress();
    session.api.put(warningAbout(session.service, "SyncLoadBalancerFailed", "PublicIPCountLimitReached"));
    expect((await failureOf(address(session))).message).toContain(
      "Service edge/proxy: SyncLoadBalancerFailed: PublicIPCountLimitReached",
    );
  });

  test("with no events, suggests that the cluster has no load balancer", async () => {
    expect((await failureOf(address(withoutAddress()))).message).toMatch(/no warning events.*MetalLB/s);
  });

  test("is explained by a GatewayClass that no controller accepts", async () => {
    const session = withoutAddress();
    const status = { conditions: [condition("Accepted", "Unknown", "Pending", "Waiting for controller")] };
    session.site.edge.gatewayClass = refTo(
      session.api.put(object(GATEWAY.apiVersion, "GatewayClass", "eg", { status })),
    );
    expect((await failureOf(address(session))).message).toContain("GatewayClass eg: not accepted: Pending");
  });

  test("on k3s, names who holds ports 80 and 443", async () => {
    const session = withoutAddress();
    const serviceLb = (namespace, name, hostPort, status) =>
      object("v1", "Pod", `kube-system/svclb-${name}`, {
        metadata: {
          labels: {
            "svccontroller.k3s.cattle.io/svcname": name,
            "svccontroller.k3s.cattle.io/svcnamespace": namespace,
          },
        },
        spec: { containers: [{ ports: [{ hostPort }] }] },
        status,
      });
    const conditions = [condition("PodScheduled", "False", "Unschedulable", "didn't have free ports")];
    session.api.put(
      serviceLb("edge", "proxy", 80, { phase: "Pending", conditions }),
      serviceLb("kube-system", "traefik", 443, { phase: "Running" }),
      serviceLb("db", "postgres", 5432, { phase: "Running" }),
    );
    expect((await failureOf(address(session))).message).toMatch(
      /free ports; ports 80 and 443 are held by Service kube-system\/traefik\nFix: .*--disable=traefik/,
    );
  });
});

describe("on k3s", () => {
  const OTHER = "192.0.2.11";
  const labels = { "svccontroller.k3s.cattle.io/svcname": "proxy", "svccontroller.k3s.cattle.io/svcnamespace": "edge" };
  const serviceLb = (ready) =>
    object("apps/v1", "DaemonSet", "kube-system/svclb-proxy", {
      metadata: { labels },
      status: { observedGeneration: 1, desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: ready },
    });

  function withOneOfTwoNodes() {
    const session = workingSite();
    session.api.put(SERVICE, serviceLb(1));
    session.site.edge.proxy = { namespace: "edge", labelSelector: "" };
    return session;
  }

  test("an address that never comes, with no pod in trouble, is put down to a taint", async () => {
    const session = withoutAddress();
    session.api.put(serviceLb(0));
    expect((await failureOf(address(session))).message).toMatch(
      /ServiceLB has 0 pods for it\nFix: .*\/tolerations lists/,
    );
  });

  test("the addresses are those of all nodes, although one pulls its image slowly", async () => {
    const session = withOneOfTwoNodes();
    const { api, clock } = session;
    clock.after(20_000, () => api.put(serviceLb(2)));
    clock.after(22_500, () => api.update(GATEWAY, { status: { addresses: [{ value: ADDRESS }, { value: OTHER }] } }));
    expect(await address(session)).toEqual([ADDRESS, OTHER]);
    expect(clock.slept()).toBeLessThan(32_000);
  });

  test("a node that is down is waited for a minute, and then named as the reason", async () => {
    const session = withOneOfTwoNodes();
    expect(await address(session)).toEqual([ADDRESS]);
    expect(session.clock.slept()).toBeGreaterThanOrEqual(60_000);
    expect(session.lines.at(-3)).toContain("going on, although ServiceLB has not settled (1 of 2 pods available)");
  });

  test("no other cluster waits for more addresses", async () => {
    const session = withOneOfTwoNodes();
    session.api.remove(serviceLb(1));
    await address(session);
    expect(session.clock.sleeps).toEqual([]);
  });
});
