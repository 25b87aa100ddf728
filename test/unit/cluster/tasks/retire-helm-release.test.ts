import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { readHelmRelease } from "../../../../cluster/chart/helm-release";
import { encodeRecord, readRecord } from "../../../../cluster/chart/record";
import { releaseFinding } from "../../../../cluster/chart/release-status";
import { retireHelmRelease } from "../../../../cluster/tasks/retire-helm-release";
import { standInSession } from "../../stand-ins/session";

const REF = { namespace: "default", release: "app" };
const SETTINGS = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "settings" } };

function helmSecret(version, status = "deployed") {
  const release = {
    version,
    info: { status },
    chart: { metadata: { name: "app", version: "1.0.0" } },
    manifest: JSON.stringify(SETTINGS),
  };
  const labels = { owner: "helm", name: "app", version: String(version) };
  return {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: `sh.helm.release.v1.app.v${version}`, namespace: "default", uid: `helm-${version}`, labels },
    data: { release: btoa(gzipSync(JSON.stringify(release)).toString("base64")) },
  };
}

async function adopted() {
  const session = standInSession();
  const revision = {
    number: 1,
    event: "adoption",
    chart: { name: "app", version: "1.0.0" },
    crds: [],
    objects: [{ object: SETTINGS }],
    hooks: [],
  };
  const held = { "f:metadata": { "f:annotations": { "f:meta.helm.sh/release-name": {} } } };
  const metadata = {
    name: "settings",
    namespace: "default",
    annotations: { "meta.helm.sh/release-name": "app", kept: "yes" },
    managedFields: [{ manager: "terraform", fieldsV1: held }, { manager: "cluster-addons" }],
  };
  session.api.put(helmSecret(9, "superseded"), helmSecret(10), { ...SETTINGS, metadata });
  session.api.put(await encodeRecord(REF, { id: "1", owner: "p/s/app", stage: "new", revision, finishedHooks: [] }));
  return session;
}

test("the newest revision is read, and an uninstalled release is none", async () => {
  const { api, client } = await adopted();
  expect(await readHelmRelease(client, REF)).toMatchObject({
    uid: "helm-10",
    revision: 10,
    values: {},
    objects: [SETTINGS],
  });
  api.put(helmSecret(11, "uninstalled"));
  expect(await readHelmRelease(client, REF)).toBeUndefined();
});

test("Helm's Secrets are copied and deleted, and its manager lets go of each object", async () => {
  const session = await adopted();
  await retireHelmRelease(session, REF, "helm-10");
  expect(await readHelmRelease(session.client, REF)).toBeUndefined();
  expect(session.api.find("Secret", "cluster-addons.retired.sh.helm.release.v1.app.v9").data).toEqual(
    helmSecret(9, "superseded").data,
  );
  const { annotations, managedFields } = session.api.find("ConfigMap", "settings").metadata;
  expect([annotations, managedFields]).toEqual([{ kept: "yes" }, [{ manager: "cluster-addons" }]]);
});

test("a release that Helm has upgraded since is left alone", async () => {
  const session = await adopted();
  session.api.put(helmSecret(11));
  await expect(retireHelmRelease(session, REF, "helm-10")).rejects.toThrow("since it was adopted");
  expect(session.api.writes()).toEqual([]);
});

test("status warns of a generated certificate before it expires, and fails after", async () => {
  const record = await readRecord((await adopted()).client, REF);
  const certificates = { renewAt: "2030-02-01T00:00:00Z", notAfter: "2030-03-01T00:00:00Z" };
  const on = (day) =>
    releaseFinding(REF, { ...record, revision: { ...record.revision, certificates } }, new Date(day)).verdict;
  expect(on("2030-01-01")).toMatchObject({ state: "ready", detail: "app 1.0.0, revision 1" });
  expect(on("2030-02-02")).toMatchObject({ state: "ready", detail: expect.stringContaining("expires on 2030-03-01") });
  expect(on("2030-03-02").state).toBe("failed");
  expect(releaseFinding(REF, undefined, new Date()).verdict.detail).toContain("is missing");
});
