/** Makes the reads that a grant target describes. */

import { partOf } from "../../azure/ids";
import { apiVersionOf, resourcePathOf } from "../../azure/resource-paths";
import type { AzureResource, ResourceQuery, ResourceReader } from "../../config/azure/grant-targets/target";
import { Failure } from "../../errors/failure";
import type { Arm } from "./arm";
import { getResource } from "./sdk";

export class GrantReader implements ResourceReader {
  /** `prefix` is the grant's path in messages, such as `grants[0].`. Errors name `key` in place of a query's own. */
  constructor(
    private readonly arm: Arm,
    private readonly prefix: string,
    private readonly subscriptionId: string | undefined,
    private readonly key?: string,
  ) {}

  namedBy(key: string, subscriptionId: string): ResourceReader {
    const { arm, prefix } = this;
    if ((this.subscriptionId ?? subscriptionId) === subscriptionId)
      return new GrantReader(arm, prefix, subscriptionId, key);
    throw new Failure(
      "bad-input",
      `${prefix}${key} is in subscription ${subscriptionId}, and ${prefix}subscriptionId is ${this.subscriptionId}.`,
      `remove ${prefix}subscriptionId: the ID says where the resource is.`,
    );
  }

  read({ what, resourceGroup, resourceGroupKey, module, getter, args }: ResourceQuery): Promise<AzureResource> {
    return this.arm.get({ ...this.requestFor(resourceGroup, resourceGroupKey), what }, (options) =>
      getResource(module, getter, { ...args, resourceGroupName: resourceGroup }, options),
    );
  }

  async readById(id: string, key: string, apiVersion?: string): Promise<AzureResource> {
    const request = this.requestFor(partOf(id, "resourceGroups"), key);
    const path = resourcePathOf(id);
    if (!path) return { id: await this.arm.resourceGroup(request) };
    const { resourceProviderNamespace: namespace } = path.args;
    const what = `${path.type} ${path.args.resourceName}`;
    const described = `/subscriptions/${partOf(id, "subscriptions")}/providers/${namespace}?api-version=2021-04-01`;
    const version = apiVersion ?? apiVersionOf(await this.arm.getPath({ ...request, what }, described), path.type);
    if (!version) {
      throw new Failure("bad-input", `Azure has no resource type ${path.type}.`, `check ${request.setting}.`);
    }
    const args = { ...path.args, apiVersion: version };
    const where = { resourceGroup: request.resourceGroup, resourceGroupKey: key };
    return this.read({ ...where, what, module: "resources", getter: "getResource", args });
  }

  private requestFor(resourceGroup: string, key: string) {
    return { resourceGroup, subscriptionId: this.subscriptionId, setting: this.prefix + (this.key ?? key) };
  }
}
