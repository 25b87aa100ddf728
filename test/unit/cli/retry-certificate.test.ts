import { afterEach, expect, test, vi } from "vitest";
import { retryCertificate } from "../../../cli/retry-certificate";
import * as issuing from "../../../cluster/site/issue-certificate";
import { failureOf } from "../fixtures/failures";
import { object } from "../fixtures/objects";
import { ApiServer } from "../stand-ins/api-server";
import { serveApi } from "../stand-ins/loopback";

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
