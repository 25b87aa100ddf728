// Part of the kubelet stand-in: HTTP and TCP readiness probes. Other kinds pass.

import { once } from "node:events";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { connect } from "node:net";
import type { V1Container, V1Probe } from "@kubernetes/client-node";

// Longer than a probe's usual second, which a busy machine would miss.
const TIMEOUT_MILLISECONDS = 10_000;

/** Returns why the probe failed, or undefined when it passed. */
export async function runProbe(probe: V1Probe, container: V1Container, host: string): Promise<string | undefined> {
  const portOf = (port: string | number) =>
    typeof port === "number" ? port : (container.ports?.find(({ name }) => name === port)?.containerPort ?? 0);
  const signal = AbortSignal.timeout(TIMEOUT_MILLISECONDS);
  try {
    if (probe.tcpSocket) {
      const socket = connect({ host, port: portOf(probe.tcpSocket.port), signal });
      await once(socket, "connect");
      socket.destroy();
    } else if (probe.httpGet) {
      const { scheme, path, port } = probe.httpGet;
      const options = { host, port: portOf(port), path, signal, agent: false, rejectUnauthorized: false };
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        (scheme === "HTTPS" ? https : http).get(options, resolve).on("error", reject);
      });
      const { statusCode = 0 } = response.resume();
      if (statusCode >= 400) return `HTTP probe failed with statuscode: ${statusCode}`;
    }
    return undefined;
  } catch (error) {
    return String(error);
  }
}
