// Stand-in for Azure Resource Manager as the azure-native provider presents it: in memory, with the SDK's argument names.
// It keeps ARM's documented rules, and words its errors as the provider does. It has never been compared with Azure.

import { randomUUID } from "node:crypto";
import { type Fields, fieldsAt, listAt, textAt, withoutFields } from "../../../../kube/fields";
import { assignmentsOf } from "./access";
import { ArmError } from "./arm-error";
import { type Directory, OTHER_SUBSCRIPTION, type Stored, SUBSCRIPTION, TENANT } from "./directory";
import { filledIn } from "./outputs";
import { API_VERSIONS, idOf, pathArguments, type TypeName, typeNameOf, within } from "./resource-types";
import { checkWrite } from "./rules";

export interface Change {
  verb: "create" | "update" | "delete";
  resource: Stored;
}

const HAVE_TAGS: TypeName[] = ["network:PublicIPAddress", "managedidentity:UserAssignedIdentity"];

export class Arm implements Directory {
  /** The token of every function called, and the type of every resource written. */
  readonly calls: string[] = [];
  readonly principals = new Map<string, string>();
  /** The scopes that the login reaches. Outside them, it gets 403 whether or not the thing exists. */
  reach = [SUBSCRIPTION, OTHER_SUBSCRIPTION].map((id) => `/subscriptions/${id}`);
  mayAssignRoles = true;
  mayListAssignments = true;
  /** How long a role takes to work, if the provider assigns it from now on. A test's own `put` works at once. */
  roleDelayMs = 0;
  /** How long AKS's load balancer controller waits after its first error. It doubles that up to 5 minutes. */
  firstRetryMs = 5000;
  /** Azure Policy, for the types that have tags: it refuses a write without `demands`, and adds `adds` to each. */
  tagPolicy: { demands?: string[]; adds?: Record<string, string> } = {};
  /** How reads spell a resource's ID. Azure does not promise any letter case. */
  spell = (id: string) => id;
  now = () => Date.now();
  /** Where `serveArm` serves this. The login's token names it as its audience. */
  url = "";
  /** What any cluster hands out as its kubeconfig. */
  kubeconfig = "";
  newAddress = () => `192.0.2.${100 + this.all("network:PublicIPAddress").length}`;
  readonly listeners: ((change: Change) => void)[] = [];

  private readonly resources = new Map<string, Stored>();
  private readonly worksFrom = new Map<string, number>();

  all(type: TypeName): Stored[] {
    return [...this.resources.values()].filter((resource) => resource.type === type);
  }

  at(id: string): Stored | undefined {
    return this.resources.get(id.toLowerCase());
  }

  /** Whether a role works for a principal now: it is assigned at the scope or above, and its delay has passed. */
  holds(principalId: string | undefined, role: string, scope: string): boolean {
    const assignments = assignmentsOf(this, principalId, role, scope);
    return assignments.some(({ id }) => (this.worksFrom.get(id.toLowerCase()) ?? 0) <= this.now());
  }

  /** Makes one assignment work only after so long. */
  delayRole(id: string, ms: number): void {
    this.worksFrom.set(id.toLowerCase(), this.now() + ms);
  }

  /** From now on every role works at once. */
  finishRoleDelays(): void {
    this.roleDelayMs = 0;
    this.worksFrom.clear();
  }

  /** The login's token. Only its audience is real. */
  get token(): string {
    return `header.${Buffer.from(JSON.stringify({ aud: `${this.url}/` })).toString("base64url")}.signature`;
  }

  newPrincipal(type = "ServicePrincipal"): string {
    const id = randomUUID();
    this.principals.set(id, type);
    return id;
  }

  /** A test's set-up: stores a resource, and its group if that is missing. `outputs` overrides what Azure would fill in. */
  put(type: TypeName, inputs: Fields, outputs: Fields = {}): Stored {
    const where = { subscriptionId: SUBSCRIPTION, ...inputs };
    if (type !== "resources:ResourceGroup" && inputs.resourceGroupName) {
      const group = { subscriptionId: where.subscriptionId, resourceGroupName: inputs.resourceGroupName };
      if (!this.at(idOf("resources:ResourceGroup", group))) this.put("resources:ResourceGroup", group);
    }
    return this.store(type, idOf(type, where), inputs, outputs);
  }

  invoke(subscriptionId: string, token: string, args: Fields): Fields {
    this.calls.push(token);
    if (token.endsWith(":getClientConfig")) return { subscriptionId, tenantId: TENANT, clientId: "", objectId: "" };
    if (token.endsWith(":getClientToken")) return { token: this.token };
    if (token.endsWith(":getResource")) return this.getResource(subscriptionId, args);
    const credentials = token.endsWith(":listManagedClusterUserCredentials");
    const type = credentials ? "containerservice:ManagedCluster" : typeNameOf(token);
    const id = idOf(type, { ...args, subscriptionId });
    const found = this.reachable(id) ? this.at(id) : undefined;
    if (!found) throw new Error(`request failed ${id}: ${this.whyMissing(type, id).message}`);
    if (!credentials) return this.respelt(this.describe(found));
    return { kubeconfigs: [{ name: "clusterUser", value: Buffer.from(this.kubeconfig).toString("base64") }] };
  }

  create(subscriptionId: string, token: string, inputs: Fields): Stored {
    const type = typeNameOf(token);
    const id = idOf(type, { ...inputs, subscriptionId });
    if (this.at(id)) throw new Error(`cannot create already existing resource "${id}"`);
    return this.write(type, id, inputs);
  }

  update(id: string, token: string, inputs: Fields): Stored {
    return this.write(typeNameOf(token), id, inputs);
  }

  /** What an import or a refresh sees. As with the real provider, an import takes Azure's own choices for inputs. */
  read(id: string): Stored | undefined {
    const found = this.at(id);
    if (!found) return undefined;
    const chosen = ["ipAddress", "zones", "idleTimeoutInMinutes"].filter((key) => key in found.outputs);
    const inputs = { ...found.inputs, ...Object.fromEntries(chosen.map((key) => [key, found.outputs[key]])) };
    return { ...found, inputs };
  }

  delete(id: string): void {
    const resource = this.at(id);
    if (!resource) return;
    this.authorize(resource.type, id);
    this.resources.delete(id.toLowerCase());
    for (const listener of this.listeners) listener({ verb: "delete", resource });
  }

  private write(type: TypeName, id: string, inputs: Fields): Stored {
    this.calls.push(type);
    this.authorize(type, id);
    const group = /^\/subscriptions\/[^/]+\/resourceGroups\/[^/]+(?=\/)/i.exec(id)?.[0];
    if (group && !this.at(group)) throw this.whyMissing(type, id);
    checkWrite(this, type, id, inputs);
    if (type === "authorization:RoleAssignment") this.delayRole(id, this.roleDelayMs);
    return this.store(type, id, inputs, HAVE_TAGS.includes(type) ? { tags: this.tagsAfterPolicy(inputs) } : {});
  }

  private tagsAfterPolicy(inputs: Fields): Fields | undefined {
    const tags = { ...fieldsAt(inputs, "tags"), ...this.tagPolicy.adds };
    const missing = this.tagPolicy.demands?.find((key) => !(key in tags));
    if (missing)
      throw new ArmError(403, "RequestDisallowedByPolicy", `The policy 'Require the tag ${missing}' refuses it.`);
    return Object.keys(tags).length > 0 ? tags : undefined;
  }

  /** Somebody tags a resource, as in the portal. */
  tag(id: string, tags: Fields): void {
    const found = this.at(id);
    if (found) found.outputs = { ...found.outputs, tags: { ...fieldsAt(found.outputs, "tags"), ...tags } };
  }

  respelt(outputs: Fields): Fields {
    const isId = (value: unknown): value is string => typeof value === "string" && value.startsWith("/subscriptions/");
    return JSON.parse(JSON.stringify(outputs), (_, value) => (isId(value) ? this.spell(value) : value));
  }

  private store(type: TypeName, id: string, inputs: Fields, overrides: Fields): Stored {
    const before = this.at(id);
    const body = Object.entries(inputs).filter(([key]) => key === "scope" || !pathArguments(type).includes(key));
    const own = { id, name: id.split("/").at(-1), ...Object.fromEntries(body) };
    const outputs = { ...own, ...filledIn(this, type, inputs, before?.outputs), ...overrides };
    const resource = { type, id, inputs, outputs };
    this.resources.set(id.toLowerCase(), resource);
    for (const listener of this.listeners) listener({ verb: before ? "update" : "create", resource });
    return resource;
  }

  /** A read of any type. Only a new enough API version shows a registry's mode. */
  private getResource(subscriptionId: string, args: Fields): Fields {
    const path = [args.resourceProviderNamespace, args.parentResourcePath, args.resourceType, args.resourceName];
    const id = `${idOf("resources:ResourceGroup", { ...args, subscriptionId })}/providers/${path.filter(Boolean).join("/")}`;
    const found = this.reachable(id) ? this.at(id) : undefined;
    if (!found) throw new Error(`request failed ${id}: ${this.whyMissing(undefined, id).message}`);
    if (!API_VERSIONS.includes(`${args.apiVersion}`))
      throw new ArmError(400, "NoRegisteredProviderFound", "No such version.");
    const { roleAssignmentMode } =
      `${args.apiVersion}` >= "2025-11-01" ? found.inputs : { roleAssignmentMode: undefined };
    return {
      id: this.spell(found.id),
      name: args.resourceName,
      properties: roleAssignmentMode ? { roleAssignmentMode } : {},
    };
  }

  private describe({ type, id, outputs }: Stored): Fields {
    if (type === "containerregistry:Registry") return withoutFields(outputs, [["roleAssignmentMode"]]);
    if (type !== "network:NetworkSecurityGroup") return outputs;
    const rules = this.all("network:SecurityRule").filter((rule) => within(rule.id, id));
    return { ...outputs, securityRules: [...listAt(outputs, "securityRules"), ...rules.map((rule) => rule.outputs)] };
  }

  reachable(id: string): boolean {
    return this.reach.some((scope) => within(id, scope));
  }

  private authorize(type: TypeName, id: string): void {
    if (!this.reachable(id) || (type === "authorization:RoleAssignment" && !this.mayAssignRoles)) throw forbidden(id);
  }

  private whyMissing(type: TypeName | undefined, id: string): ArmError {
    if (!this.reachable(id)) return forbidden(id);
    const [group = "", name] = /^\/subscriptions\/[^/]+\/resourceGroups\/([^/]+)/i.exec(id) ?? [];
    if (!this.at(group)) return new ArmError(404, "ResourceGroupNotFound", `There is no resource group '${name}'.`);
    const codes: Fields = {
      "storage:BlobContainer": "ContainerNotFound",
      "authorization:RoleAssignment": "RoleAssignmentNotFound",
      "dns:RecordSet": "NotFound",
    };
    return new ArmError(404, textAt(codes, type ?? "") ?? "ResourceNotFound", "The resource was not found.");
  }
}

function forbidden(id: string): ArmError {
  return new ArmError(
    403,
    "AuthorizationFailed",
    `The client may not act over scope '${id}', or the scope is invalid.`,
  );
}
