// Stand-in for Azure Resource Manager as the azure-native provider presents it: in memory, with the SDK's argument names.
// It keeps ARM's documented rules, and words its errors as the provider does. It has never been compared with Azure.

import { randomUUID } from "node:crypto";
import { type Fields, listAt, textAt } from "../../../../kube/fields";
import { ArmError } from "./arm-error";
import { type Directory, OTHER_SUBSCRIPTION, type Stored, SUBSCRIPTION, TENANT } from "./directory";
import { filledIn } from "./outputs";
import { idOf, pathArguments, type TypeName, typeNameOf } from "./resource-types";
import { checkWrite } from "./rules";

export interface Change {
  verb: "create" | "update" | "delete";
  resource: Stored;
}

const within = (id: string, scope: string) => `${id}/`.toLowerCase().startsWith(`${scope}/`.toLowerCase());

export class Arm implements Directory {
  /** The token of every function called, and the type of every resource written. */
  readonly calls: string[] = [];
  readonly principals = new Map<string, string>();
  /** The scopes that the login reaches. Outside them, it gets 403 whether or not the thing exists. */
  reach = [SUBSCRIPTION, OTHER_SUBSCRIPTION].map((id) => `/subscriptions/${id}`);
  mayAssignRoles = true;
  /** What any cluster hands out as its kubeconfig. */
  kubeconfig = "";
  newAddress = () => `192.0.2.${100 + this.all("network:PublicIPAddress").length}`;
  readonly listeners: ((change: Change) => void)[] = [];

  private readonly resources = new Map<string, Stored>();

  all(type: TypeName): Stored[] {
    return [...this.resources.values()].filter((resource) => resource.type === type);
  }

  at(id: string): Stored | undefined {
    return this.resources.get(id.toLowerCase());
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
    const credentials = token.endsWith(":listManagedClusterUserCredentials");
    const type = credentials ? "containerservice:ManagedCluster" : typeNameOf(token);
    const id = idOf(type, { ...args, subscriptionId });
    const found = this.reachable(id) ? this.at(id) : undefined;
    if (!found) throw new Error(`request failed ${id}: ${this.whyMissing(type, id).message}`);
    if (!credentials) return this.describe(found);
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
    return this.store(type, id, inputs, {});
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

  private describe({ type, id, outputs }: Stored): Fields {
    if (type !== "network:NetworkSecurityGroup") return outputs;
    const rules = this.all("network:SecurityRule").filter((rule) => within(rule.id, id));
    return { ...outputs, securityRules: [...listAt(outputs, "securityRules"), ...rules.map((rule) => rule.outputs)] };
  }

  private reachable(id: string): boolean {
    return this.reach.some((scope) => within(id, scope));
  }

  private authorize(type: TypeName, id: string): void {
    if (!this.reachable(id) || (type === "authorization:RoleAssignment" && !this.mayAssignRoles)) throw forbidden(id);
  }

  private whyMissing(type: TypeName, id: string): ArmError {
    if (!this.reachable(id)) return forbidden(id);
    const [group = "", name] = /^\/subscriptions\/[^/]+\/resourceGroups\/([^/]+)/i.exec(id) ?? [];
    if (!this.at(group)) return new ArmError(404, "ResourceGroupNotFound", `There is no resource group '${name}'.`);
    const codes: Fields = {
      "storage:BlobContainer": "ContainerNotFound",
      "authorization:RoleAssignment": "RoleAssignmentNotFound",
      "dns:RecordSet": "NotFound",
    };
    return new ArmError(404, textAt(codes, type) ?? "ResourceNotFound", "The resource was not found.");
  }
}

function forbidden(id: string): ArmError {
  return new ArmError(
    403,
    "AuthorizationFailed",
    `The client may not act over scope '${id}', or the scope is invalid.`,
  );
}
