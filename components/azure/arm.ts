import * as pulumi from "@pulumi/pulumi";
import {
  type ArmError,
  type ArmRequest,
  failedLookup,
  isResourceNotFound,
  parseArmError,
} from "../../azure/arm-errors";
import { applyingAt, type ListedAssignment, listedAssignment } from "../../azure/assignments";
import { partOf } from "../../azure/ids";
import { lowerCase } from "../../config/azure/values";
import { Failure, messageOf } from "../../errors/failure";
import { warn } from "../messages";
import { getFromArm, listFromArm } from "./arm-rest";
import { sdk } from "./sdk";

export interface Subscription {
  readonly id: string;
  /** Absent for the default provider. */
  readonly provider?: pulumi.ProviderResource;
}

type Invoke<T> = (options: pulumi.InvokeOptions) => Promise<T>;
type Answer<T> = { readonly resource: T } | { readonly error: ArmError; readonly subscriptionId: string };

/**
 * Reads from Azure Resource Manager, in any subscription that the login reaches. It calls nothing until it is asked.
 */
export class Arm {
  private defaultSubscription: Promise<Subscription> | undefined;
  private readonly others = new Map<string, Subscription>();
  private readonly tokens = new Map<pulumi.ProviderResource | undefined, Promise<string>>();
  private warnedOfList = false;

  /** `name` and `opts` are those of the component that needs the answers. */
  constructor(
    private readonly name: string,
    private readonly opts: pulumi.ComponentResourceOptions,
  ) {}

  /** With no ID, the subscription that the provider is set to. */
  async subscription(id: string | undefined): Promise<Subscription> {
    this.defaultSubscription ??= this.logIn();
    const own = await this.defaultSubscription;
    const wanted = lowerCase(id ?? own.id);
    if (wanted === own.id) return own;
    const other = this.others.get(wanted) ?? { id: wanted, provider: this.providerFor(wanted) };
    this.others.set(wanted, other);
    return other;
  }

  /** Reads a resource that must exist. Throws a Failure that names what was tried. */
  async get<T>(request: ArmRequest, invoke: Invoke<T>): Promise<T> {
    const answer = await this.send(request, invoke);
    if ("error" in answer) throw failedLookup(request, answer.subscriptionId, answer.error);
    return answer.resource;
  }

  /** Reads a resource that need not exist. Its resource group must. */
  async find<T>(request: ArmRequest, invoke: Invoke<T>): Promise<T | undefined> {
    const answer = await this.send(request, invoke);
    if ("resource" in answer) return answer.resource;
    if (isResourceNotFound(answer.error)) return undefined;
    throw failedLookup(request, answer.subscriptionId, answer.error);
  }

  /** Returns the resource group's ID, as Azure spells it. */
  async resourceGroup(request: Omit<ArmRequest, "what">): Promise<string> {
    const resourceGroupName = request.resourceGroup;
    return (await this.get(request, (options) => sdk("resources").getResourceGroup({ resourceGroupName }, options))).id;
  }

  /** Reads a path of ARM's REST API, for which the SDK has no function. */
  getPath(request: ArmRequest, path: string): Promise<unknown> {
    return this.get(request, async (options) => getFromArm(path, await this.token(options)));
  }

  /**
   * A principal's assignments at a scope and above it. Undefined, with one warning, if they cannot be listed: Azure
   * then still refuses a duplicate in the update.
   */
  async assignmentsAt(scope: string, principalId: string): Promise<ListedAssignment[] | undefined> {
    const filter = encodeURIComponent(`principalId eq '${principalId}'`);
    const path = `${encodeURI(scope)}/providers/Microsoft.Authorization/roleAssignments?api-version=2022-04-01&$filter=${filter}`;
    const answer = await this.send({ subscriptionId: partOf(scope, "subscriptions") }, async (options) =>
      listFromArm(path, await this.token(options)),
    );
    if ("resource" in answer) return applyingAt(scope, answer.resource.map(listedAssignment));
    if (!this.warnedOfList) {
      warn(
        `Cannot list the role assignments on ${scope}, so one that exists already is found only in the update.\n  ${answer.error.text}`,
      );
    }
    this.warnedOfList = true;
    return undefined;
  }

  /** Asked once for each provider, since each request may start the Azure CLI. */
  private token(options: pulumi.InvokeOptions): Promise<string> {
    const token =
      this.tokens.get(options.provider) ??
      sdk("authorization")
        .getClientToken({}, options)
        .then(({ token }) => token);
    this.tokens.set(options.provider, token);
    return token;
  }

  private async send<T>(request: Pick<ArmRequest, "subscriptionId">, invoke: Invoke<T>): Promise<Answer<T>> {
    const { id, provider } = await this.subscription(request.subscriptionId);
    try {
      return { resource: await invoke({ provider, parent: this.opts.parent }) };
    } catch (error) {
      return { error: parseArmError(messageOf(error)), subscriptionId: id };
    }
  }

  private async logIn(): Promise<Subscription> {
    const { parent, providers = [] } = this.opts;
    const provider = [this.opts.provider, ...Object.values(providers)].find(sdk("provider").Provider.isInstance);
    try {
      const { subscriptionId } = await sdk("authorization").getClientConfig({ provider, parent });
      return { id: lowerCase(subscriptionId), provider };
    } catch (error) {
      throw new Failure(
        "cannot-check",
        `Cannot log in to Azure.\n  ${messageOf(error).trim()}`,
        "run az login, or set the azure-native provider's ARM_* variables.",
      );
    }
  }

  /** An explicit provider reads the ARM_* variables but not the stack's config, so we pass the config on. */
  private providerFor(subscriptionId: string): pulumi.ProviderResource {
    const config = sdk("config");
    const secret = (value: string | undefined): pulumi.Output<string> | undefined =>
      value === undefined ? undefined : pulumi.secret(value);
    return new (sdk("provider").Provider)(
      `${this.name}-${subscriptionId}`,
      {
        subscriptionId,
        tenantId: config.tenantId,
        auxiliaryTenantIds: config.auxiliaryTenantIds,
        environment: config.environment ?? process.env.ARM_ENVIRONMENT,
        metadataHost: config.metadataHost,
        disableInstanceDiscovery: config.disableInstanceDiscovery,
        clientId: config.clientId,
        clientSecret: config.clientSecret,
        clientCertificatePath: config.clientCertificatePath,
        clientCertificatePassword: config.clientCertificatePassword,
        useDefaultAzureCredential: config.useDefaultAzureCredential,
        useMsi: config.useMsi,
        msiEndpoint: config.msiEndpoint,
        useOidc: config.useOidc,
        oidcRequestUrl: config.oidcRequestUrl,
        oidcRequestToken: secret(config.oidcRequestToken),
        oidcToken: secret(config.oidcToken),
        oidcTokenFilePath: config.oidcTokenFilePath,
      },
      { parent: this.opts.parent },
    );
  }
}
