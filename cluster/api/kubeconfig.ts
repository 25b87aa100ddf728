import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import type { KubeConfig } from "@kubernetes/client-node" with { "resolution-mode": "import" };
import { loadAll } from "js-yaml";
import { asksForDeviceCode } from "../../azure/entra";
import { Failure, messageOf } from "../../errors/failure";
import { nearest } from "../../errors/wording";
import { type Fields, fieldsAt, isFields, listAt, mergeAt, textAt } from "../../kube/fields";
import { decodeText } from "../../kube/text";

/** Which cluster, and as whom. */
export interface Connection {
  readonly context: string;
  /** A kubeconfig's contents. Without it, the files that kubectl would read. */
  readonly kubeconfig?: string;
}

export async function loadKubeconfig({ context, kubeconfig }: Connection): Promise<KubeConfig> {
  // The package's index would also load a generated client for every API.
  const { KubeConfig } = await import("@kubernetes/client-node/dist/config.js");
  const read = (origin: string, text: () => string, folder: string): KubeConfig => {
    const config = new KubeConfig();
    try {
      // kubectl minds a half-made entry only when it is used.
      config.loadFromString(JSON.stringify(asKubectlReads(text(), folder)), { onInvalidEntry: "filter" });
    } catch (error) {
      // After its first line, a YAML error quotes the file, credentials included.
      throw new Failure("bad-input", `Cannot read ${origin}: ${messageOf(error).split("\n")[0]}.`);
    }
    config.makePathsAbsolute(folder);
    return config;
  };
  // The library's own merging refuses what kubectl allows: a missing file, and one name in two files.
  const files = (process.env.KUBECONFIG || join(homedir(), ".kube", "config")).split(delimiter).filter(Boolean);
  const configs = kubeconfig
    ? [read("the kubeconfig setting", () => kubeconfig, process.cwd())]
    : files
        .filter(existsSync)
        .map((file) => read(file, () => decodeText(readFileSync(file), file), dirname(resolve(file))));
  const merged = new KubeConfig();
  merged.loadFromOptions({
    clusters: configs.flatMap(({ clusters }) => clusters),
    contexts: configs.flatMap(({ contexts }) => contexts),
    users: configs.flatMap(({ users }) => users),
    currentContext: context,
  });
  // kubelogin lets this variable override its arguments.
  if (asksForDeviceCode(merged.getCurrentUser()?.exec) && !process.env.AAD_LOGIN_METHOD) {
    throw new Failure(
      "bad-input",
      `The context ${context} logs in with a device code, and under Pulumi nobody can see or answer the prompt.`,
      "set cluster.aks in place of cluster.context, or run kubelogin convert-kubeconfig --login azurecli.",
    );
  }
  if (merged.getCurrentCluster()) return merged;

  const names = merged.contexts.map(({ name }) => name).filter((name) => name !== context);
  const guess = nearest(context, names);
  const origin = kubeconfig ? "the kubeconfig setting" : files.join(" or ");
  throw new Failure(
    "bad-input",
    `cluster.context is ${JSON.stringify(context)}, but there is no such context with a cluster in ${origin}.`,
    guess
      ? `did you mean ${guess}?`
      : names.length > 0
        ? `use one of ${names.join(", ")}.`
        : "point KUBECONFIG at the cluster's kubeconfig.",
  );
}

/** Mends where the library differs from kubectl: an empty file, a server on plain HTTP, and `tokenFile`. */
function asKubectlReads(text: string, folder: string): Fields {
  const config = fieldsAt(loadAll(text)[0]);
  const clusters = listAt(config, "clusters")
    .filter(isFields)
    .map((entry) => {
      const plain = textAt(entry, "cluster", "server")?.startsWith("http:");
      return plain ? mergeAt(entry, ["cluster"], { "insecure-skip-tls-verify": true }) : entry;
    });
  const users = listAt(config, "users")
    .filter(isFields)
    .map((entry) => {
      const file = textAt(entry, "user", "tokenFile");
      // Another context's file may well be absent. For this one, the server then says that the login is not valid.
      if (!file || !existsSync(resolve(folder, file))) return entry;
      return mergeAt(entry, ["user"], { token: readFileSync(resolve(folder, file), "utf8").trim() });
    });
  return { ...config, clusters, users };
}
