import { expect, test } from "vitest";
import { statusOf } from "../../../cli/status";
import { refTo } from "../../../kube/object";
import { kubeconfigFor } from "../fixtures/kubeconfig";
import { AVAILABLE, workload } from "../fixtures/objects";
import { ApiServer } from "../stand-ins/api-server";
import { serveHttp } from "../stand-ins/loopback";

test("status asks again where the server has closed a connection that was kept open", async () => {
  const api = new ApiServer();
  const seen = new WeakSet();
  let done = false;
  const url = await serveHttp(async (request, response) => {
    if (seen.has(request.socket) && !done) {
      done = true;
      return void request.socket.destroy();
    }
    seen.add(request.socket);
    const reply = await api.transport({ method: request.method, path: request.url });
    response.writeHead(reply.status).end(reply.body);
  });
  const task = {
    do: "await-objects",
    subject: "app",
    objects: [refTo(api.put(workload("Deployment", "app/web", { status: AVAILABLE })))],
  };
  const status = await statusOf({
    stack: "a",
    objects: [],
    unfinished: [],
    pending: false,
    passed: [{ name: "a", task, context: "dev", kubeconfig: kubeconfigFor(url) }],
  });
  expect([done, status.ready]).toEqual([true, true]);
});
