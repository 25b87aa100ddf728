import { describe, expect, test } from "vitest";
import { assignmentSchema, bindTask } from "../../../../cluster/tasks/table";
import { failureOf } from "../../fixtures/failures";
import { object, warningAbout } from "../../fixtures/objects";
import { emptyStore } from "../../fixtures/plans";
import { standInSession } from "../../stand-ins/session";

const MINUTE = 60_000;
const PROVER = {
  id: "abc",
  namespace: "web",
  serviceAccount: "site",
  identity: { clientId: "client", tenantId: "tenant" },
  image: "example.test/shell:1",
  placement: { nodeSelector: { pool: "system" } },
};
const BLOBS = {
  label: "a role on st",
  service: "blob",
  access: "write",
  endpoint: "https://st.blob.test/",
  item: "up",
};
const VAULT = { label: "a role on kv", service: "vault", access: "read", endpoint: "https://kv.vault.test/" };
const REGISTRY = { label: "AcrPull on acr", service: "registry", access: "read", endpoint: "acr.test" };

const logging = (log) => ({ log, status: { phase: "Succeeded" } });
const waiting = (reason, message) => ({
  status: { phase: "Pending", containerStatuses: [{ name: "proof", state: { waiting: { reason, message } } }] },
});

/** `kubelet` tells what becomes of each new pod, a second after it is made. */
function world(kubelet, session = standInSession({ timeoutSeconds: 1200 })) {
  const { api, clock } = session;
  const pods = [];
  clock.every(1000, () => {
    for (const pod of api.all("Pod").filter(({ status }) => !status)) {
      pods.push(pod);
      const { log, status } = kubelet(clock.elapsed, pod);
      if (log !== undefined) api.logs.set(`${pod.metadata.name}/proof`, log);
      api.update(pod, { status });
    }
  });
  const run = (...grants) => {
    const task = { do: "prove-grants", to: "site", prover: PROVER, grants };
    return bindTask(assignmentSchema.parse({ context: "dev", timeoutSeconds: 1, task }).task).run(
      session,
      emptyStore(),
    );
  };
  const variable = (name) => pods.map((pod) => pod.spec.containers[0].env.find((one) => one.name === name).value);
  return { ...session, pods, run, variable, left: () => [...api.all("Pod"), ...api.all("ServiceAccount")] };
}

describe("a role that works only after some minutes", () => {
  const NOT_FOUND = "[rpc error: code = NotFound desc = acr.test/x: not found, failed to authorize: 401 Unauthorized]";
  test.each([
    ["blobs", BLOBS, logging("request 403 AuthorizationPermissionMismatch\n"), logging("request 404 BlobNotFound\n")],
    ["a vault", VAULT, logging("request 403 Forbidden ForbiddenByRbac\n"), logging("request 404 SecretNotFound\n")],
    ["a registry", REGISTRY, waiting("ErrImagePull", "401 Unauthorized"), waiting("ErrImagePull", NOT_FOUND)],
  ])("is proved in that run, for %s, and nothing is left", async (_, grant, before, after) => {
    const { run, clock, lines, left, pods } = world((elapsed) => (elapsed < 9 * MINUTE ? before : after));
    expect(await run(grant)).toBe(true);
    expect(clock.elapsed).toBeGreaterThan(9 * MINUTE);
    expect(clock.elapsed).toBeLessThan(9.5 * MINUTE);
    expect(pods.length).toBeLessThan(60);
    expect(lines.filter((line) => line.includes("the role does not work yet"))).toHaveLength(1);
    expect(left()).toEqual([]);
  });
});

test.each([
  ["a federated credential that Entra ID does not know yet", "token 400 AADSTS70021"],
  ["throttling", "request 429"],
  ["a name that does not resolve yet", "curl: (6) Could not resolve host\nrequest 000"],
])("%s is waited out", async (_, log) => {
  const { run } = world((elapsed) => logging(elapsed < MINUTE ? log : "request 404 SecretNotFound"));
  expect(await run(VAULT)).toBe(true);
});

test.each([
  ["a storage account's firewall", BLOBS, logging("request 403 AuthorizationFailure"), /firewall.*\nFix: allow the/],
  ["a vault's firewall", VAULT, logging("request 403 Forbidden ForbiddenByFirewall"), /firewall.*\nFix: allow the/],
  ["a registry's firewall", REGISTRY, waiting("ErrImagePull", "403 Forbidden"), /firewall.*\nFix: allow the/],
  ["a missing webhook", VAULT, logging("webhook"), /no token.*\nFix: .*--enable-workload-identity/],
  ["another 404", BLOBS, logging("request 404 ContainerNotFound"), /st.blob.test answered 404 ContainerNotFound/],
  ["a 200 with no token", { ...BLOBS, access: "read" }, logging("token 200"), /Entra ID answered 200/],
])("%s stops the proof at the first attempt", async (_, grant, outcome, message) => {
  const { run, pods, left } = world(() => outcome);
  expect((await failureOf(run(grant))).message).toMatch(message);
  expect(pods).toHaveLength(1);
  expect(left()).toEqual([]);
});

test.each([
  ["a role that never works", logging("request 403 ForbiddenByRbac"), /does not work yet.*\nFix: run pulumi up again/],
  ["no way out", logging("curl: (28) timed out\ntoken 000"), /cannot reach Entra ID: curl: \(28\).*\nFix: .*egress/],
  ["an image that cannot be pulled", waiting("ImagePullBackOff", "no such host"), /no such host\nFix: check the image/],
  ["a pod that is evicted", { status: { phase: "Failed", reason: "Evicted" } }, /Evicted/],
])("%s fails with its cause, in time to remove the pod", async (_, outcome, message) => {
  const { run, wait, left } = world(() => outcome);
  expect((await failureOf(run(VAULT))).message).toMatch(message);
  expect(wait.msLeft()).toBeGreaterThan(5000);
  expect(wait.msLeft()).toBeLessThan(MINUTE);
  expect(left()).toEqual([]);
});

test("a registry's answer is read from the event, where the kubelet has backed off already", async () => {
  const { run, api } = world((_, pod) => {
    const message = `Failed to pull image "${pod.spec.containers[0].image}": rpc error: code = NotFound`;
    api.put(warningAbout(pod, "Failed", message));
    return waiting("ImagePullBackOff", "Back-off pulling image");
  });
  expect(await run(REGISTRY)).toBe(true);
});

test("each request stays inside its grant's scope, and names nothing that exists", async () => {
  const passing = (_, pod) => {
    const url = pod.spec.containers[0].env.at(-1).value;
    return logging(url.includes("comp=list") ? "request 200" : "request 404 BlobNotFound SecretNotFound");
  };
  const { run, variable } = world(passing);
  await run(BLOBS, { ...BLOBS, access: "read" }, { ...BLOBS, item: undefined }, { ...VAULT, item: "db" });
  const methods = variable("PROOF_METHOD");
  expect(variable("PROOF_URL").map((url, at) => `${methods[at]} ${url.replace(/[0-9a-f]{32}/g, "N")}`)).toEqual([
    "PUT https://st.blob.test/up/cluster-addons-proof-N?comp=metadata",
    "GET https://st.blob.test/up?restype=container&comp=list&maxresults=1",
    "GET https://st.blob.test/?comp=list&maxresults=1",
    "PUT https://st.blob.test/proof-N/cluster-addons-proof-N?comp=metadata",
    "GET https://kv.vault.test/secrets/db/N?api-version=7.4",
  ]);
  expect(variable("PROOF_SCOPE").at(-1)).toBe("https://vault.test/.default");
});

describe("the ServiceAccount", () => {
  const PASSING = logging("request 404 SecretNotFound");
  const account = (more) => object("v1", "ServiceAccount", "web/site", more);

  test("that the app has made is used and left as it is", async () => {
    const { run, api, pods, left } = world(() => PASSING);
    api.put(object("v1", "Namespace", "web"));
    const theirs = api.put(account());
    await run(VAULT);
    expect(pods[0].spec).toMatchObject({ serviceAccountName: "site", nodeSelector: { pool: "system" } });
    expect(left()).toEqual([theirs]);
  });

  test.each([
    ["kubectl", "Update"],
    ["cluster-addons", "Apply"],
  ])("that the proof made stays once %s has written it", async (manager, operation) => {
    const { run, api, left } = world(() => {
      api.update(account(), { metadata: { managedFields: [{ manager, operation }] } });
      return PASSING;
    });
    await run(VAULT);
    expect(left()).toMatchObject([{ kind: "ServiceAccount" }]);
  });

  test("and the pod that an interrupted run left are removed, and another proof's pod is not", async () => {
    const { run, api, left } = world(() => PASSING);
    const marked = (id) => ({ metadata: { labels: { "cluster-addons/proof": id } }, status: { phase: "Succeeded" } });
    api.put(object("v1", "Namespace", "web"), account(marked("abc")), object("v1", "Pod", "web/old", marked("abc")));
    const other = api.put(object("v1", "Pod", "web/other", marked("xyz")));
    await run(VAULT);
    expect(left()).toEqual([other]);
  });
});
