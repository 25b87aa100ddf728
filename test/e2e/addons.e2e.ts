import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { SYSTEM_NODE, SYSTEM_PLACEMENT, startSandbox } from "../sandbox";
import { corpus, hasCorpus, hasReleases, releases } from "../upstream";
import { APP, CLUSTER, errorOf, expectQuiet, figure, manifestIn, startUp, succeeded } from "./scenario";

/** A real kubelet takes 60 to 90. */
const PROJECTION_SECONDS = 20;

describe.skipIf(!hasReleases || !hasCorpus)("any add-on, with a stand-in for HNC's program", () => {
  let sandbox, stack, since, addons;
  const configure = (given) => {
    addons = given;
    stack.configure({ ...CLUSTER, addons, timeoutSeconds: 240 });
  };
  const withHnc = { hnc: { excludedNamespaces: ["ci"] }, site: APP };
  const WEBHOOKS = ["mutating", "validating"].map((kind) => `${kind}webhookconfigurations`);

  const now = async () => JSON.parse(await sandbox.kubectl(["get", "--raw", "/api/v1/nodes"])).metadata.resourceVersion;
  /** Every change to these objects after `since`, from the API server's own record. Revisions are in one order. */
  async function history(path, prefix) {
    const lines = await sandbox.kubectl(["get", "--raw", `${path}?watch=1&resourceVersion=${since}&timeoutSeconds=1`]);
    return lines
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line))
      .filter(({ object }) => object.metadata.name.startsWith(prefix))
      .map(({ type, object }) => ({ type, object, revision: Number(object.metadata.resourceVersion) }));
  }
  const controllerHistory = () => history("/apis/apps/v1/namespaces/hnc-system/deployments", "hnc-controller-manager");
  const webhookHistories = () =>
    Promise.all(WEBHOOKS.map((resource) => history(`/apis/admissionregistration.k8s.io/v1/${resource}`, "hnc-")));

  async function hncStart() {
    const [{ metadata, status }] = await sandbox.list("pods", "hnc-system");
    const ready = status.conditions.find(({ type }) => type === "Ready").lastTransitionTime;
    const seconds = (Date.parse(ready) - Date.parse(metadata.creationTimestamp)) / 1000;
    return { seconds, restarts: status.containerStatuses[0].restartCount };
  }

  beforeAll(async () => {
    sandbox = await startSandbox();
    sandbox.kubelet.delayProjection(PROJECTION_SECONDS);
    stack = await sandbox.stack("dev", {});
  });
  afterAll(() => sandbox?.stop());

  test("the incident itself: HNC fills its own Secret, then waits for the kubelet, and blocks every namespace meanwhile", async () => {
    const manifest = readFileSync(join(releases, "hnc/v1.1.0/default.yaml"), "utf8");
    await sandbox.kubectl(["apply", "-f", "-"], manifest.replace(/.*--cert-restart-on-secret-refresh\n/, ""));
    const patch = JSON.stringify({ spec: { template: { spec: SYSTEM_PLACEMENT } } });
    await sandbox.kubectl(["-n", "hnc-system", "patch", "deployment", "hnc-controller-manager", "-p", patch]);
    await expect.poll(() => sandbox.get("secret", "hnc-webhook-server-cert", "hnc-system")).toHaveProperty("data");
    await sleep(5000);
    await expect(sandbox.kubectl(["create", "namespace", "early"])).rejects.toThrow("failed calling webhook");
    await sandbox.kubectl(["-n", "hnc-system", "rollout", "status", "deployment/hnc-controller-manager"]);
    await expect.poll(() => sandbox.list("pods", "hnc-system")).toHaveLength(1);
    figure(
      `HNC's start with an empty Secret and a ${PROJECTION_SECONDS} s projection, simulated`,
      `${(await hncStart()).seconds} s`,
    );
  });

  test("an existing add-on is checked and not changed, and one that is not there is refused", async () => {
    configure({ hnc: { existing: true }, "cert-manager": { existing: true } });
    expect(errorOf(await stack.preview())).toMatch(/cert-manager\.existing is true, but the cluster lacks:/);
    since = await now();
    configure({ hnc: { existing: true } });
    expect(succeeded(await stack.up()).output).toContain("its webhook answered a dry-run request");
    expect(await stack.outputs()).toEqual({ schemaVersion: 1, addons: { hnc: { namespace: "hnc-system" } } });
    expect(stack.stateText()).not.toContain("kubernetes:apps/v1:Deployment");
    expect((await sandbox.get("deployment", "hnc-controller-manager", "hnc-system")).metadata.generation).toBe(2);

    await sandbox.kubectl(["delete", WEBHOOKS.join(), "--all"]);
    await sandbox.kubectl(["delete", "--ignore-not-found", "-f", join(releases, "hnc/v1.1.0/default.yaml")]);
  });

  test("HNC on a cold cluster: its Secret is filled before its Deployment exists, and it starts with no restart", async () => {
    since = await now();
    configure(withHnc);
    expect(succeeded(await stack.up()).output).toContain("HNC was archived upstream");
    const secret = await history("/api/v1/namespaces/hnc-system/secrets", "hnc-webhook-server-cert");
    const [created] = await controllerHistory();
    expect(created.type).toBe("ADDED");
    expect(secret.find(({ object }) => object.data?.["tls.crt"]).revision).toBeLessThan(created.revision);
    const { args } = created.object.spec.template.spec.containers[0];
    expect(args.filter((arg) => /cert-management|cert-restart|leader-election/.test(arg))).toEqual([]);
    const { seconds, restarts } = await hncStart();
    figure("HNC's start with a filled Secret, simulated", `${seconds} s`);
    expect(restarts).toBe(0);
  });

  test("its webhooks came only once it served, and had the CA from their first moment", async () => {
    const serving = (await controllerHistory()).find(({ object }) => object.status.availableReplicas === 1);
    const { data } = await sandbox.get("secret", "hnc-webhook-server-cert", "hnc-system");
    for (const [first] of await webhookHistories()) {
      expect(first.revision).toBeGreaterThan(serving.revision);
      expect([...new Set(first.object.webhooks.map(({ clientConfig }) => clientConfig.caBundle))]).toEqual([
        data["ca.crt"],
      ]);
    }
  });

  test("a second up changes nothing", () => expectQuiet(stack));

  test("while HNC is down, its webhooks block new namespaces, but nothing in the other add-ons' or the excluded ones", async () => {
    const release = sandbox.kubelet.hold("hnc-manager");
    await sandbox.kubectl(["-n", "hnc-system", "delete", "pods", "--all"]);
    await expect(sandbox.kubectl(["create", "namespace", "team"])).rejects.toThrow("failed calling webhook");
    await sandbox.kubectl(["create", "namespace", "ci"]);
    for (const namespace of ["web", "cert-manager", "ci"]) {
      await sandbox.kubectl(["label", "namespace", namespace, "touched=true"]);
      await sandbox.kubectl(["-n", namespace, "create", "configmap", "written"]);
    }
    release();
    await sandbox.kubectl(["-n", "hnc-system", "rollout", "status", "deployment/hnc-controller-manager"]);
  });

  test("existing is refused while this stack still owns the add-on", async () => {
    configure({ ...withHnc, "cert-manager": { existing: true } });
    expect(errorOf(await stack.preview())).toContain("this stack installed cert-manager, and this run would delete it");
  });

  test("local-path-provisioner and Argo CD are installed, placed, patched and checked, while HNC is down and grows to two replicas", async () => {
    // One of Argo CD's init containers writes this, and the sandbox does not have its program.
    await sandbox.kubectl(["create", "namespace", "argocd"]);
    await sandbox.kubectl(["-n", "argocd", "create", "secret", "generic", "argocd-redis", "--from-literal=auth=x"]);
    const main = { name: "local-path-provisioner", env: [{ name: "PATCHED", value: "yes" }] };
    configure({
      ...withHnc,
      hnc: { replicas: 2 },
      storage: {
        manifest: join(corpus, "local-path-provisioner.yaml"),
        patches: [
          {
            target: { kind: "Deployment", name: main.name },
            patch: { spec: { template: { spec: { containers: [main] } } } },
          },
          { target: { kind: "StorageClass" }, patch: "volumeBindingMode: null" },
        ],
      },
      // Its Redis insists on three nodes.
      "argo-cd": {
        manifest: join(corpus, "argo-cd-ha-namespace.yaml"),
        namespace: "argocd",
        dependsOn: ["storage"],
        placement: { tolerations: ["CriticalAddonsOnly=true:NoSchedule", "workload=blast:NoSchedule"] },
      },
    });
    // A preview's dry runs are not repeated, so it fails while a webhook is down. Here HNC goes down after the preview.
    succeeded(await stack.preview());
    // The new add-ons' namespaces are spared only once HNC is back, so until then their writes meet its webhooks.
    const release = sandbox.kubelet.hold("hnc-manager");
    await sandbox.kubectl(["-n", "hnc-system", "delete", "pods", "--all"]);
    since = await now();
    const up = startUp(stack, { args: ["--skip-preview"] });
    await up.says(/Service hnc-system\/hnc-webhook-service has no ready endpoints/).finally(release);
    succeeded(await up.done);
    const [provisioner] = await sandbox.list("pods", "local-path-storage");
    expect(provisioner.spec.nodeName).toBe(SYSTEM_NODE);
    expect(provisioner.spec.containers[0].env.map(({ name }) => name).slice(0, 3)).toEqual([
      "PATCHED",
      "POD_NAMESPACE",
      "CONFIG_MOUNT_PATH",
    ]);
    expect((await sandbox.get("storageclass", "local-path")).volumeBindingMode).toBe("Immediate");
    const argo = await sandbox.list("deployments,statefulsets", "argocd");
    expect(argo).toHaveLength(8);
    for (const { spec, status } of argo) expect(status.availableReplicas).toBe(spec.replicas);
    const redis = (await sandbox.list("pods", "argocd")).filter(({ metadata }) =>
      metadata.name.includes("redis-ha-server"),
    );
    expect(new Set(redis.map(({ spec }) => spec.nodeName)).size).toBe(3);

    const hnc = await sandbox.list("deployments", "hnc-system");
    const modes = hnc.map(({ spec }) =>
      spec.template.spec.containers[0].args.filter((arg) => /election|only/.test(arg)),
    );
    expect(modes).toEqual([["--enable-leader-election"], ["--webhooks-only"]]);
    expect(hnc.map(({ status }) => status.availableReplicas)).toEqual([2, 2]);
    const [turned] = await history("/api/v1/namespaces/hnc-system/services", "hnc-webhook-service");
    const serving = (await controllerHistory()).find(
      ({ object }) => object.metadata.name.endsWith("-ha") && object.status.availableReplicas === 2,
    );
    expect(turned.revision).toBeGreaterThan(serving.revision);
    expect(await sandbox.list("poddisruptionbudgets", "hnc-system")).toHaveLength(2);
    await sandbox.kubectl(["create", "namespace", "team"]);
  });

  test("a custom resource that its controller rejects fails the run in that controller's words", async () => {
    const spec = { ca: { secretName: "absent" } };
    const issuer = { apiVersion: "cert-manager.io/v1", kind: "Issuer", metadata: { name: "broken" }, spec };
    configure({
      ...addons,
      pki: { manifest: manifestIn(stack, "pki", [issuer]), namespace: "web", timeoutSeconds: 5 },
    });
    expect(errorOf(await stack.up())).toMatch(/Issuer web\/broken: not Ready: ErrGetKeyPair: .*"absent" not found/);
  });

  test("removed from the settings, HNC goes, its webhooks first, and leaves no finalizer on a team's objects", async () => {
    const metadata = { name: "child", namespace: "team", finalizers: ["hnc.x-k8s.io", "example.test/theirs"] };
    await sandbox.apply({ apiVersion: "hnc.x-k8s.io/v1alpha2", kind: "SubnamespaceAnchor", metadata });
    since = await now();
    configure({ "cert-manager": true });
    succeeded(await stack.up());
    expect((await sandbox.get("subnamespaceanchor", "child", "team")).metadata.finalizers).toEqual([
      "example.test/theirs",
    ]);
    expect(await sandbox.list("deployments,certificates", "hnc-system")).toEqual([]);
    const [firstToGo] = (await controllerHistory()).filter(
      ({ object, type }) => type === "DELETED" || object.metadata.deletionTimestamp,
    );
    for (const changes of await webhookHistories()) {
      expect(changes.at(-1).type).toBe("DELETED");
      expect(changes.at(-1).revision).toBeLessThan(firstToGo.revision);
    }
    await sandbox.kubectl(["create", "namespace", "afterwards"]);
  });
});
