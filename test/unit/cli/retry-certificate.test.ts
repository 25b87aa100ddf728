import { afterEach, expect, test, vi } from "vitest";
import { retryCertificate } from "../../../cli/retry-certificate";
import * as issuing from "../../../cluster/site/issue-certificate";
import { failureOf } from "../fixtures/failures";
import { object } from "../fixtures/objects";
import { ApiServer } from "../stand-ins/api-server";
import { serveApi } from "../stand-ins/loopback";
import { CERT_MANAGER_KINDS } from "../stand-ins/served-kinds";

afterEach(() => vi.restoreAllMocks());

test("a certificate is retried only in the stack's own cluster", async () => {
  const issue = vi.spyOn(issuing, "issueCertificate").mockResolvedValue();
  const api = new ApiServer();
  const { uid } = api.put(object("v1", "Namespace", "kube-system")).metadata;
  const connection = { context: "dev", kubeconfig: await serveApi(api), timeoutSeconds: 50 };
  const retryFor = (clusterId) => {
    const tasks = [
      { do: "guard-deletion", clusterId },
      { do: "pass-gate", site: {} },
    ];
    return retryCertificate({ passed: tasks.map((task) => ({ ...connection, task })), objects: [] }, () => {});
  };
  expect((await failureOf(retryFor("elsewhere"))).message).toContain("leads to another cluster");
  expect(issue).not.toHaveBeenCalled();
  await retryFor(uid);
  expect(issue).toHaveBeenCalledOnce();
});

test("many sites share one connection and their lists", async () => {
  const api = new ApiServer().serve(CERT_MANAGER_KINDS);
  const parts = ["a", "b", "c"];
  const certificates = parts.map((name) => object("cert-manager.io/v1", "Certificate", `web/${name}`));
  for (const certificate of certificates) api.put(certificate);
  const lists = [];
  vi.spyOn(issuing, "issueCertificate").mockImplementation(async ({ client, wait }) => {
    lists.push(await client.list({ apiVersion: "cert-manager.io/v1", kind: "Certificate", namespace: "web" }));
    wait.report("issued");
  });
  const sites = parts.map((part, at) => ({ proof: { site: { part } }, order: { certificate: certificates[at] } }));
  const check = { context: "dev", kubeconfig: await serveApi(api), timeoutSeconds: 50 };
  const lines = [];
  const passed = [{ ...check, task: { do: "serve-sites", sites } }];
  await retryCertificate({ passed, objects: [] }, (line) => lines.push(line));
  expect(lines.sort()).toEqual(["a: issued", "b: issued", "c: issued"]);
  expect(new Set(lists).size).toBe(1);
});
