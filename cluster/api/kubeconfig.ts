import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve, sep } from "node:path";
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

/** A user of a kubeconfig, with the fields that the client library drops. */
export interface UserEntry {
  readonly name: string;
  readonly user: Fields;
  /** Absent for the `kubeconfig` setting. */
  readonly file?: string;
}

export interface Context {
  /** Knows the cluster, and those credentials that need no renewal. */
  readonly config: KubeConfig;
  /** The cluster's entry. */
  readonly cluster: Fields;
  readonly login: UserEntry;
}

interface Document {
  readonly content: Fields;
  readonly file?: string;
  /** Where its relative paths start. */
  readonly folder: string;
}

function ambientFiles(): string[] {
  return (process.env.KUBECONFIG || join(homedir(), ".kube", "config")).split(delimiter).filter(Boolean);
}

function readDocuments(kubeconfig: string | undefined): Document[] {
  const read = (file: string | undefined, text: () => string): Document => {
    const folder = file ? dirname(resolve(file)) : process.cwd();
    try {
      return { content: asKubectlReads(text(), folder), file, folder };
    } catch (error) {
      // After its first line, a YAML error quotes the file, credentials included.
      const [reason] = messageOf(error).split("\n");
      throw new Failure("bad-input", `Cannot read ${file ?? "the kubeconfig setting"}: ${reason}.`);
    }
  };
  if (kubeconfig) return [read(undefined, () => kubeconfig)];
  return ambientFiles()
    .filter(existsSync)
    .map((file) => read(file, () => decodeText(readFileSync(file), file)));
}

/** What kubectl would use: that of the first file that names one. */
export async function currentContext(): Promise<string | undefined> {
  return readDocuments(undefined)
    .map(({ content }) => textAt(content, "current-context"))
    .find(Boolean);
}

export async function loadContext({ context, kubeconfig }: Connection): Promise<Context> {
  // The package's index would also load a generated client for every API.
  const { KubeConfig } = await import("@kubernetes/client-node/dist/config.js");
  const documents = readDocuments(kubeconfig);
  // The library's own merging refuses what kubectl allows: a missing file, and one name in two files.
  const configs = documents.map(({ content, folder }) => {
    const config = new KubeConfig();
    // kubectl minds a half-made entry only when it is used.
    config.loadFromString(JSON.stringify(content), { onInvalidEntry: "filter" });
    config.makePathsAbsolute(folder);
    return config;
  });
  const merged = new KubeConfig();
  merged.loadFromOptions({
    clusters: configs.flatMap(({ clusters }) => clusters),
    contexts: configs.flatMap(({ contexts }) => contexts),
    // We run plugins and renew OIDC tokens ourselves.
    users: configs
      .flatMap(({ users }) => users)
      .map(({ exec: _exec, ...user }) => (user.authProvider?.name === "oidc" ? { ...user, authProvider: null } : user)),
    currentContext: context,
  });
  const { user: name = "", cluster = "" } = merged.getContextObject(context) ?? {};
  const found = entryIn(documents, "users", name);
  const login = { name, user: fieldsAt(found?.entry, "user"), file: found?.file };
  // kubelogin lets this variable override its arguments.
  if (asksForDeviceCode(login.user.exec) && !process.env.AAD_LOGIN_METHOD) {
    throw new Failure(
      "bad-input",
      `The context ${context} logs in with a device code, and under Pulumi nobody can see or answer the prompt.`,
      "set cluster.aks in place of cluster.context, or run kubelogin convert-kubeconfig --login azurecli.",
    );
  }
  if (merged.getCurrentCluster()) {
    const token = tokenOf(login);
    if (token) merged.users = [{ ...merged.getCurrentUser(), name, token }];
    return { config: merged, cluster: fieldsAt(entryIn(documents, "clusters", cluster)?.entry, "cluster"), login };
  }

  const names = merged.contexts.map(({ name }) => name).filter((name) => name !== context);
  const guess = nearest(context, names);
  const origin = kubeconfig ? "the kubeconfig setting" : ambientFiles().join(" or ");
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

function entryIn(
  documents: readonly Document[],
  list: "users" | "clusters",
  name: string,
): { readonly entry: unknown; readonly file?: string } | undefined {
  return documents
    .flatMap(({ content, file }) => listAt(content, list).map((entry) => ({ entry, file })))
    .find(({ entry }) => textAt(entry, "name") === name);
}

/** Mends where the library differs from kubectl: an empty file, a server on plain HTTP, and a relative plugin. */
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
      const command = textAt(entry, "user", "exec", "command");
      // A bare name is looked up on PATH.
      return command?.includes(sep) ? mergeAt(entry, ["user", "exec"], { command: resolve(folder, command) }) : entry;
    });
  return { ...config, clusters, users };
}

/** The library knows no `tokenFile`, which wins over `token`. */
function tokenOf({ name, user, file }: UserEntry): string | undefined {
  const tokenFile = textAt(user, "tokenFile");
  if (!tokenFile) return undefined;
  try {
    return readFileSync(resolve(file ? dirname(file) : ".", tokenFile), "utf8").trim();
  } catch (error) {
    throw new Failure("bad-input", `Cannot read the tokenFile of the user ${name}: ${messageOf(error)}.`);
  }
}
