/** Kubeconfigs that log in to Entra ID through Azure's kubelogin. Pure. */

import { load } from "js-yaml";
import type { AksSettings } from "../config/azure/sections";
import { AKS_CONTEXT } from "../config/cluster";
import { Failure } from "../errors/failure";
import { type Fields, fieldsAt, textAt, textsAt, valueAt } from "../kube/fields";

type Login = AksSettings["login"];

/**
 * Rewrites the kubeconfig that AKS hands out. With Entra ID, that kubeconfig asks for a device code, which nobody can
 * type in an unattended run. The result has no path or other detail of this machine, so it can go into the state.
 */
export function unattendedKubeconfig(text: string, login: Login): string {
  const config = read(text);
  const cluster = fieldsAt(config, "clusters", 0, "cluster");
  const user = fieldsAt(config, "users", 0, "user");
  if (!textAt(cluster, "server")) throw new Failure("cannot-check", "The kubeconfig from Azure names no server.");
  return JSON.stringify({
    apiVersion: "v1",
    kind: "Config",
    "current-context": AKS_CONTEXT,
    contexts: [{ name: AKS_CONTEXT, context: { cluster: AKS_CONTEXT, user: AKS_CONTEXT } }],
    clusters: [{ name: AKS_CONTEXT, cluster }],
    users: [
      { name: AKS_CONTEXT, user: isKubelogin(user.exec) ? { exec: withLogin(fieldsAt(user, "exec"), login) } : user },
    ],
  });
}

function read(text: string): unknown {
  try {
    return load(text);
  } catch {
    // The parser's message quotes the credentials.
    throw new Failure("cannot-check", "The kubeconfig from Azure is not YAML.");
  }
}

/** Whether this is Azure's kubelogin. An unrelated OIDC plugin has the same name, but takes no `--server-id`. */
export function isKubelogin(exec: unknown): boolean {
  return /(^|[/\\])kubelogin(\.exe)?$/.test(textAt(exec, "command") ?? "") && flagOf(exec, "--server-id") !== undefined;
}

export function asksForDeviceCode(exec: unknown): boolean {
  return isKubelogin(exec) && (flagOf(exec, "--login") ?? flagOf(exec, "-l") ?? "devicecode") === "devicecode";
}

function flagOf(exec: unknown, flag: string): string | undefined {
  const args = textsAt(exec, "args").flatMap((arg) => arg.split("="));
  return args.includes(flag) ? args[args.indexOf(flag) + 1] : undefined;
}

/** Drops `--client-id`: AKS sets it to its device-code application, which no other login mode can use. */
function withLogin(exec: Fields, login: Login): Fields {
  const asksEntraItself = ["spn", "workloadidentity", "azurepipelines"].includes(login);
  const kept = asksEntraItself ? ["--server-id", "--environment", "--tenant-id"] : ["--server-id"];
  const flags = kept.flatMap((flag) => {
    const value = flagOf(exec, flag);
    return value === undefined ? [] : [flag, value];
  });
  // The same ARM_* variables as Pulumi's provider reads.
  const variables = login === "spn" ? ["--use-azurerm-env-vars"] : [];
  return {
    apiVersion: valueAt(exec, "apiVersion"),
    command: "kubelogin",
    args: ["get-token", "--login", login, ...flags, ...variables],
    interactiveMode: "Never",
  };
}
