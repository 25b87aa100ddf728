import { describe, expect, test } from "vitest";
import { probeBuiltIn } from "../../../../cluster/objects/admission";
import { probeObjects } from "../../../../cluster/objects/probes";
import { bindTask } from "../../../../cluster/tasks/table";
import { mergeAt } from "../../../../kube/fields";
import { namespaceNamed, refTo } from "../../../../kube/object";
import { failureOf } from "../../fixtures/failures";
import { AVAILABLE, object, webhookConfiguration, workload } from "../../fixtures/objects";
import { emptyStore } from "../../fixtures/plans";
import { refusal } from "../../stand-ins/api-server";
import { CERT_MANAGER_KINDS } from "../../stand-ins/served-kinds";
import { standInSession } from "../../stand-ins/session";

const unreachable = (why) => () => refusal(500, `Internal error occurred: failed calling webhook "webhook": ${why}`);
const REFUSING = unreachable("dial tcp 10.0.0.1:443: connect: connection refused");
const UNTRUSTED = unreachable("tls: failed to verify certificate: x509: certificate signed by unknown authority");
const denied = (by, why) => refusal(400, `admission webhook "${by}" denied the request: ${why}`);

function sessionWith(admit) {
  const session = standInSession();
  session.api.serve(CERT_MANAGER_KINDS).put(namespaceNamed("addon"));
  session.api.admit = admit;
  return session;
}

describe("cert-manager", () => {
  const mutate = (request) => mergeAt(request, ["spec"], { username: "admin" });
  const isCsr = (request) => atob(request.spec.request).includes("BEGIN CERTIFICATE REQUEST");
  const validate = (request) =>
    isCsr(request) && request.spec.username ? request : denied("webhook.cert-manager.io", "spec is invalid");
  const both = (request) => validate(mutate(request));

  test.each([
    ["refuses connections", REFUSING, "does not answer yet"],
    ["has no CA injected", UNTRUSTED, "does not trust the webhook yet"],
    ["is not registered", (request) => request, "the mutating webhook is not in force"],
    ["only validates", validate, "a valid CertificateRequest was denied"],
    ["only mutates", mutate, "the validating webhook is not in force"],
    [
      "only mutates, while another denies the bad request",
      (request) => (isCsr(request) ? mutate(request) : denied("policy.example.test", "no")),
      "the validating webhook is not in force",
    ],
  ])("is not ready while its webhook %s", async (_, admit, words) => {
    const verdict = await probeBuiltIn(sessionWith(admit).client, "cert-manager", "addon");
    expect(verdict).toMatchObject({ state: "progressing", detail: expect.stringContaining(words) });
  });

  test("is ready once both webhooks act, and the proof stores nothing", async () => {
    const { client, api } = sessionWith(both);
    expect((await probeBuiltIn(client, "cert-manager", "addon")).state).toBe("ready");
    expect(api.all("CertificateRequest")).toEqual([]);
  });

  test("is waited for while its Deployment is available but its CA comes 20 s late", async () => {
    const session = sessionWith((request) => (session.clock.elapsed < 20_000 ? UNTRUSTED() : both(request)));
    const objects = [refTo(session.api.put(workload("Deployment", "addon/webhook", { status: AVAILABLE })))];
    const probe = { addon: "cert-manager", namespace: "addon" };
    await bindTask({ do: "await-objects", subject: "cert-manager", objects, probe }).run(session, emptyStore());
    expect(session.clock.slept()).toBeGreaterThanOrEqual(20_000);
    expect(session.lines).toEqual([expect.stringContaining("x509"), expect.stringContaining("both webhooks answered")]);
  });

  test("fails at once for a user who may not make the request", async () => {
    const { wait, client, clock } = sessionWith(() => refusal(403, "certificaterequests is forbidden"));
    const { message } = await failureOf(wait.until("it", () => probeBuiltIn(client, "cert-manager", "addon")));
    expect(message).toContain("is forbidden");
    expect(clock.sleeps).toEqual([]);
  });
});

describe("ingress-nginx", () => {
  test.each([
    ["has no endpoints", unreachable('no endpoints available for service "admission"')],
    ["has no CA patched in", UNTRUSTED],
  ])("is not ready while its webhook %s", async (_, admit) => {
    expect((await probeBuiltIn(sessionWith(admit).client, "ingress-nginx", "addon")).state).toBe("progressing");
  });

  test("is ready once an Ingress of its class is admitted, and the proof stores nothing", async () => {
    const { client, api } = sessionWith((ingress) => ingress);
    expect((await probeBuiltIn(client, "ingress-nginx", "addon")).state).toBe("ready");
    expect(api.requests.at(-1).body.spec.ingressClassName).toBe("nginx");
    expect(api.all("Ingress")).toEqual([]);
  });

  test("fails with the words of a webhook that denies the Ingress", async () => {
    const { wait, client } = sessionWith(() => denied("policy.example.test", "hosts must end in .corp"));
    const { message } = await failureOf(wait.until("it", () => probeBuiltIn(client, "ingress-nginx", "addon")));
    expect(message).toContain("hosts must end in .corp");
  });
});

describe("a user's webhook", () => {
  test.each([
    ["with a CA bundle and a ready endpoint", "ready", "Q0E=", true, "ready"],
    ["with no CA bundle", "progressing", undefined, true, "has no CA bundle yet"],
    ["with no ready endpoint", "progressing", "Q0E=", false, "Service app/hook has no ready endpoints"],
  ])("%s is %s", async (_, state, caBundle, ready, words) => {
    const { api, client } = standInSession();
    const slice = (service, ready) =>
      object("discovery.k8s.io/v1", "EndpointSlice", `app/${service}-1`, {
        metadata: { labels: { "kubernetes.io/service-name": service } },
        endpoints: [{ conditions: { ready } }],
      });
    const clientConfig = { caBundle, service: { name: "hook", namespace: "app" } };
    const hook = api.put(slice("hook", ready), slice("other", true), webhookConfiguration("app", { clientConfig }));
    expect(await probeObjects(client, [refTo(hook)])).toMatchObject({ state, detail: expect.stringContaining(words) });
  });
});
