import { type Fields, isFields, listAt, textAt, valueAt } from "../../kube/fields";
import { FIELD_MANAGER } from "../../kube/marks";
import { groupOf, isKubeObject, type KubeObject, type ObjectRef, refTo } from "../../kube/object";
import { ApiError, refusedRequest } from "./api-error";
import type { ApiReply, ApiRequest, Transport } from "./transport";

type Kind = Pick<ObjectRef, "apiVersion" | "kind">;

export interface Query extends Kind {
  /** All namespaces when absent. */
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
}

interface Served {
  readonly root: string;
  readonly plural: string;
  readonly namespaced: boolean;
}

const PAGE_SIZE = 500;

/** A client that cannot write. A dry run stores nothing. */
export type ClusterReader = Pick<
  Client,
  | "get"
  | "list"
  | "pages"
  | "isNamespaced"
  | "pluralOf"
  | "versionsServing"
  | "apiVersions"
  | "kindsIn"
  | "definitionOf"
  | "logTail"
  | "serverVersion"
  | "requireReady"
  | "serverTime"
  | "dryRunCreate"
  | "dryRunApply"
>;

/** Any kind of object, by discovery. For reads, a kind that is not served yet simply has no objects. */
export class Client {
  /** By the path of a group's version, and then by kind. */
  private readonly served = new Map<string, ReadonlyMap<string, Served>>();
  /** The discovery requests that are under way. */
  private readonly readings = new Map<string, Promise<void>>();

  constructor(private readonly transport: Transport) {}

  async get(ref: ObjectRef): Promise<KubeObject | undefined> {
    const collection = await this.collection(ref);
    const found = collection && (await this.read(`${collection}/${encodeURIComponent(ref.name)}`));
    return isKubeObject(found) ? found : undefined;
  }

  async list(query: Query): Promise<KubeObject[]> {
    const objects: KubeObject[] = [];
    for await (const page of this.pages(query)) for (const object of page) objects.push(object);
    return objects;
  }

  /** A list, one page at a time, for those too long to hold. */
  async *pages(query: Query): AsyncGenerator<KubeObject[]> {
    const { apiVersion, kind, labelSelector = "", fieldSelector = "" } = query;
    const collection = await this.collection(query);
    if (!collection) return;
    const parameters = new URLSearchParams({ labelSelector, fieldSelector, limit: String(PAGE_SIZE) });
    for (;;) {
      const reply = await this.send({ method: "GET", path: `${collection}?${parameters}` }, [404, 410]);
      if (reply.status === 404 && !parameters.has("continue")) return;
      if (reply.status >= 400) throw brokenList(kind, reply.status);
      const page = parse(reply);
      // The items of a built-in list do not say what they are.
      yield listAt(page, "items")
        .filter(isFields)
        .map((item) => ({ apiVersion, kind, ...item }))
        .filter(isKubeObject);
      const next = textAt(page, "metadata", "continue");
      if (!next) return;
      parameters.set("continue", next);
    }
  }

  /** Undefined for a kind that is not served. */
  async isNamespaced(kind: Kind): Promise<boolean | undefined> {
    return (await this.discover(kind))?.namespaced;
  }

  /** As RBAC names the kind. Undefined for a kind that is not served. */
  async pluralOf(kind: Kind): Promise<string | undefined> {
    return (await this.discover(kind))?.plural;
  }

  /** The API versions of the kind's group that serve it, the preferred one first. */
  async versionsServing({ apiVersion, kind }: Kind): Promise<string[]> {
    const group = groupOf(apiVersion);
    const listed = group ? listAt(await this.read(`/apis/${group}`), "versions") : [{ groupVersion: "v1" }];
    const versions = listed.flatMap((version) => textAt(version, "groupVersion") ?? []);
    const served = await Promise.all(versions.map((version) => this.discover({ apiVersion: version, kind })));
    return versions.filter((_, index) => served[index]);
  }

  /** Every version of every group. */
  async apiVersions(): Promise<string[]> {
    const versions = listAt(await this.read("/apis"), "groups").flatMap((group) => listAt(group, "versions"));
    return ["v1", ...versions.flatMap((version) => textAt(version, "groupVersion") ?? [])];
  }

  /** Without the kinds of subresources. */
  async kindsIn(apiVersion: string): Promise<string[]> {
    return listAt(await this.read(rootOf(apiVersion)), "resources")
      .filter((resource) => !textAt(resource, "name")?.includes("/"))
      .flatMap((resource) => textAt(resource, "kind") ?? []);
  }

  /** The CRD behind a kind, if it has one. */
  async definitionOf(kind: Kind): Promise<KubeObject | undefined> {
    const served = await this.discover(kind);
    if (!served) return undefined;
    const name = `${served.plural}.${groupOf(kind.apiVersion)}`;
    return this.get({ apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", name });
  }

  async logTail(pod: KubeObject, container: string, previous: boolean, lines = 5): Promise<string> {
    const limits = { tailLines: String(lines), limitBytes: String(Math.max(4096, lines * 800)) };
    const query = new URLSearchParams({ container, previous: String(previous), ...limits });
    return (await this.send({ method: "GET", path: `${await this.pathOf(refTo(pod))}/log?${query}` })).body;
  }

  /** Such as v1.34.1+k3s1. */
  async serverVersion(): Promise<string | undefined> {
    return textAt(await this.read("/version"), "gitVersion");
  }

  /** Throws while the API server is starting or stopping. */
  async requireReady(): Promise<void> {
    await this.send({ method: "GET", path: "/readyz" });
  }

  /** The API server's clock, in milliseconds but exact to the second. */
  async serverTime(): Promise<number> {
    const time = Date.parse((await this.send({ method: "GET", path: "/version" })).date ?? "");
    if (!Number.isNaN(time)) return time;
    throw new ApiError(
      "the API server's reply has no Date header",
      false,
      "make the proxy in front of it pass that header on.",
    );
  }

  /** Sends the object through admission and stores nothing. The time limit makes the server name a webhook that hangs. */
  async dryRunCreate(object: KubeObject): Promise<unknown> {
    const path = `${await this.servedCollection(refTo(object))}?dryRun=All&timeout=10s`;
    return parse(await this.send({ method: "POST", path, body: object }));
  }

  /** Fails with a conflict if the object exists. */
  async create(object: KubeObject): Promise<void> {
    const path = `${await this.servedCollection(refTo(object))}?fieldManager=${FIELD_MANAGER}`;
    await this.send({ method: "POST", path, body: object });
  }

  /** Has the API server validate an apply, and stores nothing. */
  async dryRunApply(object: KubeObject): Promise<void> {
    const path = `${await this.pathOf(refTo(object))}?fieldManager=${FIELD_MANAGER}&force=true&dryRun=All`;
    await this.send({ method: "PATCH", path, body: object, contentType: "application/apply-patch+yaml" });
  }

  async apply(object: KubeObject): Promise<void> {
    const path = `${await this.pathOf(refTo(object))}?fieldManager=${FIELD_MANAGER}&force=true`;
    await this.send({ method: "PATCH", path, body: object, contentType: "application/apply-patch+yaml" });
  }

  async patch(ref: ObjectRef, body: Fields): Promise<void> {
    await this.send({
      method: "PATCH",
      path: await this.pathOf(ref),
      body,
      contentType: "application/merge-patch+json",
    });
  }

  /** Fails with a conflict if the object has changed since it was read. */
  async replaceStatus(object: KubeObject): Promise<void> {
    await this.send({ method: "PUT", path: `${await this.pathOf(refTo(object))}/status`, body: object });
  }

  /** Deletes this very object, never a successor of the same name. By default a Job's pods would be left behind. */
  async delete(object: KubeObject): Promise<void> {
    const body = { preconditions: { uid: object.metadata.uid }, propagationPolicy: "Background" };
    await this.send({ method: "DELETE", path: await this.pathOf(refTo(object)), body }, [404]);
  }

  private async send(request: ApiRequest, alsoFine: readonly number[] = []): Promise<ApiReply> {
    const reply = await this.transport(request);
    if ((reply.status >= 200 && reply.status < 300) || alsoFine.includes(reply.status)) return reply;
    const refusal = reply.body.startsWith("{") ? parse(reply) : undefined;
    const message = textAt(refusal, "message") ?? reply.body.trim().slice(0, 200);
    throw refusedRequest(reply.status, message, textAt(refusal, "reason"));
  }

  private async read(path: string): Promise<unknown> {
    const reply = await this.send({ method: "GET", path }, [404]);
    return reply.status === 404 ? undefined : parse(reply);
  }

  private async pathOf(ref: ObjectRef): Promise<string> {
    return `${await this.servedCollection(ref)}/${encodeURIComponent(ref.name)}`;
  }

  private async servedCollection(query: Query): Promise<string> {
    const collection = await this.collection(query);
    if (collection) return collection;
    throw new ApiError(`${query.kind} (${query.apiVersion}) is not served yet`, true, "install its CRD.");
  }

  private async collection(query: Query): Promise<string | undefined> {
    const served = await this.discover(query);
    const scope = served?.namespaced && query.namespace ? `/namespaces/${encodeURIComponent(query.namespace)}` : "";
    return served && `${served.root}${scope}/${served.plural}`;
  }

  /** An apiVersion of `<group>/` means the most preferred version that serves the kind. */
  private async discover({ apiVersion, kind }: Kind): Promise<Served | undefined> {
    if (apiVersion.endsWith("/")) {
      const [preferred] = await this.versionsServing({ apiVersion, kind });
      return preferred ? this.discover({ apiVersion: preferred, kind }) : undefined;
    }
    const root = rootOf(apiVersion);
    // A kind that is not known is asked for each time: its CRD may have been established since.
    if (!this.served.get(root)?.has(kind)) {
      const reading = this.readings.get(root) ?? this.readKinds(root).finally(() => this.readings.delete(root));
      this.readings.set(root, reading);
      await reading;
    }
    return this.served.get(root)?.get(kind);
  }

  private async readKinds(root: string): Promise<void> {
    const kinds = new Map<string, Served>();
    for (const resource of listAt(await this.read(root), "resources")) {
      const [kind, plural] = [textAt(resource, "kind"), textAt(resource, "name")];
      if (!kind || !plural || plural.includes("/")) continue;
      kinds.set(kind, { root, plural, namespaced: valueAt(resource, "namespaced") === true });
    }
    this.served.set(root, kinds);
  }
}

function rootOf(apiVersion: string): string {
  return apiVersion.includes("/") ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
}

/** Its earlier pages are of a state that the server no longer has, so the wait around it must start it again. */
function brokenList(kind: string, status: number): ApiError {
  const message = `the API server answered ${status}: the list of ${kind} objects expired before its last page`;
  return new ApiError(message, true, "check the API server's health.", status);
}

function parse({ body }: ApiReply): unknown {
  try {
    return JSON.parse(body);
  } catch {
    throw new ApiError(
      "the API server's reply is not JSON",
      false,
      "check the context's server address, and any proxy.",
    );
  }
}
