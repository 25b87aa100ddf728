// Stand-in for the Kubernetes API server, in memory, behind the product's `Transport`. It keeps the real one's rules for
// discovery, selectors, paging, UIDs, generations, resource versions, the status subresource, dry runs and garbage
// collection. It runs no controller and validates no schema, and an apply replaces the object: it has no field managers.
import type { ApiReply, ApiRequest, Transport } from "../../../cluster/api/transport";
import { fieldsAt, isFields, listAt, numberAt, textAt } from "../../../kube/fields";
import { groupOf, isKubeObject, type KubeObject, namespaceNamed } from "../../../kube/object";
import { FakeClock } from "./clock";
import { BadSelector, fieldFilter, labelFilter } from "./selectors";
import { BUILT_IN_KINDS, kindsOfCrd, type ServedKind } from "./served-kinds";

const json = (status: number, body: unknown): ApiReply => ({ status, body: JSON.stringify(body) });

/** A refusal, as the API server words it. */
export const refusal = (code: number, message: string, reason?: string) =>
  json(code, { apiVersion: "v1", kind: "Status", status: "Failure", code, message, reason });

const NOT_FOUND = refusal(404, "the server could not find the requested resource");
const ROUTE = /^\/(?:api\/(v1)|apis\/([^/]+\/[^/]+))(?:\/namespaces\/([^/]+)(?=\/.))?(?:\/(.*))?$/;

const keyOf = ({ apiVersion, kind, metadata }: KubeObject) =>
  [groupOf(apiVersion), kind, metadata.namespace, metadata.name].join("/");

export class ApiServer {
  readonly requests: ApiRequest[] = [];
  /** By `<pod>/<container>`, with `/previous` after it for the last run's. */
  readonly logs = new Map<string, string>();
  /** Sees each request first. It may answer in the server's place, or throw as a broken connection does. */
  intercept: (request: ApiRequest) => ApiReply | undefined = () => undefined;
  /** The admission webhooks for a create: returns the object, perhaps changed, or a `refusal`. */
  admit: (object: KubeObject) => KubeObject | ApiReply = (object) => object;
  /** Answers a SelfSubjectAccessReview, by its attributes. No other request is authorized. */
  allows: (attributes: Record<string, string>) => boolean = () => true;
  /** The real server may return fewer items than a `limit` asks for. Lower this to force paging. */
  largestPage = 500;

  private readonly objects = new Map<string, KubeObject>();
  /** The served kinds, until a write may have changed them. */
  private byVersion: Map<string, ServedKind[]> | undefined;
  private readonly served = [...BUILT_IN_KINDS];
  private revision = 0;

  constructor(readonly clock = new FakeClock()) {
    this.put(namespaceNamed("kube-system"), namespaceNamed("default"));
  }

  readonly transport: Transport = async (request) => {
    this.requests.push(request);
    const reply = this.intercept(request) ?? this.answer(request);
    return { date: new Date(this.clock.timeOfDay()).toUTCString(), ...reply };
  };

  /** The requests that could have changed something. */
  writes() {
    return this.requests.filter(({ method, path }) => method !== "GET" && !path.includes("dryRun=All"));
  }

  /** Serves kinds as if their CRDs were installed. */
  serve(kinds: readonly ServedKind[]) {
    this.served.push(...kinds);
    this.byVersion = undefined;
    return this;
  }

  /** Stores objects with their status, past admission, as a test's set-up or a controller does. Returns the last. */
  put(...objects: KubeObject[]): KubeObject {
    return objects.map((object) => this.store(object)).reduce((_, last) => last);
  }

  /** Lays a JSON merge patch over a stored object: null removes a key. */
  update(object: KubeObject, patch: unknown) {
    const live = this.objects.get(keyOf(object));
    if (!live) throw new Error(`${keyOf(object)} does not exist.`);
    return this.store(mergePatch(live, patch) as KubeObject);
  }

  all(kind: string) {
    return [...this.objects.values()].filter((object) => object.kind === kind);
  }

  find(kind: string, name: string) {
    return this.all(kind).find(({ metadata }) => metadata.name === name);
  }

  /** Also removes what the object owns. */
  remove(object: KubeObject) {
    const uid = this.objects.get(keyOf(object))?.metadata.uid;
    this.objects.delete(keyOf(object));
    this.byVersion = undefined;
    for (const other of this.objects.values()) {
      if (listAt(other, "metadata", "ownerReferences").some((owner) => textAt(owner, "uid") === uid))
        this.remove(other);
    }
  }

  private store(object: KubeObject) {
    const live = this.objects.get(keyOf(object));
    const changed = JSON.stringify(live?.spec) !== JSON.stringify(object.spec);
    const generation = numberAt(live, "metadata", "generation");
    const stored = structuredClone({
      ...object,
      metadata: {
        uid: live?.metadata.uid ?? `uid-${this.revision}`,
        creationTimestamp: live?.metadata.creationTimestamp ?? this.clock.timestamp(),
        ...object.metadata,
        generation: generation ? generation + Number(changed) : (object.metadata.generation ?? 1),
        resourceVersion: String(++this.revision),
      },
    });
    this.objects.set(keyOf(object), stored);
    this.byVersion = undefined;
    return stored;
  }

  private discover(): Map<string, ServedKind[]> {
    const byVersion = new Map<string, ServedKind[]>();
    for (const kind of [...this.served, ...this.all("CustomResourceDefinition").flatMap(kindsOfCrd)])
      byVersion.set(kind.apiVersion, [...(byVersion.get(kind.apiVersion) ?? []), kind]);
    return byVersion;
  }

  private answer(request: ApiRequest): ApiReply {
    const { pathname, searchParams: query } = new URL(request.path, "http://localhost");
    if (pathname === "/version") return json(200, { major: "1", minor: "34", gitVersion: "v1.34.0" });
    if (pathname === "/readyz") return { status: 200, body: "ok" };
    this.byVersion ??= this.discover();
    const inGroup = [...this.byVersion.keys()].filter((one) => pathname === `/apis/${groupOf(one)}`);
    const versions = inGroup.map((groupVersion) => ({ groupVersion }));
    if (versions.length > 0) return json(200, { versions, preferredVersion: versions[0] });

    const [, core, grouped, namespace, rest] = ROUTE.exec(pathname) ?? [];
    const inVersion = this.byVersion.get(core ?? grouped);
    if (!inVersion) return NOT_FOUND;
    if (!rest) {
      // A subresource is listed with its parent's kind.
      const resources = inVersion.flatMap(({ kind, plural, namespaced }) =>
        [plural, `${plural}/status`].map((name) => ({ name, kind, namespaced })),
      );
      return json(200, { resources });
    }
    const [plural, name, subresource] = rest.split("/").map(decodeURIComponent);
    const kind = inVersion.find((candidate) => candidate.plural === plural);
    if (!kind || (namespace && !kind.namespaced)) return NOT_FOUND;
    if (!name && request.method === "GET") return this.list(kind, namespace, query);
    if (kind.namespaced && !namespace) return NOT_FOUND;
    if (!name) return this.create(request.body, namespace, query);

    const live = this.objects.get(keyOf({ ...kind, metadata: { name, namespace } }));
    if (request.contentType === "application/apply-patch+yaml") return this.apply(request.body, live, namespace, query);
    if (!live) return refusal(404, `${plural} "${name}" not found`);
    if (subresource === "log") return this.log(name, query);
    return this.answerAbout(live, request, subresource === "status");
  }

  private list({ apiVersion, kind }: ServedKind, namespace: string | undefined, query: URLSearchParams) {
    let found: KubeObject[];
    try {
      found = this.all(kind)
        .filter((object) => groupOf(object.apiVersion) === groupOf(apiVersion))
        .filter(({ metadata }) => !namespace || metadata.namespace === namespace)
        .filter(labelFilter(query.get("labelSelector") ?? ""))
        .filter(fieldFilter(kind, query.get("fieldSelector") ?? ""))
        .filter((object) => keyOf(object) > Buffer.from(query.get("continue") ?? "", "base64").toString())
        .sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
    } catch (error) {
      if (error instanceof BadSelector) return refusal(400, error.message);
      throw error;
    }
    const limit = Number(query.get("limit"));
    const page = limit > 0 ? found.slice(0, Math.min(limit, this.largestPage)) : found;
    const last = page.length < found.length ? page.at(-1) : undefined;
    // Only the items of a custom resource's list say what they are.
    const builtIn = BUILT_IN_KINDS.some((served) => served.apiVersion === apiVersion);
    return json(200, {
      apiVersion,
      kind: `${kind}List`,
      metadata: { continue: last && Buffer.from(keyOf(last)).toString("base64") },
      items: builtIn ? page.map((item) => ({ ...item, apiVersion: undefined, kind: undefined })) : page,
    });
  }

  private create(body: unknown, namespace: string | undefined, query: URLSearchParams) {
    if (isFields(body) && body.kind === "SelfSubjectAccessReview") {
      const { resourceAttributes, nonResourceAttributes } = JSON.parse(JSON.stringify(body.spec));
      return json(201, { ...body, status: { allowed: this.allows(resourceAttributes ?? nonResourceAttributes) } });
    }
    if (!isKubeObject(body)) return refusal(400, "the body is not an object");
    if (namespace && !this.find("Namespace", namespace)) return refusal(404, `namespaces "${namespace}" not found`);
    const admitted = this.admit({ ...body, status: undefined });
    if (!isKubeObject(admitted)) return admitted;
    if (this.objects.has(keyOf(admitted))) return refusal(409, `"${admitted.metadata.name}" already exists`);
    return json(201, query.get("dryRun") === "All" ? admitted : this.store(admitted));
  }

  private apply(body: unknown, live: KubeObject | undefined, namespace: string | undefined, query: URLSearchParams) {
    if (!query.get("fieldManager")) return refusal(422, "fieldManager: Required value: is required for apply patch");
    if (!live || !isKubeObject(body)) return this.create(body, namespace, query);
    const applied = { ...body, status: live.status };
    return json(200, query.get("dryRun") === "All" ? applied : this.store(applied));
  }

  private log(pod: string, query: URLSearchParams): ApiReply {
    const text = this.logs.get(
      `${pod}/${query.get("container")}${query.get("previous") === "true" ? "/previous" : ""}`,
    );
    if (text === undefined)
      return refusal(400, `container "${query.get("container")}" in pod "${pod}" has no such log`);
    const lines = text.split(/(?<=\n)/);
    return { status: 200, body: lines.slice(-Number(query.get("tailLines") ?? lines.length)).join("") };
  }

  private answerAbout(live: KubeObject, { method, body, contentType }: ApiRequest, ofStatus: boolean) {
    if (method === "GET") return json(200, live);
    if (method === "DELETE") {
      const uid = textAt(body, "preconditions", "uid") ?? live.metadata.uid;
      if (uid !== live.metadata.uid) return refusal(409, `Precondition failed: UID in precondition: ${uid}`);
      this.remove(live);
      return json(200, live);
    }
    if (method === "PATCH" && contentType !== "application/merge-patch+json") {
      return refusal(415, `the stand-in takes no patch of type ${contentType}`);
    }
    const written = (method === "PATCH" ? mergePatch(live, body) : body) as KubeObject;
    if (written.metadata.resourceVersion !== live.metadata.resourceVersion) {
      return refusal(
        409,
        "the object has been modified; please apply your changes to the latest version and try again",
        "Conflict",
      );
    }
    return json(200, this.store(ofStatus ? { ...live, status: written.status } : { ...written, status: live.status }));
  }
}

/** RFC 7386. */
function mergePatch(target: unknown, patch: unknown): unknown {
  if (!isFields(patch)) return patch;
  const merged = { ...fieldsAt(target) };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete merged[key];
    else merged[key] = mergePatch(merged[key], value);
  }
  return merged;
}
