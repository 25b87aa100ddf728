/** Runs a kubeconfig's credential plugin as kubectl does. The client library leaves out KUBERNETES_EXEC_INFO. */

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { isKubelogin } from "../../azure/entra";
import { codeOf, messageOf } from "../../errors/failure";
import { type Fields, fieldsAt, listAt, textAt, textsAt, valueAt } from "../../kube/fields";
import { LoginError } from "./api-error";

export interface IssuedCredential {
  readonly token?: string;
  readonly cert?: string;
  readonly key?: string;
  /** In milliseconds. Without it, the credential is used until the API server refuses it. */
  readonly expiresAt?: number;
}

const PLUGIN_EXTENSION = "client.authentication.k8s.io/exec";

/** `cluster` is the kubeconfig's entry, and `ca` its CA from either field. */
export async function runPlugin(exec: Fields, cluster: Fields, ca: Buffer | undefined): Promise<IssuedCredential> {
  const command = textAt(exec, "command");
  if (!command) throw new LoginError("its credential plugin has no command", "set exec.command in the kubeconfig.");
  if (exec.interactiveMode === "Always") {
    throw new LoginError(
      `${command} needs a terminal, and has none under Pulumi`,
      "log in with kubectl first, and set exec.interactiveMode to IfAvailable.",
    );
  }
  const spec = { interactive: false, ...(exec.provideClusterInfo === true && { cluster: clusterInfo(cluster, ca) }) };
  const env = {
    ...process.env,
    ...Object.fromEntries(listAt(exec, "env").map((entry) => [textAt(entry, "name"), textAt(entry, "value")])),
    KUBERNETES_EXEC_INFO: JSON.stringify({ kind: "ExecCredential", apiVersion: exec.apiVersion, spec }),
  };
  const running = promisify(execFile)(command, textsAt(exec, "args"), { env });
  running.child.stdin?.end();
  const { stdout } = await running.catch((error: unknown) => Promise.reject(pluginError(command, exec, error)));
  return credentialIn(stdout, command);
}

function clusterInfo(cluster: Fields, ca: Buffer | undefined): Fields {
  const keys = ["server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url", "disable-compression"];
  const extension = listAt(cluster, "extensions").find((entry) => textAt(entry, "name") === PLUGIN_EXTENSION);
  return {
    ...Object.fromEntries(keys.map((key) => [key, cluster[key]])),
    "certificate-authority-data": ca?.toString("base64"),
    config: valueAt(extension, "extension"),
  };
}

function pluginError(command: string, exec: Fields, error: unknown): LoginError {
  if (codeOf(error) === "ENOENT") {
    if (isKubelogin(exec)) {
      const missing = "the cluster logs in with Entra ID, and kubelogin is not installed";
      return new LoginError(missing, "put Azure's kubelogin on PATH; az aks install-cli installs it.");
    }
    const hint = textAt(exec, "installHint")?.trim();
    return new LoginError(
      `${command} is not installed`,
      hint || "install it, or correct exec.command in the kubeconfig.",
    );
  }
  // Node's own message quotes the arguments, which may hold a client's secret.
  const words = codeOf(error) ? messageOf(error) : textAt(error, "stderr")?.trim() || "it printed no reason";
  return new LoginError(`${command} failed: ${words}`, "log in again, until kubectl works with this context.");
}

function credentialIn(output: string, command: string): IssuedCredential {
  const status = fieldsAt(jsonIn(output), "status");
  const [token, cert, key] = ["token", "clientCertificateData", "clientKeyData"].map((field) => textAt(status, field));
  if (!token && !(cert && key)) {
    throw new LoginError(
      `${command} printed no ExecCredential with a token, or with a certificate and its key`,
      "check exec.command and exec.args in the kubeconfig.",
    );
  }
  return { token, cert, key, expiresAt: Date.parse(textAt(status, "expirationTimestamp") ?? "") || undefined };
}

/** Undefined for other text. The parser's message would quote it, and it may hold a token. */
export function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
