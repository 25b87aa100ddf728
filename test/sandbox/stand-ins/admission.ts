// The webhook server of the stand-ins that run in pods.
import https from "node:https";
import { text } from "node:stream/consumers";

/** `objection` returns the reason to deny an object, or undefined to allow it. */
export function serveAdmission<T>(
  port: number,
  tls: https.ServerOptions,
  objection: (object: T, path: string) => string | undefined,
): void {
  const server = https.createServer(tls, async (request, response) => {
    // A readiness probe.
    if (request.method === "GET") return void response.end("ok");
    const review: { request: { uid: string; object: T } } = JSON.parse(await text(request));
    const { uid, object } = review.request;
    const message = objection(object, request.url ?? "");
    const verdict = message
      ? { allowed: false, status: { code: 400, reason: "BadRequest", message } }
      : { allowed: true };
    const reply = { apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response: { uid, ...verdict } };
    response.setHeader("content-type", "application/json").end(JSON.stringify(reply));
  });
  server.listen(port);
}
